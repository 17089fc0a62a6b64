"""Makes clusters from links, and reads their part of w. cluster.pxd says what they are."""

from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset

from .corpus cimport loss_at


cdef void clear_draft(Draft* draft) noexcept nogil:
    memset(draft.heads, -1, (draft.end - draft.first + 1) * sizeof(int64_t))
    draft.n_links = 0


cdef void add_link(Draft* draft, int64_t position, Link link) noexcept nogil:
    """A link that is already listed keeps its flow."""
    cdef int64_t* first = draft.heads + position - draft.first
    cdef int64_t at = first[0]
    cdef Link* links
    while at >= 0:
        if draft.links[at].tail == link.tail and draft.links[at].head == link.head:
            draft.links[at].decoded |= link.decoded
            return
        at = draft.links[at].next
    if draft.n_links == draft.room:
        links = <Link*> realloc(draft.links, (2 * draft.room + 256) * sizeof(Link))
        if links == NULL:
            draft.failed = True
            return
        draft.links, draft.room = links, 2 * draft.room + 256
    link.next, first[0] = first[0], draft.n_links
    draft.links[draft.n_links] = link
    draft.n_links += 1


cdef void add_cluster(Draft* draft, const Cluster* cluster) noexcept nogil:
    """List the edges that have flow, or had some in this window."""
    cdef Parts parts = parts_of(cluster)
    cdef const Edge* edge
    cdef int64_t e, t = 0
    cdef Link link
    for e in range(cluster.n_edges):
        edge = parts.edges + e
        t += t < cluster.n_tokens and edge.head >= parts.starts[t + 1]
        link = Link(edge.flow, edge.lag if cluster.window == draft.window else 0,
                    parts.labels[edge.tail], parts.labels[edge.head], False, -1)
        if (link.flow or link.lag) and not is_gold(cluster, &parts, t, edge):
            add_link(draft, cluster.position + t, link)
            if cluster.n_tokens == 1 and draft.chained:
                link.tail, link.head = link.head, parts.labels[cluster.n_nodes + 1]
                add_link(draft, cluster.position + 1, link)


cdef inline int other_labels(const Draft* draft, int64_t position, int32_t* labels) noexcept nogil:
    """Count the labels besides gold that links lead to, and list them unless labels is NULL."""
    cdef int64_t at = draft.heads[position - draft.first], later
    cdef int n = 0, label
    while at >= 0:
        label, at = draft.links[at].head, draft.links[at].next
        later = at
        while later >= 0 and draft.links[later].head != label:
            later = draft.links[later].next
        if later < 0 and label != draft.example.gold[position]:
            if labels != NULL:
                labels[n] = label
            n += 1
    return n


cdef inline int32_t node_of(const Parts* parts, int64_t t, int label) noexcept nogil:
    cdef int32_t node = parts.starts[t]
    while parts.labels[node] != label:
        node += 1
    return node


cdef Cluster* new_cluster(Draft* draft, int64_t first, int n_tokens, int n_nodes) noexcept nogil:
    """All but the Gram matrix."""
    cdef const Example* example = draft.example
    cdef Cluster shape = Cluster(draft.index, example.first + first, draft.unit, <int32_t> first,
                                 n_tokens, <int32_t> example.n_tokens, n_nodes, 0, draft.window,
                                 True)
    cdef int64_t t, at, n_steps = 1 if n_tokens == 1 else n_tokens + 1
    for t in range(n_steps):
        shape.n_edges, at = shape.n_edges + 1, draft.heads[first + t - draft.first]
        while at >= 0:
            shape.n_edges, at = shape.n_edges + 1, draft.links[at].next
    cdef Cluster* cluster = <Cluster*> malloc(parts_of(&shape).end - <char*> &shape)
    if cluster == NULL:
        return NULL
    cluster[0] = shape
    cdef Parts parts = parts_of(cluster)
    cdef int32_t node = 0
    for t in range(n_tokens):
        parts.starts[t], parts.labels[node] = node, example.gold[first + t]
        node += 1 + other_labels(draft, first + t, parts.labels + node + 1)
        for at in range(parts.starts[t], node):
            parts.losses[at] = loss_at(example, first + t, parts.labels[at])
    parts.starts[n_tokens] = n_nodes
    parts.labels[n_nodes] = gold_at(draft, first - 1)
    parts.labels[n_nodes + 1] = gold_at(draft, first + n_tokens)
    cdef Edge* edge = parts.edges
    cdef Edge* gold
    cdef Link link
    for t in range(n_steps):
        gold, at = edge, draft.heads[first + t - draft.first]
        gold[0] = Edge(draft.capacity, 0, parts.starts[t - 1] if t else n_nodes,
                       parts.starts[t] if t < n_tokens else n_nodes + 1)
        edge += 1
        while at >= 0:
            link = draft.links[at]
            edge[0] = Edge(link.flow, link.lag,
                           node_of(&parts, t - 1, link.tail) if t else n_nodes,
                           node_of(&parts, t, link.head) if t < n_tokens else n_nodes + 1)
            gold.flow -= link.flow
            cluster.resting &= link.flow == (draft.capacity if link.decoded else 0)
            edge, at = edge + 1, link.next
    return cluster


