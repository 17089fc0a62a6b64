"""The run of ssvm-classify: a file goes through a Predictor to a Writer, and is scored."""
