from libc.stdint cimport int32_t, int64_t

from .trellis cimport Trellis
from .vector cimport Transitions


cdef class Margins:
    cdef Trellis trellis
    cdef int32_t* path
    cdef double* layers  # room for the next two
    cdef double* suffixes  # by state: the score of the best way on from the token in hand
    cdef double* later_suffixes  # the same, for the token after it
    cdef double* row
    cdef Transitions reversed_edges  # only for a first-order chain

    cdef void find(self, const int32_t* labels, int64_t step, double top,
                   double* margins) noexcept nogil
