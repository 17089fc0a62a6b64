from libc.stdint cimport int32_t, int64_t, uint16_t

from .corpus cimport Example
from .labelling cimport Change
from .memory cimport Buffer
from .table cimport Table


# A token that has some labels marked.
cdef struct Token:
    int32_t position
    int32_t n_dense  # of its rows
    int64_t first_place  # its places are listed together, those of dense rows first


cdef class Footprint:
    cdef int64_t stride
    cdef uint16_t* counts  # [position]: of labels marked
    cdef uint16_t* labels  # [position * stride + i], gold first
    cdef double* amounts  # [position * stride + i]
    cdef Token* tokens
    cdef int64_t n_tokens
    cdef Buffer places
    cdef bint is_located  # whether the places are those of the marked tokens

    cdef void mark(self, const Example* example, const Change* changes, int64_t n) noexcept nogil
    cdef int64_t score(self, Table table, const Example* example, double* scores) except -1 nogil
    cdef void add(self, Table table, const Example* example, const Change* changes, int64_t n,
                  double amount) noexcept nogil
    cdef int flush(self, Table table, const Example* example) except -1 nogil
    cdef void clear(self) noexcept nogil
