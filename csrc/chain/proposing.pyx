"""Decodes a stretch of an example, and adds what is violated to its clusters, at no flow.

Nothing here reads or writes the working weights, so threads may work on different stretches while
another steps.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from .cluster cimport (Link, Parts, add_cluster, add_link, clear_draft, gold_at, make_clusters,
                       node_amounts, parts_of)
from .corpus cimport Example, add_loss, example_at
from .memory cimport release, zeroed
from .scratch cimport Lattice
from .table cimport open_transitions
from .vector cimport vector_path
from .viterbi cimport best_label, best_path

cdef enum:
    MOST_DETOURS = 3  # at a token
    DETOUR_MARGIN = 5  # how far one may fall short of the best path, in mean gaps of a token


@cython.final
cdef class Proposer:
    def __cinit__(self, Corpus corpus not None, int stride, bint chained, int n_workers,
                  Stop stop not None):
        self.corpus, self.chained, self.stop = corpus, chained, stop
        self.stride = stride
        if chained:
            open_transitions(&self.edges, corpus.n_labels)
        cdef int i
        self.lattices = Lattices(n_workers, corpus.longest + 1, stride)
        self.drafts = <Draft**> zeroed(n_workers * sizeof(Draft*))
        for i in range(n_workers):
            self.drafts[i] = <Draft*> zeroed(sizeof(Draft))
            self.drafts[i].heads = <int64_t*> zeroed((corpus.longest + 1) * sizeof(int64_t))
            self.drafts[i].chained = chained

    def __dealloc__(self):
        cdef int i
        for i in range(self.lattices.count if self.drafts != NULL else 0):
            if self.drafts[i] != NULL:
                release(self.drafts[i].heads)
                free(self.drafts[i].links)
                release(self.drafts[i])
        release(self.drafts)
        release(self.edges.weights)

    cdef int check_memory(self) except -1:
        cdef int i
        for i in range(self.lattices.count):
            if self.drafts[i].failed:
                raise MemoryError()
        return 0

    cdef void set_transitions(self, const double* weights) noexcept nogil:
        """From weights[from * (n_labels + 1) + to]."""
        cdef int64_t j, n = self.corpus.n_labels
        if self.chained:
            for j in range(n):
                memcpy(self.edges.weights + j * self.stride, weights + j * (n + 1),
                       n * sizeof(double))
            vector_path.bound_rows(&self.edges)

    cdef double propose(self, const Stretch* stretch, const Budget* budget, Cluster** clusters,
                        double* scores, Packed packed, int worker) noexcept nogil:
        """Returns the gap that the stretch has.

        clusters: the example's, by first position. scores: from Packed.score; they are changed.
        """
        cdef Example example = example_at(self.corpus, stretch.example), part = example
        cdef Lattice borrowed = self.lattices.of_worker[worker]
        cdef Lattice* lattice = &borrowed
        cdef Draft* draft = self.drafts[worker]
        cdef int64_t t, first = stretch.first, stride = self.stride
        lattice.scores, draft.window = scores, self.window
        draft.example, draft.index = &example, stretch.example
        draft.first, draft.end = first, stretch.end
        draft.capacity, draft.unit = budget.capacity, budget.unit
        clear_draft(draft)
        for t in range(first, stretch.end):
            if clusters[t] != NULL:
                add_unique(packed, clusters[t], lattice.scores + (t - first) * stride, lattice.best)
                add_cluster(draft, clusters[t])
        part.n_tokens, part.gold = stretch.end - first, example.gold + first
        if example.unknown != NULL:
            part.unknown += first
        add_loss(&packed.w0.layout, &part, lattice.scores)
        if not decode(self, draft, lattice):
            return 0
        cdef double gap = -budget.unit * weighted_violation(self, draft, lattice.scores)
        gap += budget.alpha * add_path(self, draft, lattice)
        if self.edges.peaks != NULL:  # many labels
            add_detours(self, draft, lattice, DETOUR_MARGIN * gap / (budget.alpha * part.n_tokens))
        make_clusters(draft, clusters, packed)
        return gap


cdef inline void add_unique(Packed packed, const Cluster* cluster, double* scores,
                            double* amounts) noexcept nogil:
    cdef Parts parts = parts_of(cluster)
    cdef int64_t t, node
    node_amounts(cluster, 0, amounts)
    packed.load(cluster.token, cluster.token + cluster.n_tokens)
    for t in range(cluster.n_tokens):
        for node in range(parts.starts[t], parts.starts[t + 1]):
            scores[t * packed.stride + parts.labels[node]] += (
                amounts[node] * packed.tokens[cluster.token + t].unique)


cdef bint decode(Proposer self, const Draft* draft, Lattice* lattice) noexcept nogil:
    """Fill the path, between the gold labels on either side. False if stopped.

    The transitions from and to those labels join the scores of the first and last tokens.
    """
    cdef int64_t k, n = draft.end - draft.first, n_labels = self.corpus.n_labels
    cdef int64_t before = gold_at(draft, draft.first - 1), after = gold_at(draft, draft.end)
    for k in range(n_labels if before < n_labels else 0):
        lattice.scores[k] += self.edges.weights[before * self.stride + k]
    for k in range(n_labels if after < n_labels else 0):
        lattice.scores[(n - 1) * self.stride + k] += self.edges.weights[k * self.stride + after]
    return best_path(&self.edges, n_labels, self.stride, lattice.scores, n, lattice.best,
                     lattice.path, &self.stop.requested)


cdef inline double violation(Proposer self, const Draft* draft, const double* scores,
                             int64_t position, int tail, int head) noexcept nogil:
    """How much a link and the token that it leads to score above gold."""
    cdef int64_t stride = self.stride
    cdef const double* weights = self.edges.weights
    if position == draft.end:
        return 0
    cdef int gold = draft.example.gold[position]
    cdef double total = 0
    if head != gold:
        scores += (position - draft.first) * stride
        total = scores[head] - scores[gold]
    if self.chained and position > draft.first:
        total += (weights[tail * stride + head]
                  - weights[draft.example.gold[position - 1] * stride + gold])
    return total


cdef double weighted_violation(Proposer self, const Draft* draft,
                               const double* scores) noexcept nogil:
    cdef int64_t position, at
    cdef double total = 0
    cdef Link link
    for position in range(draft.first, draft.end + 1 if draft.n_links else 0):
        at = draft.heads[position - draft.first]
        while at >= 0:
            link = draft.links[at]
            total += link.flow * violation(self, draft, scores, position, link.tail, link.head)
            at = link.next
    return total


cdef double add_path(Proposer self, Draft* draft, const Lattice* lattice) noexcept nogil:
    """List the path's links, and return its violation."""
    cdef int64_t position
    cdef int tail = gold_at(draft, draft.first - 1), head
    cdef bint strayed = False, strays
    cdef double total = 0
    for position in range(draft.first, draft.end + 1):
        if position < draft.end:
            head = lattice.path[position - draft.first]
            strays = head != draft.example.gold[position]
        else:
            head, strays = gold_at(draft, position), False
        if strays or strayed:
            add_link(draft, position, Link(0, 0, tail, head, True, -1))
            total += violation(self, draft, lattice.scores, position, tail, head)
        if self.chained:
            tail, strayed = head, strays
    return max(total, 0.0)


