"""Weights, the kinds of model, and their file."""
