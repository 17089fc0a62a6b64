"""Comparisons of all the methods at several target sizes."""