cdef void add_detours(Proposer self, Draft* draft, Lattice* lattice, double margin) noexcept nogil:
    """List the next best ways into each token of the path, and into its end.

    With many labels a token's flow ends up spread over dozens, and the best path alone would find
    one in each sweep. The forward scores are used up, from the last token back.
    """
    cdef int64_t t, n = draft.end - draft.first
    cdef int i, label, head
    cdef double* best
    cdef const double* onward
    cdef double least
    for t in range(n - 1, -1, -1):
        best, label = lattice.best + t * self.stride, lattice.path[t]
        head = lattice.path[t + 1] if t + 1 < n else gold_at(draft, draft.end)
        onward = self.edges.columns + head * self.stride if t + 1 < n else NULL
        least = best[label] + (onward[label] if onward else 0) - margin
        for i in range(MOST_DETOURS):
            best[label] = -INFINITY
            label = (vector_path.predecessor(&self.edges, best, head) if onward
                     else best_label(best, self.corpus.n_labels))
            if not best[label] + (onward[label] if onward else 0) > least:
                break
            add_detour(self, draft, lattice, t, label, head)


cdef inline void add_detour(Proposer self, Draft* draft, const Lattice* lattice, int64_t t,
                            int tail, int head) noexcept nogil:
    """Trace back from the label tail at token t, until the best path is met."""
    cdef int64_t position = draft.first + t
    while True:
        if tail != gold_at(draft, position) or head != gold_at(draft, position + 1):
            add_link(draft, position + 1, Link(0, 0, tail, head, False, -1))
        if t < 0 or tail == lattice.path[t]:
            return
        t, position, head = t - 1, position - 1, tail
        tail = gold_at(draft, position) if t < 0 else vector_path.predecessor(
            &self.edges, lattice.best + t * self.stride, head)
