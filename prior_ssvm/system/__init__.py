"""Errors, output files, cores and memory: what every layer needs of the machine."""
