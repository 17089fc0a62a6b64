from libc.stdint cimport int64_t

from .memory cimport Buffer
from .trellis cimport Trellis


cdef class Beam:
    cdef Trellis trellis
    cdef int64_t width
    cdef Buffer kept  # the places of the trellis's best that are above −∞
    cdef double* heap  # of the best scores at a token, the least on top
    cdef double* row

    cdef int forward(self) except -1 nogil
