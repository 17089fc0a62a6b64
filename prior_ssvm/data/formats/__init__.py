"""A file for each format, and one registry of them."""
