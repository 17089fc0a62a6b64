"""What is in a model or a data file."""
