from libc.stdint cimport int64_t, uint64_t

from .corpus cimport Example
from .high_order_table cimport HighOrderTable
from .memory cimport Buffer
from .windows cimport Labelling


cdef class Difference:
    cdef HighOrderTable shape  # whose weights are not read
    cdef int64_t stride
    cdef Example example, paired

    cdef Buffer slots
    cdef uint64_t mask  # the number of slots, less 1
    cdef bint storing

    # A stamp that equals this one marks what is true of the present vector.
    cdef int64_t stamp
    cdef int64_t* label_stamps  # [label]: the vector has something for it
    cdef int64_t* token_stamps  # [position * stride + label]: token_products has it
    cdef double* token_products

    cdef double store(self, const Example* example, const Example* paired,
                      const Labelling* labelling) except -1 nogil
    cdef double dot(self, const Labelling* labelling) noexcept nogil
