from libc.stdint cimport int32_t, int64_t

from .corpus cimport Example
from .high_order_table cimport HighOrderTable
from .loss_search cimport LossSearch
from .objective cimport Objective
from .trellis cimport Trellis
from .windows cimport Labelling


cdef class Separator:
    cdef Objective objective
    cdef HighOrderTable table
    cdef Trellis trellis
    cdef LossSearch loss_search
    cdef Example example, paired

    cdef Labelling found  # the most violated so far
    cdef double violation

    cdef int32_t* path  # the one that was tried last
    cdef double tried_loss, tried_margin
    cdef Labelling tried
    cdef double* augmented  # scores plus weighted loss

    cdef int separate(self, int64_t i) except -1 nogil
