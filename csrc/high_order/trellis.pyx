"""One sequence's Viterbi trellis, at any order.

The state at token t is its last min(t + 1, order) labels as a number in base K, oldest first. So
its label is state % K, and the states before it are a·K^(order − 1) + state // K for any label a,
or just state // K while the history is still short.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from .corpus cimport emit
from .high_order_table cimport OVERRUN
from .memory cimport append, release, reserve, zeroed
from .table cimport open_transitions
from .vector cimport vector_path

import numpy as np

cdef extern from "trellis_loops.h" nogil:
    void advance_labels(int k, const double* best, const double* links, int64_t link_stride,
                        const double* emission, double* out)
    void mark_contenders(int k, int64_t n_groups, const double* best, const double* highest,
                         const double* lowest, uint64_t* bits)
    void advance_states(int k, int64_t n_groups, const double* best, const uint64_t* bits,
                        const double* top, const double* middle, const double* links,
                        int64_t link_stride, const double* emission, double* out)
    double largest_sum(int k, const double* row, const double* ahead)


@cython.final
cdef class Trellis:
    """follows[from, to], if given, says which labels may be neighbours."""

    def __cinit__(self, HighOrderTable table not None, int64_t longest, follows, Stop stop):
        cdef int k = table.n_labels
        cdef const Transitions* edges = &table.first.edges
        self.table, self.stop = table, Stop() if stop is None else stop
        self.k, self.order, self.longest = k, table.order, longest
        self.n_groups = table.powers[table.order - 1]
        self.stride = self.edge_stride = self.link_stride = table.first.layout.stride
        self.layer = (table.powers[table.order] + 2 * OVERRUN) // OVERRUN * OVERRUN
        self.scores = <double*> zeroed(longest * self.stride * sizeof(double))
        self.best = <double*> zeroed(longest * self.layer * sizeof(double))
        self.row = <double*> zeroed(self.stride * sizeof(double))
        self.bits = <uint64_t*> zeroed((k + 63) // 64 * (self.n_groups + 8) * sizeof(uint64_t))
        self.edges = edges.weights
        if longest == 1:
            return
        if follows is not None or self.edges == NULL:
            open_transitions(&self.own_edges, k)
            if self.edges != NULL:
                memcpy(self.own_edges.weights, self.edges, k * self.stride * sizeof(double))
            if follows is not None:
                np.asarray(<double[:k, :self.stride]> self.own_edges.weights)[:, :k][
                    ~follows] = -np.inf
            vector_path.bound_rows(&self.own_edges)
            edges, self.edges = &self.own_edges, self.own_edges.weights
        if table.pairs is None:
            self.chain = edges if self.order == 1 else NULL
        else:
            self.pair_stride, self.link_stride = table.pairs.layout.stride, k
            self.pair_scores = <double*> zeroed((longest * self.pair_stride + OVERRUN)
                                                * sizeof(double))

    def __dealloc__(self):
        release(self.scores)
        release(self.pair_scores)
        release(self.best)
        release(self.row)
        release(self.bits)
        release(self.own_edges.weights)
        release(self.reversed_edges.weights)
        free(self.kept.data)
        free(self.heap.data)

    cdef void load(self, const Example* example, const Example* paired) noexcept nogil:
        """Score the tokens. paired has the same tokens, with their features for label pairs."""
        cdef int64_t t, a, c
        cdef double* links
        self.n_tokens = example.n_tokens
        emit(&self.table.first.layout, example, self.scores)
        if self.pair_scores == NULL or self.n_tokens == 1:
            return
        vector_path.emit(&self.table.pairs.layout, paired.starts + 1, paired.ids, paired.values,
                         self.n_tokens - 1, self.pair_scores + self.pair_stride)
        for t in range(1, self.n_tokens):
            links = self.pair_scores + t * self.pair_stride
            for a in range(self.k):
                for c in range(self.k):
                    links[a * self.k + c] += self.edges[a * self.edge_stride + c]

    cdef void add_step(self, int64_t t, int64_t state, int top_order, const double* scores,
                       double base, double* out) noexcept nogil:
        """out[c] = base + what label c scores at token t after the state, up to that order."""
        cdef const double* row = links_at(self, t) + state % self.k * self.link_stride
        cdef int c, o, k = self.k
        for c in range(k):
            out[c] = base + scores[t * self.stride + c] + (row[c] if top_order else 0)
        for o in range(2, top_order + 1):
            row = self.table.runs[o] + state % self.table.powers[o] * k
            for c in range(k):
                out[c] += row[c]

    cdef bint forward(self, const double* scores) noexcept nogil:
        """best[t, s] = the score of the best path to state s at token t. False if stopped."""
        cdef int64_t t, s
        cdef double* before
        cdef double* out
        self.cleared = False
        memcpy(self.best, scores, self.k * sizeof(double))
        for t in range(1, self.n_tokens):
            if self.stop.requested:
                return False
            before, out = self.best + (t - 1) * self.layer, self.best + t * self.layer
            if t < self.order:
                for s in range(n_states(self, t - 1)):
                    self.add_step(t, s, t, scores, before[s], out + s * self.k)
            elif self.chain != NULL:
                vector_path.advance(self.chain, before, scores + t * self.stride, out)
            elif self.order == 1:
                advance_labels(self.k, before, links_at(self, t), self.link_stride,
                               scores + t * self.stride, out)
            else:
                mark_contenders(self.k, self.n_groups, before, self.table.highest,
                                self.table.lowest, self.bits)
                advance_states(self.k, self.n_groups, before, self.bits,
                               self.table.runs[self.order],
                               self.table.runs[2] if self.order == 3 else NULL, links_at(self, t),
                               self.link_stride, scores + t * self.stride, out)
        return True

    cdef int forward_beam(self, int64_t width) except -1 nogil:
        """As forward, keeping the best states at each token and making the others −∞."""
        cdef int64_t t, j, c, state, place, first = 0, end
        for j in range(self.kept.size // sizeof(int64_t) if self.cleared else 0):
            self.best[(<int64_t*> self.kept.data)[j]] = -INFINITY
        for j in range(0 if self.cleared else self.longest * self.layer):
            self.best[j] = -INFINITY
        self.cleared, self.kept.size = True, 0
        for place in range(self.k):
            self.best[place] = self.scores[place]
            append(&self.kept, &place, sizeof(int64_t))
        for t in range(1, self.n_tokens):
            if self.stop.requested:
                return False
            self.prune(first, width)
            end = self.kept.size // sizeof(int64_t)
            for j in range(first, end):
                place = (<int64_t*> self.kept.data)[j]
                state = place - (t - 1) * self.layer
                self.add_step(t, state, min(t, self.order), self.scores, self.best[place], self.row)
                place = t * self.layer + state % self.n_groups * self.k
                for c in range(self.k):
                    if self.row[c] > self.best[place]:
                        if self.best[place] == -INFINITY:
                            append(&self.kept, &place, sizeof(int64_t))
                        self.best[place] = self.row[c]
                    place += 1
            first = end
        return True

    cdef int prune(self, int64_t first, int64_t width) except -1 nogil:
        """Of the places in kept from first on, keep so many. The earlier one wins a tie."""
        cdef int64_t* places = <int64_t*> self.kept.data + first
        cdef int64_t j, at, child, n = self.kept.size // sizeof(int64_t) - first, ties = 0
        cdef double score
        if n <= width:
            return 0
        reserve(&self.heap, width * sizeof(double))
        cdef double* heap = <double*> self.heap.data  # the best scores so far, the least on top
        for j in range(width):
            heap[j] = -INFINITY
        for j in range(n):
            score, at = self.best[places[j]], 0
            if score <= heap[0]:
                continue
            while 2 * at + 1 < width:
                child = 2 * at + 1 + (2 * at + 2 < width and heap[2 * at + 2] < heap[2 * at + 1])
                if heap[child] >= score:
                    break
                heap[at], at = heap[child], child
            heap[at] = score
        for j in range(width):
            ties += heap[j] == heap[0]
        at = 0
        for j in range(n):
            score = self.best[places[j]]
            if score > heap[0] or (score == heap[0] and ties):
                ties -= score == heap[0]
                places[at] = places[j]
                at += 1
            else:
                self.best[places[j]] = -INFINITY
        self.kept.size = (first + at) * sizeof(int64_t)
        return 0

    cdef int64_t best_end(self) noexcept nogil:
        cdef const double* last = self.best + (self.n_tokens - 1) * self.layer
        cdef int64_t s, winner = 0
        cdef double top = last[0]
        for s in range(1, n_states(self, self.n_tokens - 1)):
            if last[s] > top:
                top, winner = last[s], s
        return winner

    cdef int64_t best_before(self, int64_t t, int64_t state) noexcept nogil:
        """The state at t − 1 on the best path to this one. Ties go to the lowest label."""
        if self.chain != NULL:
            return vector_path.predecessor(self.chain, self.best + (t - 1) * self.layer, state)
        cdef int group = <int> state // self.k, label = <int> state % self.k, a
        cdef int64_t winner = group
        cdef double score, top = -INFINITY
        for a in range(self.k if t >= self.order else 0):
            score = arrival(self, t, a * self.n_groups + group, label)
            if score > top:
                top, winner = score, a * self.n_groups + group
        return winner

    cdef double trace(self, int32_t* path) noexcept nogil:
        """Fill the best path, and return its score."""
        cdef int64_t t, state = self.best_end()
        cdef double top = self.best[(self.n_tokens - 1) * self.layer + state]
        for t in range(self.n_tokens - 1, -1, -1):
            path[t] = <int> state % self.k
            if t:
                state = self.best_before(t, state)
        return top

    cdef int find_margins(self, const int32_t* labels, int64_t step, double top,
                          double* suffixes, double* margins) except -1 nogil:
        """The best path through a state joins its best prefix and its best suffix.

        suffixes is room for two layers.
        """
        cdef double* suffix = suffixes
        cdef double* later = suffixes + self.layer
        cdef const double* prefix
        cdef int64_t t, s, g, a, c, n
        cdef double rival
        if self.chain != NULL and not self.cleared:
            return find_chain_margins(self, labels, step, top, suffix, later, margins)
        for s in range(self.layer):
            suffix[s] = 0
        for c in range(self.k, self.stride):
            self.row[c] = -INFINITY
        for t in range(self.n_tokens - 1, -1, -1):
            prefix, rival = self.best + t * self.layer, -INFINITY
            for g in range(n_states(self, t) // self.k):
                for c in range(self.k):
                    if c != labels[t * step]:
                        rival = max(rival, prefix[g * self.k + c] + suffix[g * self.k + c])
            margins[t] = max(0.0, top - rival)
            suffix, later = later, suffix
            n = min(t, self.order - 1)
            for g in range(self.table.powers[n] if t else 0):
                self.add_step(t, g, n, self.scores, 0, self.row)
                rival = -INFINITY
                for c in range(self.k):
                    self.row[c] += later[g * self.k + c]
                    rival = max(rival, self.row[c])
                suffix[g] = rival
                for a in range(self.k if t >= self.order else 0):
                    s = a * self.n_groups + g
                    suffix[s] = largest_sum(self.k, top_row(self, t, s), self.row)
        return 0


cdef int find_chain_margins(Trellis self, const int32_t* labels, int64_t step, double top,
                            double* suffix, double* later, double* margins) except -1 nogil:
    """Viterbi runs backward, so a prefix and a suffix share their token's score."""
    cdef const double* scores
    cdef int64_t t, a, c
    cdef double rival
    if self.reversed_edges.weights == NULL:
        open_transitions(&self.reversed_edges, self.k)
        for a in range(self.k):
            for c in range(self.k):
                self.reversed_edges.weights[c * self.stride + a] = self.edges[a * self.stride + c]
        vector_path.bound_rows(&self.reversed_edges)
    for t in range(self.n_tokens - 1, -1, -1):
        scores, rival, suffix, later = self.scores + t * self.stride, -INFINITY, later, suffix
        if t == self.n_tokens - 1:
            memcpy(suffix, scores, self.stride * sizeof(double))
        else:
            vector_path.advance(&self.reversed_edges, later, scores, suffix)
        for c in range(self.k):
            if c != labels[t * step] and scores[c] > -INFINITY:
                rival = max(rival, self.best[t * self.layer + c] + suffix[c] - scores[c])
        margins[t] = max(0.0, top - rival)
    return 0
