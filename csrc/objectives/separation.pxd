from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from .corpus cimport Corpus, Example
from .high_order_table cimport HighOrderTable
from .memory cimport Buffer
from .trellis cimport Trellis
from .windows cimport Labelling


cdef class Objective:
    cdef readonly Corpus corpus, paired
    cdef bint rescales_slack, squared

    cdef HighOrderTable checked(self, table)


cdef inline double offset_of(Objective objective, double loss) noexcept nogil:
    return sqrt(loss) if objective.squared else loss


cdef inline double scale_of(Objective objective, double loss) noexcept nogil:
    return offset_of(objective, loss) if objective.rescales_slack else 1


cdef inline double violation_of(Objective objective, double loss, double margin) noexcept nogil:
    return offset_of(objective, loss) - scale_of(objective, loss) * margin


cdef class Separator:
    cdef Objective objective
    cdef HighOrderTable table
    cdef Trellis trellis
    cdef Example example, paired
    cdef Labelling found  # the most violated so far
    cdef double violation
    cdef Labelling tried
    cdef double tried_margin
    cdef double* augmented
    cdef int32_t* path
    cdef Buffer tails  # or count_mistakes' table
    cdef int64_t* latest  # by oldest label: the last tail that was kept
    cdef double* to_beat  # and its plain score

    cdef int separate(self, int64_t i) except -1 nogil
    cdef double consider(self) noexcept nogil
    cdef double decode(self, double weight) noexcept nogil
    cdef double threshold(self, double weight, double least, double most,
                          double* loss) noexcept nogil
    cdef int search(self) except -1 nogil
    cdef int count_mistakes(self, double unit, int64_t most) except -1 nogil
    cdef int enumerate_above(self, double floor, double weight, double gold) except -1 nogil
    cdef int extend(self, int64_t t, int64_t first, int64_t end, double floor,
                    double weight) except -1 nogil
