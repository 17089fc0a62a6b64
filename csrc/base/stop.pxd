cdef extern from *:
    ctypedef int volatile_int "volatile int"


cdef class Stop:
    cdef public volatile_int requested
