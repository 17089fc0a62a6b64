from libc.stdint cimport int32_t, int64_t, uint16_t

from .cluster cimport Budget, Cluster
from .corpus cimport Example
from .flows cimport Flows
from .packed_tokens cimport PackedTokens


# A transition that is not gold: from a label at position − 1 to one at position.
cdef struct Link:
    int64_t flow
    double lag
    int32_t tail, head  # labels
    bint decoded  # whether it is on the best path
    int64_t next  # the next link at that position, or −1


# One thread's list of the links in a stretch. Positions count from the start of its example.
cdef struct Draft:
    const Example* example
    int64_t index  # the example's
    int64_t first, end  # the stretch
    Budget budget
    uint16_t window
    bint chained  # whether there are transitions
    int64_t* first_links  # by position − first, or −1 where there is none
    Link* links
    int64_t n_links, room
    bint failed  # for lack of memory


cdef void clear_draft(Draft* draft) noexcept nogil
cdef void add_link(Draft* draft, int64_t position, Link link) noexcept nogil
cdef void add_cluster(Draft* draft, const Cluster* cluster) noexcept nogil
cdef void make_clusters(Draft* draft, Flows flows, PackedTokens tokens) noexcept nogil


cdef inline int64_t first_link(const Draft* draft, int64_t position) noexcept nogil:
    return draft.first_links[position - draft.first]


cdef inline int gold_at(const Draft* draft, int64_t position) noexcept nogil:
    """Return the label that transitions meet at a position, or n_labels where they meet none."""
    if draft.chained and 0 <= position < draft.example.n_tokens:
        return draft.example.gold[position]
    return draft.example.n_labels
