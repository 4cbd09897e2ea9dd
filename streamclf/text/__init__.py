"""Folding, cutting text into features, tokenizers and stop words."""
