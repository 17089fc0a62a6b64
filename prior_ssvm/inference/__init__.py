"""Applying a model: tagging files, and ranking or restricting paths."""
