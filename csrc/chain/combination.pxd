from libc.stdint cimport int32_t, int64_t

from .corpus cimport Corpus
from .memory cimport Buffer
from .table cimport Table


cdef struct Term:
    double amount
    int32_t label
    bint last  # of its token


cdef struct Listed:
    int64_t example, position
    int64_t first  # of its terms


cdef class Combination:
    cdef Corpus corpus
    cdef Buffer terms, tokens

    cdef int add(self, int64_t example, int64_t position, const int32_t* labels,
                 const double* amounts, int n) except -1 nogil
    cdef Table added_to(self, Table w0, const double[::1] transitions, int threads)
