cdef class Stop:
    """A flag that any thread may raise. Native loops poll it, and then return with their work undone."""
