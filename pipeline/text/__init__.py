"""Texts to token ids, and their counts."""
