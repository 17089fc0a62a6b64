from libc.stdint cimport int32_t, int64_t

from .corpus cimport Example
from .memory cimport Buffer
from .objective cimport Objective
from .trellis cimport Trellis


cdef class LossSearch:
    cdef Objective objective
    cdef Trellis trellis
    cdef const Example* example  # the one that the trellis has scored
    cdef Buffer memory  # of the table by mistakes, or of the tails
    cdef int64_t* last_kept  # by oldest label: the last tail that was kept
    cdef double* to_beat  # and its plain score

    cdef int by_mistakes(self, const Example* example, double unit, int64_t most, double violation,
                         int32_t* path) except -1 nogil
    cdef int by_tails(self, const Example* example, double floor, double weight, double gold_score,
                      double violation, int32_t* path) except -1 nogil
