cdef class Stop:
    """A flag that any thread may raise. Kernels poll it, and then return with their work undone."""
