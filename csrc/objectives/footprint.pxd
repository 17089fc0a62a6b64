from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from .corpus cimport Example
from .labelling cimport Change
from .memory cimport Buffer
from .table cimport Table


cdef struct Place:
    uint32_t where  # the offset of a dense row, or the feature of a sparse one
    uint32_t item  # which of the token's features it is


cdef struct Token:
    int32_t position
    int32_t n_dense
    int64_t places  # where its places start, the dense ones first


cdef class Footprint:
    cdef int64_t stride
    cdef uint16_t* counts  # [position]: of labels marked
    cdef uint16_t* labels  # [position * stride + i]
    cdef double* amounts  # [position * stride + i]
    cdef Token* tokens
    cdef int64_t n_tokens
    cdef Buffer places
    cdef bint located

    cdef void mark(self, const Example* example, const Change* changes, int64_t n) noexcept nogil
    cdef int64_t score(self, Table table, const Example* example, double* scores) except -1 nogil
    cdef void add(self, Table table, const Example* example, const Change* changes, int64_t n,
                  double amount) noexcept nogil
    cdef int flush(self, Table table, const Example* example) except -1 nogil
    cdef void clear(self) noexcept nogil
    cdef int64_t locate(self, Table table, const Example* example) except -1 nogil
