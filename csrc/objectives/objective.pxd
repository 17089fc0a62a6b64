from libc.math cimport sqrt

from .corpus cimport Corpus
from .high_order_table cimport HighOrderTable


cdef class Objective:
    cdef readonly Corpus corpus, paired
    cdef bint rescales_slack, squared

    cdef HighOrderTable checked(self, table)


# A labelling with loss L and margin m is violated by offset(L) − scale(L) × m.

cdef inline double offset_of(Objective objective, double loss) noexcept nogil:
    return sqrt(loss) if objective.squared else loss


cdef inline double scale_of(Objective objective, double loss) noexcept nogil:
    return offset_of(objective, loss) if objective.rescales_slack else 1


cdef inline double violation_of(Objective objective, double loss, double margin) noexcept nogil:
    return offset_of(objective, loss) - scale_of(objective, loss) * margin
