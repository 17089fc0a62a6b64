"""Takes a stretch's clusters apart into links, and makes new clusters from the links."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset

from .cluster cimport GRAM_TOKENS, Edge, Parts, gram_size, is_gold, leads_past, parts_of, size_of
from .flows cimport Slots, slot_of, slots_of
from .packed_tokens cimport load


cdef void clear_draft(Draft* draft) noexcept nogil:
    memset(draft.first_links, -1, (draft.end - draft.first + 1) * sizeof(int64_t))
    draft.n_links = 0


cdef void add_link(Draft* draft, int64_t position, Link link) noexcept nogil:
    """List a link. One that is already listed keeps its flow."""
    cdef int64_t at = first_link(draft, position)
    while at >= 0:
        if draft.links[at].tail == link.tail and draft.links[at].head == link.head:
            draft.links[at].decoded |= link.decoded
            return
        at = draft.links[at].next

    cdef Link* links
    if draft.n_links == draft.room:
        links = <Link*> realloc(draft.links, (2 * draft.room + 256) * sizeof(Link))
        if links == NULL:
            draft.failed = True
            return
        draft.links = links
        draft.room = 2 * draft.room + 256

    link.next = first_link(draft, position)
    draft.links[draft.n_links] = link
    draft.first_links[position - draft.first] = draft.n_links
    draft.n_links += 1


cdef void add_cluster(Draft* draft, const Cluster* cluster) noexcept nogil:
    """List the edges that have flow, or had some in this window."""
    cdef Parts parts = parts_of(cluster)
    cdef int64_t position = cluster.token - draft.example.first
    cdef const Edge* edge
    cdef int64_t e, t = 0
    cdef double lag
    cdef Link link
    for e in range(cluster.n_edges):
        edge = parts.edges + e
        t += leads_past(cluster, &parts, t, edge)
        lag = edge.lag if cluster.window == draft.window else 0
        if (edge.flow == 0 and lag == 0) or is_gold(cluster, &parts, t, edge):
            continue

        link = Link(edge.flow, lag, parts.labels[edge.tail], parts.labels[edge.head], False, -1)
        add_link(draft, position + t, link)
        if cluster.n_tokens == 1 and draft.chained:  # its edge to the sink is not listed
            link.tail = link.head
            link.head = parts.labels[cluster.n_nodes + 1]
            add_link(draft, position + 1, link)


cdef void make_clusters(Draft* draft, Flows flows, PackedTokens tokens) noexcept nogil:
    """Replace the stretch's clusters by those that its links make."""
    cdef int64_t start = draft.example.first
    cdef Slots old = slots_of(flows, draft.index, start + draft.first, start + draft.end)
    cdef int64_t slot, end, first = draft.first
    cdef int n_nodes
    cdef Cluster* cluster
    while first < draft.end and not draft.failed:
        end = find_end(draft, first, &n_nodes)
        if end == first:
            first += 1
            continue

        cluster = new_cluster(draft, first, <int> (end - first), n_nodes)
        if cluster == NULL:
            return
        slot = slot_of(flows, draft.index, cluster.token)
        fill_gram(cluster, flows.clusters[slot], draft.example, tokens)
        free_clusters(flows, old.first, slot + 1)
        flows.clusters[slot] = cluster
        old.first = slot + 1
        first = end
    free_clusters(flows, old.first, old.end)


cdef inline void free_clusters(Flows flows, int64_t first, int64_t end) noexcept nogil:
    cdef int64_t slot
    for slot in range(first, end):
        if flows.clusters[slot] != NULL:
            free(flows.clusters[slot])
            flows.clusters[slot] = NULL


cdef inline int64_t find_end(const Draft* draft, int64_t first, int* n_nodes) noexcept nogil:
    """Return where the run of tokens with a wrong label from `first` ends, and count its nodes."""
    cdef int64_t end = first, limit = draft.end if draft.chained else first + 1
    cdef int n_wrong
    n_nodes[0] = 0
    while end < limit:
        n_wrong = list_wrong_labels(draft, end, NULL)
        if n_wrong == 0:
            break
        n_nodes[0] += 1 + n_wrong
        end += 1
    return end