cdef void make_clusters(Draft* draft, Cluster** clusters, Packed packed) noexcept nogil:
    """Replace the stretch's clusters, which are listed by their first position."""
    cdef int64_t first = draft.first, end, t
    cdef int n_nodes, n_others, n
    cdef Cluster* cluster
    cdef Cluster* old
    while first < draft.end and not draft.failed:
        end, n_nodes, cluster = first, 0, NULL
        while end < draft.end and (draft.chained or end == first):
            n_others = other_labels(draft, end, NULL)
            if not n_others:
                break
            end, n_nodes = end + 1, n_nodes + 1 + n_others
        if end > first:
            n, old = <int> (end - first), clusters[first]
            cluster = new_cluster(draft, first, n, n_nodes)
            if cluster == NULL:
                draft.failed = True
            elif n <= GRAM_TOKENS and old != NULL and old.n_tokens == n:
                memcpy(parts_of(cluster).gram, parts_of(old).gram, n * n * sizeof(double))
            elif n <= GRAM_TOKENS:
                packed.load(cluster.token, cluster.token + n)
                packed.gram(draft.example, first, n, parts_of(cluster).gram)
        end = max(end, first + 1)
        for t in range(first, end):
            if clusters[t] != NULL:
                free(clusters[t])
                clusters[t] = NULL
        if cluster != NULL:
            clusters[first] = cluster
        first = end


cdef inline double alpha_of(const Cluster* cluster, const Edge* edge,
                            double lag_share) noexcept nogil:
    return cluster.unit * max(0.0, edge.flow - edge.lag * lag_share)


cdef void node_amounts(const Cluster* cluster, double lag_share, double* amounts) noexcept nogil:
    """w − w0 has amounts[node] × the token's features at the node's label.

    lag_share is 0 for the present flow, or 1 / time for its mean. amounts needs n_nodes + 2 places.
    """
    cdef Parts parts = parts_of(cluster)
    cdef int64_t e, t, node
    cdef double total
    for node in range(cluster.n_nodes + 2):
        amounts[node] = 0
    for e in range(cluster.n_edges):
        amounts[parts.edges[e].head] -= alpha_of(cluster, parts.edges + e, lag_share)
    for t in range(cluster.n_tokens):
        total = 0
        for node in range(parts.starts[t] + 1, parts.starts[t + 1]):
            total -= amounts[node]
        amounts[parts.starts[t]] = total


cdef void add_transitions(const Cluster* cluster, double lag_share, double* weights,
                          int64_t stride, int n_labels) noexcept nogil:
    """Add the cluster's part of w − w0 to weights[from * stride + to]."""
    cdef Parts parts = parts_of(cluster)
    cdef const int32_t* labels = parts.labels
    cdef const Edge* edge
    cdef const Edge* gold = parts.edges
    cdef int64_t e, t = 0, after = labels[cluster.n_nodes + 1]
    cdef double alpha
    for e in range(1, cluster.n_edges):
        edge = parts.edges + e
        if t < cluster.n_tokens and edge.head >= parts.starts[t + 1]:
            t, gold = t + 1, edge
            continue
        alpha = alpha_of(cluster, edge, lag_share)
        if labels[edge.tail] < n_labels and labels[edge.head] < n_labels:
            weights[labels[gold.tail] * stride + labels[gold.head]] += alpha
            weights[labels[edge.tail] * stride + labels[edge.head]] -= alpha
        if cluster.n_tokens == 1 and after < n_labels:
            weights[labels[0] * stride + after] += alpha
            weights[labels[edge.head] * stride + after] -= alpha
