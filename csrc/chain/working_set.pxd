from libc.stdint cimport int32_t, int64_t, uint64_t

from .corpus cimport Example
from .labelling cimport Change


cdef struct Constraint:
    Change* changes
    int32_t n_changes
    double loss
    double alpha
    double lag  # Σ time × Δα over the averaging window: the mean of α is α − lag / time


# One example's part of the n-slack dual. Constraint 0 is the gold labelling, FSMO's empty cut.
cdef struct WorkingSet:
    Constraint* constraints
    double* gram  # [capacity × capacity], in the same allocation
    int32_t size  # 0 until a labelling is added
    int32_t capacity


cdef struct Entry:
    uint64_t key  # 0 if free
    double value


cdef enum:
    REMEMBERED_BITS = 9


cdef struct Remembered:
    uint64_t stamp  # of the δΨ that the product is with
    int32_t position, label
    double product


# A δΨ in a hash table, for products with others.
cdef struct Expansion:
    Entry* entries
    int64_t capacity
    int shift
    uint64_t labels  # bit (k mod 64) is set if label k has an entry
    # An example's labellings share most of their changes, so each token's product is kept.
    uint64_t stamp
    Remembered tokens[1 << REMEMBERED_BITS]


cdef bint add_constraint(WorkingSet* cuts, const Example* example, const Change* changes,
                         int64_t n, double budget, int64_t edge_stride,
                         Expansion* scratch) noexcept nogil
cdef bint holds(const WorkingSet* cuts, const Change* changes, int64_t n) noexcept nogil
cdef void drop_constraint(WorkingSet* cuts, int c) noexcept nogil
cdef void free_working_set(WorkingSet* cuts) noexcept nogil
