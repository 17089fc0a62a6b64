from libc.stdint cimport uint16_t, uint32_t

from .corpus cimport Corpus
from .memory cimport Buffer
from .table cimport Table


cdef class Combination:
    cdef Corpus corpus
    cdef Buffer terms, tokens

    cdef int add(self, uint32_t token, const uint16_t* labels, const double* amounts,
                 int n) except -1 nogil
    cdef Table added_to(self, Table w0, const double[::1] transitions, int threads)
