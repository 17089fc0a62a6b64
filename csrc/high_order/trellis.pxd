from libc.stdint cimport int32_t, int64_t, uint64_t

from .corpus cimport Example
from .high_order_table cimport HighOrderTable
from .memory cimport Buffer
from .stop cimport Stop
from .vector cimport Transitions


cdef class Trellis:
    cdef HighOrderTable table
    cdef Stop stop
    cdef int k, order
    cdef int64_t longest, n_tokens, n_groups
    cdef int64_t stride, layer, pair_stride, edge_stride, link_stride
    cdef double* scores  # [token * stride + label]
    cdef double* pair_scores  # [token * pair_stride + from * K + to], with the edges; or NULL
    cdef const double* edges  # [from * edge_stride + to]
    cdef double* best  # [token * layer + state]
    cdef double* row
    cdef uint64_t* bits
    cdef const Transitions* chain  # the edges with their bounds, if a step weighs nothing else
    cdef Transitions own_edges, reversed_edges
    cdef bint cleared  # best is −∞ but for the places in kept
    cdef Buffer kept, heap

    cdef void load(self, const Example* example, const Example* paired) noexcept nogil
    cdef void add_step(self, int64_t t, int64_t state, int top_order, const double* scores,
                       double base, double* out) noexcept nogil
    cdef bint forward(self, const double* scores) noexcept nogil
    cdef int forward_beam(self, int64_t width) except -1 nogil
    cdef int prune(self, int64_t first, int64_t width) except -1 nogil
    cdef int64_t best_end(self) noexcept nogil
    cdef int64_t best_before(self, int64_t t, int64_t state) noexcept nogil
    cdef double trace(self, int32_t* path) noexcept nogil
    cdef int find_margins(self, const int32_t* labels, int64_t step, double top,
                          double* suffixes, double* margins) except -1 nogil


cdef inline int64_t n_states(Trellis trellis, int64_t t) noexcept nogil:
    return trellis.table.powers[min(t + 1, trellis.order)]


cdef inline const double* links_at(Trellis trellis, int64_t t) noexcept nogil:
    """What a pair of labels scores at token t: [from * link_stride + to]."""
    if trellis.pair_scores == NULL:
        return trellis.edges
    return trellis.pair_scores + t * trellis.pair_stride


cdef inline const double* top_row(Trellis trellis, int64_t t, int64_t state) noexcept nogil:
    """The weights, by label at t, that depend on the oldest label of a full state before it."""
    if trellis.order == 1:
        return links_at(trellis, t) + state * trellis.link_stride
    return trellis.table.runs[trellis.order] + state * trellis.k


cdef inline double arrival(Trellis trellis, int64_t t, int64_t before, int label) noexcept nogil:
    """The best score of reaching token t by a full state, less what the rest of its group share."""
    return trellis.best[(t - 1) * trellis.layer + before] + top_row(trellis, t, before)[label]
