"""Trained models, their text format, and importers."""
