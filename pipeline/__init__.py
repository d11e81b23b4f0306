"""The mathematics, from text to scores."""
