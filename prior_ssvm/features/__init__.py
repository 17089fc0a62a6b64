"""Tokens in, a Dataset's features out."""
