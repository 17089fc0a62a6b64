"""Gives freed memory back to the system."""

from .memory cimport return_freed_memory


def trim_heap():
    """Return what has been freed. The C library would keep each thread's for that thread alone."""
    with nogil:
        return_freed_memory()
