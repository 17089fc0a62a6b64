from libc.stdint cimport int64_t

from .table cimport Table

cdef enum:
    OVERRUN = 8  # places after an array that the vector loops may touch


cdef class HighOrderTable:
    cdef readonly Table first  # feature × label, and first-order transitions
    cdef readonly Table pairs  # feature × (previous label · K + label), or None
    cdef readonly bint every_feature  # only carried along, for History
    cdef readonly int order  # 1 even without transitions
    cdef readonly int n_labels
    cdef readonly int64_t n_features
    cdef int64_t powers[5]  # of K

    cdef double* runs[4]  # by order, from 2: a run of labels is a number in base K, oldest first
    cdef double* highest  # of each row of K weights of the top order
    cdef double* lowest
    cdef list arrays  # which own the memory: the runs, and then the bounds

    cdef void bound_row(self, int64_t row) noexcept nogil
    cdef void bound_rows(self) noexcept nogil
    cdef object simplest(self)


cdef HighOrderTable as_high_order(table)
