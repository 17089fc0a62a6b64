from libc.stdint cimport int32_t, int64_t, uint64_t

from .corpus cimport Example
from .high_order_table cimport HighOrderTable
from .stop cimport Stop
from .vector cimport Transitions


cdef class Trellis:
    cdef HighOrderTable table
    cdef Stop stop
    cdef int n_labels, order
    cdef int64_t n_groups  # of states that differ only in their oldest label
    cdef int64_t longest, n_tokens
    cdef int64_t stride, layer, pair_stride, link_stride

    cdef const double* edges  # [from * stride + to]
    cdef const Transitions* chain  # the edges with their bounds, if a step weighs nothing else
    cdef Transitions own_edges  # where the table's are limited, or it has none

    cdef double* scores  # [token * stride + label]
    cdef double* pair_scores  # [token * pair_stride + from * K + to], with the edges; or NULL
    cdef double* best  # [token * layer + state]
    cdef bint is_pruned  # whether a beam filled best, and left the other states at −∞
    cdef uint64_t* contenders

    cdef void load(self, const Example* example, const Example* paired) noexcept nogil
    cdef void score_step(self, int64_t t, int64_t state, int top_order, const double* scores,
                         double base, double* out) noexcept nogil
    cdef bint forward(self, const double* scores) noexcept nogil
    cdef int64_t best_end(self) noexcept nogil
    cdef int64_t best_before(self, int64_t t, int64_t state) noexcept nogil
    cdef void trace(self, int32_t* path) noexcept nogil


cdef inline int64_t n_states(Trellis trellis, int64_t t) noexcept nogil:
    return trellis.table.powers[min(t + 1, trellis.order)]


cdef inline const double* links_at(Trellis trellis, int64_t t) noexcept nogil:
    """Return what each pair of labels scores at token t, as [from * link_stride + to]."""
    if trellis.pair_scores == NULL:
        return trellis.edges
    return trellis.pair_scores + t * trellis.pair_stride


cdef inline const double* top_row(Trellis trellis, int64_t t, int64_t state) noexcept nogil:
    """Return the weights, by label at t, that depend on the oldest label of the state before."""
    if trellis.order == 1:
        return links_at(trellis, t) + state * trellis.link_stride
    return trellis.table.runs[trellis.order] + state * trellis.n_labels


cdef inline double arrival(Trellis trellis, int64_t t, int64_t before, int label) noexcept nogil:
    """Return the best score of reaching token t by a full state, less what its group shares."""
    return trellis.best[(t - 1) * trellis.layer + before] + top_row(trellis, t, before)[label]
