"""A Writer for each output format."""
