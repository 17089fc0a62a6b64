"""Decoding with restrictions, the k best paths, and each token's margin."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memmove

from .corpus cimport Corpus, Example, emit, example_at
from .memory cimport release, zeroed
from .scratch cimport Lattice, Lattices
from .stop cimport Stop
from .table cimport Table, open_transitions
from .vector cimport Transitions, vector_path
from .viterbi cimport forward

import numpy as np


# A path that follows an earlier one back from the end, leaves it at one token, and from there
# takes the best way to the start. Every path arises once (Lawler's partition of the rest).
cdef struct Detour:
    double score
    int64_t position
    int32_t label, parent


@cython.final
cdef class Search:
    """Token t may have label k if masks[sets[t], k]. starts, follows and ends limit the paths."""

    cdef Table table
    cdef Corpus corpus
    cdef Stop stop
    cdef Transitions edges, reversed_edges
    cdef Lattices lattices
    cdef const int32_t[::1] sets
    cdef const unsigned char[:, ::1] masks
    cdef const unsigned char[::1] starts, ends
    cdef Detour* queue
    cdef int n_queued

    def __cinit__(self, Table table not None, Corpus corpus not None, sets, masks, starts, follows,
                  ends, Stop stop=None):
        corpus.check_fits(table, False)
        cdef int k = corpus.n_labels
        if sets.shape != (corpus.starts.shape[0] - 1,) or masks.shape[1] != k or not (
                0 <= sets.min(initial=0) <= sets.max(initial=0) < len(masks)):
            raise ValueError("each token needs a set of labels")
        if starts.shape != (k,) or ends.shape != (k,) or (
                follows is not None and follows.shape != (k, k)):
            raise ValueError("the limits on paths must cover every label")
        self.table, self.corpus, self.stop = table, corpus, Stop() if stop is None else stop
        self.sets, self.masks = sets, masks.view(np.uint8)
        self.starts, self.ends = starts.view(np.uint8), ends.view(np.uint8)
        self.lattices = Lattices(2, corpus.longest, table.layout.stride)
        if corpus.longest == 1:
            return
        open_transitions(&self.edges, k)
        open_transitions(&self.reversed_edges, k)
        weights = np.asarray(<double[:k, :self.edges.stride]> self.edges.weights)[:, :k]
        if table.edges.weights != NULL:
            memcpy(self.edges.weights, table.edges.weights,
                   <size_t> k * self.edges.stride * sizeof(double))
        if follows is not None:
            weights[~follows] = -np.inf
        np.asarray(<double[:k, :self.edges.stride]> self.reversed_edges.weights)[:, :k] = weights.T
        vector_path.bound_rows(&self.edges)
        vector_path.bound_rows(&self.reversed_edges)

    def __dealloc__(self):
        release(self.edges.weights)
        release(self.reversed_edges.weights)
        release(self.queue)

    def run(self, int n_best, bint with_margins):
        """(labels[token, rank], scores[example, rank], margins[token] or None).

        Where paths run out, the label is −1 and the score −∞.
        """
        if n_best < 1:
            raise ValueError("at least one path is needed")
        n_tokens = self.sets.shape[0]
        arrays = (np.full((n_tokens, n_best), -1, np.int32),
                  np.full((self.corpus.n_examples, n_best), -np.inf),
                  np.zeros(n_tokens) if with_margins else None)
        cdef int32_t[:, ::1] labels = arrays[0]
        cdef double[:, ::1] scores = arrays[1]
        cdef double[::1] margins = arrays[2]
        cdef int64_t i, first, length
        release(self.queue)
        self.queue = NULL
        self.queue = <Detour*> zeroed((n_best + 1) * sizeof(Detour))
        with nogil:
            for i in range(self.corpus.n_examples):
                first = self.corpus.bounds[i]
                length = self.corpus.bounds[i + 1] - first
                if self.stop.requested or not self.fill_lattice(i):
                    break
                self.rank_paths(length, n_best, &labels[first, 0], &scores[i, 0])
                if with_margins and scores[i, 0] > -INFINITY:
                    self.find_margins(length, &labels[first, 0], n_best, scores[i, 0],
                                      &margins[first])
        return arrays

    cdef bint fill_lattice(self, int64_t i) noexcept nogil:
        cdef Example example = example_at(self.corpus, i)
        cdef Lattice* lattice = self.lattices.of_worker
        cdef int64_t t, stride = self.table.layout.stride
        cdef int k
        emit(&self.table.layout, &example, lattice.scores)
        for t in range(example.n_tokens):
            for k in range(self.corpus.n_labels):
                if (not self.masks[self.sets[self.corpus.bounds[i] + t], k]
                        or (t == 0 and not self.starts[k])
                        or (t == example.n_tokens - 1 and not self.ends[k])):
                    lattice.scores[t * stride + k] = -INFINITY
        if example.n_tokens == 1:
            memcpy(lattice.best, lattice.scores, stride * sizeof(double))
            return True
        return forward(&self.edges, lattice.scores, example.n_tokens, lattice.best,
                       &self.stop.requested)

    cdef void offer(self, Detour detour, int room) noexcept nogil:
        """Keep the best detours, best first; the earlier one wins a tie."""
        cdef int at = self.n_queued
        while at > 0 and self.queue[at - 1].score < detour.score:
            at -= 1
        if at < room and detour.score > -INFINITY:
            self.n_queued = min(self.n_queued + 1, room)
            memmove(self.queue + at + 1, self.queue + at, (self.n_queued - 1 - at) * sizeof(Detour))
            self.queue[at] = detour

    cdef void rank_paths(self, int64_t length, int n_best, int32_t* labels,
                         double* scores) noexcept nogil:
        cdef const double* best = self.lattices.of_worker.best
        cdef int64_t t, stride = self.table.layout.stride
        cdef int rank, k, label, following
        cdef double taken, other
        cdef Detour path
        self.n_queued = 0
        for k in range(self.corpus.n_labels):
            self.offer(Detour(best[(length - 1) * stride + k], length - 1, k, 0), n_best)
        for rank in range(n_best):
            if rank == self.n_queued:
                return
            path = self.queue[rank]
            scores[rank] = path.score
            for t in range(path.position + 1, length):
                labels[t * n_best + rank] = labels[t * n_best + path.parent]
            labels[path.position * n_best + rank] = following = path.label
            for t in range(path.position - 1, -1, -1):
                label = vector_path.predecessor(&self.edges, best + t * stride, following)
                taken = best[t * stride + label] + self.edges.weights[label * stride + following]
                for k in range(self.corpus.n_labels if rank + 1 < n_best else 0):
                    other = best[t * stride + k] + self.edges.weights[k * stride + following]
                    if k != label:
                        self.offer(Detour(path.score - (taken - other), t, k, rank), n_best)
                labels[t * n_best + rank] = following = label

    cdef void find_margins(self, int64_t length, const int32_t* labels, int step, double top,
                           double* margins) noexcept nogil:
        """The best path through (t, k) joins the best prefix and suffix, which share one score."""
        cdef const double* scores = self.lattices.of_worker[0].scores
        cdef const double* prefix = self.lattices.of_worker[0].best
        cdef double* suffix = self.lattices.of_worker[1].best
        cdef int64_t t, at, stride = self.table.layout.stride
        cdef int k
        cdef double rival
        memcpy(suffix + (length - 1) * stride, scores + (length - 1) * stride,
               stride * sizeof(double))
        for t in range(length - 1, -1, -1):
            if t < length - 1:
                vector_path.advance(&self.reversed_edges, suffix + (t + 1) * stride,
                                    scores + t * stride, suffix + t * stride)
            rival = -INFINITY
            for k in range(self.corpus.n_labels):
                at = t * stride + k
                if k != labels[t * step] and scores[at] > -INFINITY:
                    rival = max(rival, prefix[at] + suffix[at] - scores[at])
            margins[t] = max(0.0, top - rival)
