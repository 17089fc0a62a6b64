"""Readers, feature templates and tag schemes: from a file to a Dataset."""
