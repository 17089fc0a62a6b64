"""Optimisers. They know no files and print nothing."""
