"""Tagging with restrictions or a beam, at any order: the best path, the runners-up and margins."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove

from .corpus cimport Corpus, Example, example_at
from .high_order_table cimport HighOrderTable, as_higher
from .stop cimport Stop
from .trellis cimport Trellis, arrival, n_states

import numpy as np


# The path that shares the tokens after a position with an earlier one, has another state there,
# and is otherwise the best.
cdef struct Branch:
    double score
    int64_t position
    int32_t state, parent


@cython.final
cdef class TrellisSearch:
    """Token t may have label k if masks[sets[t], k]. starts, follows and ends limit the paths.

    Without sets, every token has the first mask. A beam keeps so many states at each token; 0 keeps
    them all.
    """

    cdef HighOrderTable table
    cdef Corpus corpus
    cdef Stop stop
    cdef object follows
    cdef int64_t beam
    cdef const int32_t[::1] sets
    cdef const double[:, ::1] bars, edge_bars  # 0 or −∞: by set, and for the start and the end

    def __cinit__(self, table, Corpus corpus not None, sets, masks, starts, follows, ends,
                  Stop stop=None, beam=0):
        self.table, self.corpus, self.stop = as_higher(table), corpus, stop
        corpus.check_fits(self.table.first, False)
        k = corpus.n_labels
        if sets is None:
            sets = np.zeros(corpus.starts.shape[0] - 1, np.int32)
        if len(sets) != corpus.starts.shape[0] - 1 or ((sets < 0) | (sets >= len(masks))).any():
            raise ValueError("each token needs a set of labels")
        if (masks.shape[1:], starts.shape, ends.shape) != ((k,),) * 3 or beam < 0 or (
                follows is not None and follows.shape != (k, k)):
            raise ValueError("the limits must cover every label, and a beam cannot be negative")
        self.sets, self.follows = sets, follows
        self.beam = beam if beam < self.table.powers[self.table.order] else 0
        self.bars = np.where(masks, 0, -np.inf)
        self.edge_bars = np.where([starts, ends], 0, -np.inf)

    def run(self, int n_best, bint with_margins, int64_t first=0, end=None):
        """(labels[token, rank], scores[example, rank], margins[token] or None), for the examples
        from first to end. Where paths run out, the label is −1 and the score −∞."""
        cdef int64_t i, at, last = self.corpus.n_examples if end is None else end
        if n_best < 1 or not 0 <= first <= last <= self.corpus.n_examples:
            raise ValueError("at least one path is needed, of examples that exist")
        lengths = np.diff(self.corpus.bounds[first:last + 1])
        cdef Trellis trellis = Trellis(self.table, lengths.max(initial=1), self.follows, self.stop)
        arrays = (np.full((lengths.sum(), n_best), -1, np.int32),
                  np.full((len(lengths), n_best), -np.inf),
                  np.zeros(lengths.sum()) if with_margins else None)
        cdef int32_t[:, ::1] labels = arrays[0]
        cdef double[:, ::1] scores = arrays[1]
        cdef double[::1] margins = arrays[2], suffixes = np.zeros(2 * trellis.layer)
        cdef char[::1] queue = np.zeros((n_best + 1) * sizeof(Branch), np.byte)
        with nogil:
            for i in range(first, last):
                at = self.corpus.bounds[i] - self.corpus.bounds[first]
                if trellis.stop.requested or not self.fill(trellis, i):
                    break
                rank_paths(trellis, n_best, <Branch*> &queue[0], &labels[at, 0],
                           &scores[i - first, 0])
                if with_margins and scores[i - first, 0] > -INFINITY:
                    trellis.find_margins(&labels[at, 0], n_best, scores[i - first, 0],
                                         &suffixes[0], &margins[at])
        return arrays

    cdef int fill(self, Trellis trellis, int64_t i) except -1 nogil:
        """False if stopped. Where the limits end every path in the beam, all states are kept."""
        cdef Example example = example_at(self.corpus, i)
        cdef int64_t t, c, last = example.n_tokens - 1
        cdef const double* bars
        trellis.load(&example, &example)
        for t in range(example.n_tokens):
            bars = &self.bars[self.sets[self.corpus.bounds[i] + t], 0]
            for c in range(trellis.k):
                trellis.scores[t * trellis.stride + c] += bars[c]
        for c in range(trellis.k):
            trellis.scores[c] += self.edge_bars[0, c]
            trellis.scores[last * trellis.stride + c] += self.edge_bars[1, c]
        if self.beam and trellis.forward_beam(self.beam) and (
                trellis.best[last * trellis.layer + trellis.best_end()] > -INFINITY):
            return True
        return trellis.forward(trellis.scores)


cdef inline int enqueue(Branch* queue, int n, int room, Branch branch) noexcept nogil:
    """Insert in falling order of score, after any ties. Returns the queue's new length."""
    if branch.score == -INFINITY or (n == room and branch.score <= queue[n - 1].score):
        return n
    cdef int at = n
    while at and queue[at - 1].score < branch.score:
        at -= 1
    memmove(queue + at + 1, queue + at, (n - at) * sizeof(Branch))
    queue[at] = branch
    return min(n + 1, room)


cdef void rank_paths(Trellis trellis, int n_best, Branch* queue, int32_t* labels,
                     double* scores) noexcept nogil:
    """Lawler's method: each path that is taken from the queue adds its own branches."""
    cdef int64_t t, a, state, other, last = trellis.n_tokens - 1
    cdef int rank = 0, n = 0, label
    cdef double taken
    cdef Branch path
    for state in range(n_states(trellis, last)):
        n = enqueue(queue, n, n_best,
                    Branch(trellis.best[last * trellis.layer + state], last, state, 0))
    while rank < n:
        path = queue[rank]
        scores[rank], state = path.score, path.state
        for t in range(path.position + 1, last + 1):
            labels[t * n_best + rank] = labels[t * n_best + path.parent]
        for t in range(path.position, 0, -1):
            labels[t * n_best + rank] = label = <int> state % trellis.k
            state = trellis.best_before(t, state)
            if t < trellis.order or rank + 1 == n_best:
                continue
            taken = arrival(trellis, t, state, label)
            other = state % trellis.n_groups
            for a in range(trellis.k):
                if other != state:
                    n = enqueue(queue, n, n_best, Branch(
                        path.score - (taken - arrival(trellis, t, other, label)), t - 1, other,
                        rank))
                other += trellis.n_groups
        labels[rank] = <int32_t> state
        rank += 1
