from libc.stdint cimport int64_t, uint16_t

from .corpus cimport Corpus
from .memory cimport Buffer
from .table cimport Table


cdef class Combination:
    cdef Corpus corpus
    cdef Buffer terms, tokens

    cdef int add(self, int64_t token, const uint16_t* labels, const double* amounts,
                 int n) except -1 nogil
    cdef Table added_to(self, Table w0, const double[::1] transitions, int threads)
