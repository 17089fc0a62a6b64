from libc.stdint cimport int64_t, uint64_t

from .corpus cimport Example
from .high_order_table cimport HighOrderTable
from .memory cimport Buffer
from .windows cimport Labelling


cdef struct Slot:
    uint64_t key
    double value


cdef class Difference:
    cdef HighOrderTable shape
    cdef Example example, paired
    cdef Buffer slots
    cdef uint64_t mask
    cdef bint storing
    cdef int64_t stride, stamp
    cdef int64_t* label_stamps  # [label]: whether the vector has anything for it
    cdef int64_t* token_stamps  # [position * stride + label]: whether token_products has it
    cdef double* token_products

    cdef double become(self, const Example* example, const Example* paired,
                       const Labelling* labelling) except -1 nogil
    cdef double dot(self, const Labelling* labelling) noexcept nogil
