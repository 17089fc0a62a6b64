# An example's part of the n-slack dual, as a flow through its lattice of labels.
#
# α enters the dual only through the total α of the labellings that use each transition, and those
# totals are exactly the flows of the example's budget from its start to its end. At most tokens all
# of the flow has the gold label. The runs of tokens between them are clusters, and each cluster can
# be stepped on its own, with the whole budget.
#
# Flows are whole numbers of a small unit, so they are conserved exactly.
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

cdef enum:
    GRAM_TOKENS = 32  # a longer cluster has no Gram matrix


cdef struct Budget:
    double alpha  # the most that the example's labellings may have together
    double unit  # of flow, as α
    int64_t capacity  # the whole flow


cdef struct Edge:
    int64_t flow
    double lag  # Σ time × Δflow over the averaging window: the mean flow is flow − lag / time
    int32_t tail, head  # nodes


# A node is a label at a token. Nodes go token by token, and so do edges, gold first in both.
# The gold labels on either side are two more nodes: the source at n_nodes, and the sink after it.
# Beyond the example, or without transitions, their label is n_labels.
# A cluster of one token lists only the edges from the source: edge i leads to node i.
cdef struct Cluster:
    uint32_t token  # its first, in the corpus
    uint32_t example
    int32_t n_tokens, n_nodes, n_edges
    uint16_t window  # of averaging, that the lags belong to
    uint16_t resting  # all the flow was on the best path when it was last decoded


# The arrays follow the Cluster in one allocation.
cdef struct Parts:
    Edge* edges
    double* gram  # [token × token]
    int32_t* starts  # by token, into the nodes
    uint16_t* labels  # by node


cdef inline int64_t gram_size(const Cluster* cluster) noexcept nogil:
    return cluster.n_tokens * cluster.n_tokens if cluster.n_tokens <= GRAM_TOKENS else 0


cdef inline size_t size_of(const Cluster* cluster) noexcept nogil:
    """Return the bytes that a cluster takes with its arrays."""
    return (sizeof(Cluster) + cluster.n_edges * sizeof(Edge) + gram_size(cluster) * sizeof(double)
            + (cluster.n_tokens + 1) * sizeof(int32_t) + (cluster.n_nodes + 2) * sizeof(uint16_t))


cdef inline Parts parts_of(const Cluster* cluster) noexcept nogil:
    cdef Parts parts
    parts.edges = <Edge*> (cluster + 1)
    parts.gram = <double*> (parts.edges + cluster.n_edges)
    parts.starts = <int32_t*> (parts.gram + gram_size(cluster))
    parts.labels = <uint16_t*> (parts.starts + cluster.n_tokens + 1)
    return parts


cdef inline bint leads_past(const Cluster* cluster, const Parts* parts, int64_t t,
                            const Edge* edge) noexcept nogil:
    """Say whether an edge leads beyond token t. The first such is the next token's gold one."""
    return t < cluster.n_tokens and edge.head >= parts.starts[t + 1]


cdef inline bint is_gold(const Cluster* cluster, const Parts* parts, int64_t t,
                         const Edge* edge) noexcept nogil:
    """Say whether an edge into token t, or into the sink if t is n_tokens, joins gold labels."""
    cdef bint from_gold = t == 0 or edge.tail == parts.starts[t - 1]
    cdef bint to_gold = t == cluster.n_tokens or edge.head == parts.starts[t]
    return from_gold and to_gold


cdef inline double alpha_of(const Edge* edge, double unit, double lag_share) noexcept nogil:
    """Return an edge's α. `lag_share` is 0 for the present flow, or 1 / time for its mean."""
    if lag_share == 0:
        return unit * edge.flow
    return unit * max(0.0, edge.flow - edge.lag * lag_share)


cdef inline void node_amounts(const Cluster* cluster, double unit, double lag_share,
                              double* amounts) noexcept nogil:
    """Fill n_nodes + 2 amounts, so that w − w0 has amounts[node] × its token's features there.

    A wrong label's amount is minus the α that passes through it, and gold's is the sum of that α.
    """
    cdef Parts parts = parts_of(cluster)
    cdef int64_t e, t, node
    for node in range(cluster.n_nodes + 2):
        amounts[node] = 0
    for e in range(cluster.n_edges):
        amounts[parts.edges[e].head] -= alpha_of(parts.edges + e, unit, lag_share)

    cdef double total
    for t in range(cluster.n_tokens):
        total = 0
        for node in range(parts.starts[t] + 1, parts.starts[t + 1]):
            total -= amounts[node]
        amounts[parts.starts[t]] = total


cdef inline void add_transitions(const Cluster* cluster, double unit, double lag_share,
                                 double* weights, int64_t stride, int n_labels) noexcept nogil:
    """Add the cluster's part of w − w0 to weights[from * stride + to]."""
    cdef Parts parts = parts_of(cluster)
    cdef const uint16_t* labels = parts.labels
    cdef int64_t after = labels[cluster.n_nodes + 1]
    cdef const Edge* gold = parts.edges
    cdef const Edge* edge
    cdef int64_t e, t = 0
    cdef double alpha
    for e in range(1, cluster.n_edges):
        edge = parts.edges + e
        if leads_past(cluster, &parts, t, edge):
            t += 1
            gold = edge
            continue

        alpha = alpha_of(edge, unit, lag_share)
        if labels[edge.tail] < n_labels and labels[edge.head] < n_labels:
            weights[labels[gold.tail] * stride + labels[gold.head]] += alpha
            weights[labels[edge.tail] * stride + labels[edge.head]] -= alpha
        if cluster.n_tokens == 1 and after < n_labels:  # its edge to the sink is not listed
            weights[labels[0] * stride + after] += alpha
            weights[labels[edge.head] * stride + after] -= alpha
