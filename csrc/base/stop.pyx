cdef class Stop:
    """A flag that any thread may raise. Native loops poll it, and return with their work undone."""
