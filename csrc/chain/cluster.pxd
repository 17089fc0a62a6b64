# An example's part of the n-slack dual, as a flow through its lattice of labels.
#
# α enters the dual only through the total α of the labellings that use each transition, and those
# totals are exactly the flows of the example's budget from its start to its end. At most tokens all
# of the flow has the gold label. The runs of tokens between them are clusters, and each cluster can
# be stepped on its own, with the whole budget.
#
# Flows are whole numbers of a small unit, so they are conserved exactly.
from libc.stdint cimport int32_t, int64_t

from .corpus cimport Example
from .packed cimport Packed

cdef enum:
    GRAM_TOKENS = 32  # a longer cluster has no Gram matrix


cdef struct Edge:
    int64_t flow
    double lag  # Σ time × Δflow over the averaging window: the mean flow is flow − lag / time
    int32_t tail, head  # nodes


# A node is a label at a token. Nodes go token by token, and so do edges, gold first in both.
# The gold labels on either side are two more nodes: the source at n_nodes, and the sink after it.
# Beyond the example, or without transitions, their label is n_labels.
# A cluster of one token lists only the edges from the source: edge i leads to node i.
cdef struct Cluster:
    int64_t example
    int64_t token  # its first, in the corpus
    double unit  # of flow, as α
    int32_t position, n_tokens  # within the example
    int32_t length  # of the example
    int32_t n_nodes, n_edges
    int32_t window  # of averaging, that the lags belong to
    bint resting  # all the flow was on the best path when it was last decoded


# The arrays follow the Cluster in one allocation.
cdef struct Parts:
    Edge* edges
    double* losses  # by node
    double* gram  # [token × token]
    int32_t* starts  # by token, into the nodes
    int32_t* labels  # by node
    char* end


cdef inline Parts parts_of(const Cluster* cluster) noexcept nogil:
    cdef Parts parts
    cdef int64_t n = cluster.n_tokens
    parts.edges = <Edge*> (cluster + 1)
    parts.losses = <double*> (parts.edges + cluster.n_edges)
    parts.gram = parts.losses + cluster.n_nodes
    parts.starts = <int32_t*> (parts.gram + (n * n if n <= GRAM_TOKENS else 0))
    parts.labels = parts.starts + n + 1
    parts.end = <char*> (parts.labels + cluster.n_nodes + 2)
    return parts


cdef inline bint is_gold(const Cluster* cluster, const Parts* parts, int64_t t,
                         const Edge* edge) noexcept nogil:
    """For an edge into token t, or into the sink if t is n_tokens."""
    return (t == 0 or edge.tail == parts.starts[t - 1]) and (
        t == cluster.n_tokens or edge.head == parts.starts[t])


# A transition that is not gold: from a label at position − 1 to one at position.
cdef struct Link:
    int64_t flow
    double lag
    int32_t tail, head  # labels
    bint decoded  # whether it is on the best path
    int64_t next  # the next link at that position, or −1


# One thread's list of the links in a stretch of an example, from which clusters are made.
cdef struct Draft:
    const Example* example
    int64_t index, first, end  # the example's, and the stretch
    int64_t capacity  # the example's whole flow
    double unit
    int32_t window
    bint chained  # whether there are transitions
    int64_t* heads  # by position − first: its first link, or −1
    Link* links
    int64_t n_links, room
    bint failed  # for lack of memory


cdef void clear_draft(Draft* draft) noexcept nogil
cdef void add_link(Draft* draft, int64_t position, Link link) noexcept nogil
cdef void add_cluster(Draft* draft, const Cluster* cluster) noexcept nogil
cdef void make_clusters(Draft* draft, Cluster** clusters, Packed packed) noexcept nogil
cdef void node_amounts(const Cluster* cluster, double lag_share, double* amounts) noexcept nogil
cdef void add_transitions(const Cluster* cluster, double lag_share, double* weights,
                          int64_t stride, int n_labels) noexcept nogil


cdef inline int gold_at(const Draft* draft, int64_t position) noexcept nogil:
    if draft.chained and 0 <= position < draft.example.n_tokens:
        return draft.example.gold[position]
    return draft.example.n_labels
