"""One sequence's Viterbi trellis, at any order.

The state at token t is its last min(t + 1, order) labels as a number in base K, oldest first. So
its label is state % K, and the states before it are a·K^(order − 1) + state // K for any label a,
or just state // K while the history is still short.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from .corpus cimport emit
from .high_order_table cimport OVERRUN
from .memory cimport release, zeroed
from .table cimport open_limited_transitions
from .vector cimport vector_path

cdef extern from "trellis_loops.h" nogil:
    void advance_labels(int k, const double* best, const double* links, int64_t link_stride,
                        const double* emission, double* out)
    void mark_contenders(int k, int64_t n_groups, const double* best, const double* highest,
                         const double* lowest, uint64_t* bits)
    void advance_states(int k, int64_t n_groups, const double* best, const uint64_t* bits,
                        const double* top, const double* middle, const double* links,
                        int64_t link_stride, const double* emission, double* out)


@cython.final
cdef class Trellis:
    """`follows[from, to]`, if given, says which labels may be neighbours."""

    def __cinit__(self, HighOrderTable table not None, int64_t longest, follows, Stop stop):
        self.table = table
        self.stop = Stop() if stop is None else stop
        self.n_labels = table.n_labels
        self.order = table.order
        self.n_groups = table.powers[table.order - 1]
        self.longest = longest
        self.stride = table.first.layout.stride
        self.link_stride = self.stride
        self.layer = (table.powers[table.order] + 2 * OVERRUN) // OVERRUN * OVERRUN

        self.scores = <double*> zeroed(longest * self.stride * sizeof(double))
        self.best = <double*> zeroed(longest * self.layer * sizeof(double))
        cdef int64_t n_words = (self.n_labels + 63) // 64 * (self.n_groups + OVERRUN)
        self.contenders = <uint64_t*> zeroed(n_words * sizeof(uint64_t))
        self.edges = table.first.edges.weights
        if longest == 1:
            return

        cdef const Transitions* edges = &table.first.edges
        if follows is not None or self.edges == NULL:
            open_limited_transitions(&self.own_edges, table.first, follows)
            edges = &self.own_edges
            self.edges = edges.weights

        if table.pairs is not None:
            self.pair_stride = table.pairs.layout.stride
            self.link_stride = self.n_labels
            self.pair_scores = <double*> zeroed(
                (longest * self.pair_stride + OVERRUN) * sizeof(double))
        elif self.order == 1:
            self.chain = edges

    def __dealloc__(self):
        release(self.scores)
        release(self.pair_scores)
        release(self.best)
        release(self.contenders)
        release(self.own_edges.weights)

    cdef void load(self, const Example* example, const Example* paired) noexcept nogil:
        """Score the tokens. `paired` has the same tokens, with their features for label pairs."""
        self.n_tokens = example.n_tokens
        emit(&self.table.first.layout, example, self.scores)
        if self.pair_scores == NULL or self.n_tokens == 1:
            return

        vector_path.emit(&self.table.pairs.layout, paired.starts + 1, paired.ids, paired.values,
                         self.n_tokens - 1, self.pair_scores + self.pair_stride)
        cdef int64_t t, before, label
        cdef double* links
        for t in range(1, self.n_tokens):
            links = self.pair_scores + t * self.pair_stride
            for before in range(self.n_labels):
                for label in range(self.n_labels):
                    links[label] += self.edges[before * self.stride + label]
                links += self.n_labels

    cdef void score_step(self, int64_t t, int64_t state, int top_order, const double* scores,
                         double base, double* out) noexcept nogil:
        """Fill `out` with base + what each label scores at t after the state, up to that order."""
        cdef int label, order, k = self.n_labels
        cdef const double* row = links_at(self, t) + state % k * self.link_stride
        for label in range(k):
            out[label] = base + scores[t * self.stride + label] + (row[label] if top_order else 0)

        for order in range(2, top_order + 1):
            row = self.table.runs[order] + state % self.table.powers[order] * k
            for label in range(k):
                out[label] += row[label]

    cdef bint forward(self, const double* scores) noexcept nogil:
        """Set best[t, s] to the score of the best path to state s at token t. False if stopped."""
        self.is_pruned = False
        memcpy(self.best, scores, self.n_labels * sizeof(double))
        cdef int64_t t
        for t in range(1, self.n_tokens):
            if self.stop.requested:
                return False
            advance(self, t, scores)
        return True

    cdef int64_t best_end(self) noexcept nogil:
        """Return the best state at the last token. Ties go to the lowest."""
        cdef const double* last = self.best + (self.n_tokens - 1) * self.layer
        cdef int64_t state, winner = 0
        cdef double top = last[0]
        for state in range(1, n_states(self, self.n_tokens - 1)):
            if last[state] > top:
                top = last[state]
                winner = state
        return winner

    cdef int64_t best_before(self, int64_t t, int64_t state) noexcept nogil:
        """Return the state at t − 1 on the best path to this one. Ties go to the lowest label."""
        if self.chain != NULL:
            return vector_path.predecessor(self.chain, self.best + (t - 1) * self.layer, state)

        cdef int group = <int> state // self.n_labels
        if t < self.order:
            return group

        cdef int oldest, label = <int> state % self.n_labels
        cdef int64_t winner = group
        cdef double score, top = -INFINITY
        for oldest in range(self.n_labels):
            score = arrival(self, t, oldest * self.n_groups + group, label)
            if score > top:
                top = score
                winner = oldest * self.n_groups + group
        return winner

    cdef void trace(self, int32_t* path) noexcept nogil:
        """Fill in the labels of the best path."""
        cdef int64_t t, state = self.best_end()
        for t in range(self.n_tokens - 1, 0, -1):
            path[t] = <int> state % self.n_labels
            state = self.best_before(t, state)
        path[0] = <int> state % self.n_labels


cdef inline void advance(Trellis self, int64_t t, const double* scores) noexcept nogil:
    """Fill the layer of token t from the one before it."""
    cdef const double* before = self.best + (t - 1) * self.layer
    cdef const double* emission = scores + t * self.stride
    cdef double* out = self.best + t * self.layer
    cdef int64_t state
    if t < self.order:
        for state in range(n_states(self, t - 1)):
            self.score_step(t, state, t, scores, before[state], out + state * self.n_labels)
    elif self.chain != NULL:
        vector_path.advance(self.chain, before, emission, out)
    elif self.order == 1:
        advance_labels(self.n_labels, before, links_at(self, t), self.link_stride, emission, out)
    else:
        mark_contenders(self.n_labels, self.n_groups, before, self.table.highest,
                        self.table.lowest, self.contenders)
        advance_states(self.n_labels, self.n_groups, before, self.contenders,
                       self.table.runs[self.order], self.table.runs[2] if self.order == 3 else NULL,
                       links_at(self, t), self.link_stride, emission, out)
