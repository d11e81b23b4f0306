"""Document vectors composed from word-topic vectors."""