cdef inline int list_wrong_labels(const Draft* draft, int64_t position,
                                  uint16_t* labels) noexcept nogil:
    """Count the labels besides gold that links lead to, and list them unless `labels` is NULL."""
    cdef int64_t later, at = first_link(draft, position)
    cdef int label, n = 0
    while at >= 0:
        label = draft.links[at].head
        at = draft.links[at].next

        # A label counts at the last link that leads to it.
        later = at
        while later >= 0 and draft.links[later].head != label:
            later = draft.links[later].next
        if later < 0 and label != draft.example.gold[position]:
            if labels != NULL:
                labels[n] = <uint16_t> label
            n += 1
    return n


cdef inline int64_t n_edge_layers(int n_tokens) noexcept nogil:
    return 1 if n_tokens == 1 else n_tokens + 1


cdef Cluster* new_cluster(Draft* draft, int64_t first, int n_tokens, int n_nodes) noexcept nogil:
    """Make a cluster, all but its Gram matrix. Returns NULL if memory fails."""
    cdef int32_t n_edges = 0
    cdef int64_t t, at
    for t in range(n_edge_layers(n_tokens)):
        n_edges += 1
        at = first_link(draft, first + t)
        while at >= 0:
            n_edges += 1
            at = draft.links[at].next

    cdef Cluster shape = Cluster(<uint32_t> (draft.example.first + first), <uint32_t> draft.index,
                                 n_tokens, n_nodes, n_edges, draft.window, True)
    cdef Cluster* cluster = <Cluster*> malloc(size_of(&shape))
    if cluster == NULL:
        draft.failed = True
        return NULL

    cluster[0] = shape
    fill_nodes(cluster, draft, first)
    fill_edges(cluster, draft, first)
    return cluster


cdef inline void fill_nodes(Cluster* cluster, const Draft* draft, int64_t first) noexcept nogil:
    cdef Parts parts = parts_of(cluster)
    cdef int32_t node = 0
    cdef int64_t t
    for t in range(cluster.n_tokens):
        parts.starts[t] = node
        parts.labels[node] = <uint16_t> draft.example.gold[first + t]
        node += 1 + list_wrong_labels(draft, first + t, parts.labels + node + 1)

    parts.starts[cluster.n_tokens] = node
    parts.labels[node] = <uint16_t> gold_at(draft, first - 1)
    parts.labels[node + 1] = <uint16_t> gold_at(draft, first + cluster.n_tokens)


cdef inline void fill_edges(Cluster* cluster, const Draft* draft, int64_t first) noexcept nogil:
    """Make an edge for each link. Each layer's gold edge has the flow that the others leave."""
    cdef Parts parts = parts_of(cluster)
    cdef int32_t source = cluster.n_nodes, sink = cluster.n_nodes + 1
    cdef int64_t t, at, capacity = draft.budget.capacity
    cdef Edge* edge = parts.edges
    cdef Edge* gold
    cdef Link link
    for t in range(n_edge_layers(cluster.n_tokens)):
        gold = edge
        gold.flow = capacity
        gold.lag = 0
        gold.tail = parts.starts[t - 1] if t > 0 else source
        gold.head = parts.starts[t] if t < cluster.n_tokens else sink
        edge += 1

        at = first_link(draft, first + t)
        while at >= 0:
            link = draft.links[at]
            edge.flow = link.flow
            edge.lag = link.lag
            edge.tail = node_of(&parts, t - 1, link.tail) if t > 0 else source
            edge.head = node_of(&parts, t, link.head) if t < cluster.n_tokens else sink
            gold.flow -= link.flow
            cluster.resting &= link.flow == (capacity if link.decoded else 0)
            edge += 1
            at = link.next


cdef inline int32_t node_of(const Parts* parts, int64_t t, int label) noexcept nogil:
    cdef int32_t node = parts.starts[t]
    while parts.labels[node] != label:
        node += 1
    return node


cdef inline void fill_gram(Cluster* cluster, const Cluster* old, const Example* example,
                           PackedTokens tokens) noexcept nogil:
    """Fill the Gram matrix, by a copy if the old cluster in its slot had the same tokens."""
    if cluster.n_tokens > GRAM_TOKENS:
        return

    if old != NULL and old.token == cluster.token and old.n_tokens == cluster.n_tokens:
        memcpy(parts_of(cluster).gram, parts_of(old).gram, gram_size(cluster) * sizeof(double))
    else:
        load(tokens, cluster.token, cluster.token + cluster.n_tokens)
        tokens.gram(example, cluster.token, cluster.n_tokens, parts_of(cluster).gram)
