"""Mixtures that group word vectors into topics."""
