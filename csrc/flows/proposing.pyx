"""Decodes a stretch of an example, and adds what is violated to its clusters, at no flow.

Nothing here reads or writes the working weights, so threads may work on different stretches while
another steps.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from .cluster cimport Cluster, Parts, node_amounts, parts_of
from .corpus cimport Example, add_loss, example_at
from .drafting cimport Link, add_cluster, add_link, clear_draft, first_link, gold_at, make_clusters
from .flows cimport Slots
from .memory cimport release, zeroed
from .packed_tokens cimport load, token_at
from .schedule cimport length_of, slots_of_stretch
from .scratch cimport Lattice
from .table cimport open_transitions
from .vector cimport vector_path
from .viterbi cimport best_label, best_path

cdef enum:
    MOST_DETOURS = 3  # at a token
    DETOUR_MARGIN = 5  # how far one may fall short of the best path, in mean gaps of a token


@cython.final
cdef class Proposer:
    def __cinit__(self, Flows flows not None, Table w0 not None, int n_workers, Stop stop not None):
        flows.corpus.check_fits(w0, True)
        self.flows = flows
        self.w0 = w0
        self.stop = stop
        self.n_labels = w0.layout.n_labels
        self.stride = w0.layout.stride
        if flows.chained:
            open_transitions(&self.edges, self.n_labels)

        cdef int64_t n_positions = flows.corpus.longest + 1
        self.lattices = Lattices(n_workers, n_positions, self.stride)
        self.drafts = <Draft**> zeroed(n_workers * sizeof(Draft*))
        cdef int worker
        for worker in range(n_workers):
            self.drafts[worker] = <Draft*> zeroed(sizeof(Draft))
            self.n_drafts += 1
            self.drafts[worker].first_links = <int64_t*> zeroed(n_positions * sizeof(int64_t))
            self.drafts[worker].chained = flows.chained

    def __dealloc__(self):
        cdef int worker
        for worker in range(self.n_drafts):
            release(self.drafts[worker].first_links)
            free(self.drafts[worker].links)
            release(self.drafts[worker])
        release(self.drafts)
        release(self.edges.weights)

    cdef int check_memory(self) except -1:
        """Raise the MemoryError that a worker could not."""
        cdef int worker
        for worker in range(self.n_drafts):
            if self.drafts[worker].failed:
                raise MemoryError()
        return 0

    cdef void set_transitions(self, const double* weights) noexcept nogil:
        """Copy the transitions from weights[from * (n_labels + 1) + to]."""
        if not self.flows.chained:
            return

        cdef int64_t j
        for j in range(self.n_labels):
            memcpy(self.edges.weights + j * self.stride, weights + j * (self.n_labels + 1),
                   self.n_labels * sizeof(double))
        vector_path.bound_rows(&self.edges)

    cdef double propose(self, const Stretch* stretch, double* scores, PackedTokens tokens,
                        int worker) noexcept nogil:
        """Renew a stretch's clusters, and return its gap. Its packed `scores` are used up.

        The gap is budget × the best path's violation, less Σ α × violation over the flow.
        """
        cdef Example example = example_at(self.flows.corpus, stretch.example)
        cdef Lattice lattice = self.lattices.of_worker[worker]
        lattice.scores = scores

        cdef Draft* draft = self.drafts[worker]
        draft.example = &example
        draft.index = stretch.example
        draft.first = stretch.first - example.first
        draft.end = stretch.end - example.first
        draft.budget = self.flows.budgets[stretch.example]
        draft.window = self.flows.window
        clear_draft(draft)

        cdef Slots slots = slots_of_stretch(self.flows, stretch)
        cdef const Cluster* cluster
        cdef int64_t slot
        for slot in range(slots.first, slots.end):
            cluster = self.flows.clusters[slot]
            if cluster != NULL:
                add_unique(self, cluster, draft.budget.unit, tokens,
                           scores + (cluster.token - stretch.first) * self.stride, lattice.best)
                add_cluster(draft, cluster)
        if not decode(self, draft, &lattice):
            return 0

        cdef double gap = -draft.budget.unit * weighted_violation(self, draft, scores)
        gap += draft.budget.alpha * add_path(self, draft, &lattice)

        cdef double margin
        if self.edges.peaks != NULL:  # which means many labels
            margin = DETOUR_MARGIN * gap / (draft.budget.alpha * length_of(stretch))
            add_detours(self, draft, &lattice, margin)
        make_clusters(draft, self.flows, tokens)
        return gap


cdef inline void add_unique(Proposer self, const Cluster* cluster, double unit, PackedTokens tokens,
                            double* scores, double* amounts) noexcept nogil:
    """Add the unique features' part of the scores of a cluster's tokens. `amounts` is scratch."""
    node_amounts(cluster, unit, 0, amounts)
    load(tokens, cluster.token, cluster.token + cluster.n_tokens)

    cdef Parts parts = parts_of(cluster)
    cdef int64_t t, node
    cdef double unique
    for t in range(cluster.n_tokens):
        unique = token_at(tokens, cluster.token + t).unique
        for node in range(parts.starts[t], parts.starts[t + 1]):
            scores[t * self.stride + parts.labels[node]] += amounts[node] * unique


cdef bint decode(Proposer self, const Draft* draft, Lattice* lattice) noexcept nogil:
    """Find the most violated path between the gold labels on either side. False if stopped.

    The loss joins the scores, as do the transitions from and to those two labels.
    """
    cdef Example stretch = draft.example[0]
    stretch.n_tokens = draft.end - draft.first
    stretch.gold += draft.first
    if stretch.unknown != NULL:
        stretch.unknown += draft.first
    add_loss(&self.w0.layout, &stretch, lattice.scores)

    cdef int64_t label, before = gold_at(draft, draft.first - 1)
    if before < self.n_labels:
        for label in range(self.n_labels):
            lattice.scores[label] += self.edges.weights[before * self.stride + label]

    cdef int64_t after = gold_at(draft, draft.end)
    cdef double* last_scores = lattice.scores + (stretch.n_tokens - 1) * self.stride
    if after < self.n_labels:
        for label in range(self.n_labels):
            last_scores[label] += self.edges.weights[label * self.stride + after]

    return best_path(&self.edges, self.n_labels, self.stride, lattice.scores, stretch.n_tokens,
                     lattice.best, lattice.path, &self.stop.requested)


cdef inline double violation(Proposer self, const Draft* draft, const double* scores,
                             int64_t position, int tail, int head) noexcept nogil:
    """Return how much a link and the token that it leads to score above gold."""
    if position == draft.end:
        return 0

    cdef int gold = draft.example.gold[position]
    cdef double total = 0
    if head != gold:
        scores += (position - draft.first) * self.stride
        total = scores[head] - scores[gold]

    cdef const double* weights = self.edges.weights
    cdef int gold_before
    if draft.chained and position > draft.first:
        gold_before = draft.example.gold[position - 1]
        total += weights[tail * self.stride + head] - weights[gold_before * self.stride + gold]
    return total


cdef double weighted_violation(Proposer self, const Draft* draft,
                               const double* scores) noexcept nogil:
    """Return Σ flow × violation over the links."""
    if draft.n_links == 0:
        return 0

    cdef int64_t position, at
    cdef double total = 0
    cdef Link link
    for position in range(draft.first, draft.end + 1):
        at = first_link(draft, position)
        while at >= 0:
            link = draft.links[at]
            total += link.flow * violation(self, draft, scores, position, link.tail, link.head)
            at = link.next
    return total


cdef double add_path(Proposer self, Draft* draft, const Lattice* lattice) noexcept nogil:
    """List the links of the decoded path, and return its violation."""
    cdef int head, tail = gold_at(draft, draft.first - 1)
    cdef bint is_wrong, was_wrong = False
    cdef double total = 0
    cdef int64_t position
    for position in range(draft.first, draft.end + 1):
        if position < draft.end:
            head = lattice.path[position - draft.first]
            is_wrong = head != draft.example.gold[position]
        else:
            head = gold_at(draft, position)
            is_wrong = False

        if is_wrong or was_wrong:
            add_link(draft, position, Link(0, 0, tail, head, True, -1))
            total += violation(self, draft, lattice.scores, position, tail, head)
        if draft.chained:
            tail = head
            was_wrong = is_wrong
    return max(total, 0.0)


cdef void add_detours(Proposer self, Draft* draft, Lattice* lattice, double margin) noexcept nogil:
    """List the next best ways into each token of the path, and into its end.

    With many labels a token's flow ends up spread over dozens, and the best path alone would find
    one in each sweep. The forward scores are used up, from the last token back.
    """
    cdef int64_t t, last = draft.end - draft.first - 1
    cdef const double* onward  # the transitions into the head; after the last token, in the scores
    cdef double* best
    cdef double least
    cdef int label, head, _
    for t in range(last, -1, -1):
        if t == last:
            head = gold_at(draft, draft.end)
            onward = NULL
        else:
            head = lattice.path[t + 1]
            onward = self.edges.columns + head * self.stride

        best = lattice.best + t * self.stride
        label = lattice.path[t]
        least = score_via(best, onward, label) - margin
        for _ in range(MOST_DETOURS):
            best[label] = -INFINITY
            if t == last:
                label = best_label(best, self.n_labels)
            else:
                label = vector_path.predecessor(&self.edges, best, head)
            if not score_via(best, onward, label) > least:
                break
            add_detour(self, draft, lattice, t, label, head)


cdef inline double score_via(const double* best, const double* onward, int label) noexcept nogil:
    return best[label] if onward == NULL else best[label] + onward[label]


cdef inline void add_detour(Proposer self, Draft* draft, const Lattice* lattice, int64_t t,
                            int tail, int head) noexcept nogil:
    """Trace back from the label `tail` at token t of the stretch, until the best path is met."""
    cdef int64_t position = draft.first + t
    while True:
        if tail != gold_at(draft, position) or head != gold_at(draft, position + 1):
            add_link(draft, position + 1, Link(0, 0, tail, head, False, -1))
        if t < 0 or tail == lattice.path[t]:
            return

        t -= 1
        position -= 1
        head = tail
        if t < 0:
            tail = gold_at(draft, position)
        else:
            tail = vector_path.predecessor(&self.edges, lattice.best + t * self.stride, head)
