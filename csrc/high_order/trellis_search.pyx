"""Tagging with restrictions or a beam, at any order: the best path, the runners-up and margins."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove

from .corpus cimport Corpus, Example, example_at
from .high_order_table cimport HighOrderTable, as_high_order
from .stop cimport Stop
from .trellis cimport Trellis, arrival, n_states
from .trellis_beam cimport Beam
from .trellis_margins cimport Margins

import numpy as np


# The path that shares the tokens after a position with an earlier one, has another state there,
# and is otherwise the best.
cdef struct Branch:
    double score
    int64_t position
    int32_t state
    int32_t parent  # the rank of that earlier path


# The best branches so far, in falling order of score. Its array has one place more than its room.
cdef struct Ranking:
    Branch* branches
    int size, room


@cython.final
cdef class TrellisSearch:
    """Token t may have label k if masks[sets[t], k]. Without sets, each has the first mask.

    `starts`, `follows` and `ends` limit the paths. A beam keeps so many states at each token, and
    one of 0 keeps them all.
    """

    cdef HighOrderTable table
    cdef Corpus corpus
    cdef Stop stop
    cdef object follows
    cdef int64_t beam_width
    cdef const int32_t[::1] sets

    # Each is 0 where a label is allowed, and −∞ elsewhere.
    cdef const double[:, ::1] set_bars
    cdef const double[::1] start_bars, end_bars

    def __cinit__(self, table, Corpus corpus not None, sets, masks, starts, follows, ends,
                  Stop stop=None, beam=0):
        self.table = as_high_order(table)
        corpus.check_fits(self.table.first, False)
        self.corpus = corpus
        self.stop = stop

        n_tokens = corpus.starts.shape[0] - 1
        if sets is None:
            sets = np.zeros(n_tokens, np.int32)
        if len(sets) != n_tokens or ((sets < 0) | (sets >= len(masks))).any():
            raise ValueError("each token needs a set of labels")
        self.sets = sets

        k = corpus.n_labels
        covers_pairs = follows is None or follows.shape == (k, k)
        if not (masks.shape[1:] == starts.shape == ends.shape == (k,) and covers_pairs):
            raise ValueError("the limits must cover every label")
        self.follows = follows
        self.set_bars = np.where(masks, 0, -np.inf)
        self.start_bars = np.where(starts, 0, -np.inf)
        self.end_bars = np.where(ends, 0, -np.inf)

        if beam < 0:
            raise ValueError("a beam cannot be negative")
        self.beam_width = beam if beam < self.table.powers[self.table.order] else 0

    def run(self, int n_best, bint with_margins, int64_t first=0, end=None):
        """Search the examples from first to end.

        Returns labels[token, rank], scores[example, rank], and margins[token] or None. Where paths
        run out, the label is −1 and the score −∞.
        """
        cdef int64_t last = self.corpus.n_examples if end is None else end
        if n_best < 1 or not 0 <= first <= last <= self.corpus.n_examples:
            raise ValueError("at least one path is needed, of examples that exist")

        lengths = np.diff(self.corpus.bounds[first:last + 1])
        cdef Trellis trellis = Trellis(self.table, lengths.max(initial=1), self.follows, self.stop)
        cdef Beam beam = Beam(trellis, self.beam_width) if self.beam_width else None
        cdef Margins finder = Margins(trellis) if with_margins else None
        cdef char[::1] branches = np.zeros((n_best + 1) * sizeof(Branch), np.byte)
        cdef Ranking ranking = Ranking(<Branch*> &branches[0], 0, n_best)

        cdef int64_t n_tokens = self.corpus.bounds[last] - self.corpus.bounds[first]
        label_array = np.full((n_tokens, n_best), -1, np.int32)
        score_array = np.full((last - first, n_best), -np.inf)
        margin_array = np.zeros(n_tokens) if with_margins else None
        cdef int32_t[:, ::1] labels = label_array
        cdef double[:, ::1] scores = score_array
        cdef double[::1] margins = margin_array

        cdef int64_t i, at
        with nogil:
            for i in range(first, last):
                if trellis.stop.requested:
                    break
                self.load(trellis, i)
                if not forward(trellis, beam):
                    break

                at = self.corpus.bounds[i] - self.corpus.bounds[first]
                rank_paths(trellis, &ranking, &labels[at, 0], &scores[i - first, 0])
                if with_margins and scores[i - first, 0] > -INFINITY:
                    finder.find(&labels[at, 0], n_best, scores[i - first, 0], &margins[at])
        return label_array, score_array, margin_array

    cdef void load(self, Trellis trellis, int64_t i) noexcept nogil:
        """Score example i, with −∞ for the labels that a token may not have."""
        cdef Example example = example_at(self.corpus, i)
        trellis.load(&example, &example)

        cdef const double* bars
        cdef int64_t t, label
        for t in range(example.n_tokens):
            bars = &self.set_bars[self.sets[example.first + t], 0]
            for label in range(trellis.n_labels):
                trellis.scores[t * trellis.stride + label] += bars[label]

        cdef double* last_scores = trellis.scores + (example.n_tokens - 1) * trellis.stride
        for label in range(trellis.n_labels):
            trellis.scores[label] += self.start_bars[label]
            last_scores[label] += self.end_bars[label]


cdef int forward(Trellis trellis, Beam beam) except -1 nogil:
    """Fill the trellis, in full if the limits end every path in the beam. False if stopped."""
    cdef const double* ends = trellis.best + (trellis.n_tokens - 1) * trellis.layer
    if beam is not None and beam.forward() and ends[trellis.best_end()] > -INFINITY:
        return True
    return trellis.forward(trellis.scores)


cdef inline void offer(Ranking* ranking, Branch branch) noexcept nogil:
    """Insert a branch after any that tie with it, if it is among the best."""
    cdef Branch* branches = ranking.branches
    cdef int at = ranking.size
    if branch.score == -INFINITY:
        return
    if at == ranking.room and branch.score <= branches[at - 1].score:
        return

    while at > 0 and branches[at - 1].score < branch.score:
        at -= 1
    memmove(branches + at + 1, branches + at, (ranking.size - at) * sizeof(Branch))
    branches[at] = branch
    ranking.size = min(ranking.size + 1, ranking.room)


cdef void rank_paths(Trellis trellis, Ranking* ranking, int32_t* labels,
                     double* scores) noexcept nogil:
    """Fill labels[token, rank] by Lawler's method: each path that is taken offers its branches."""
    cdef int64_t t, state, last = trellis.n_tokens - 1
    ranking.size = 0
    for state in range(n_states(trellis, last)):
        offer(ranking, Branch(trellis.best[last * trellis.layer + state], last, state, 0))

    cdef int label, rank = 0, n_best = ranking.room
    cdef Branch path
    while rank < ranking.size:
        path = ranking.branches[rank]
        scores[rank] = path.score
        for t in range(path.position + 1, last + 1):
            labels[t * n_best + rank] = labels[t * n_best + path.parent]

        state = path.state
        for t in range(path.position, 0, -1):
            label = <int> state % trellis.n_labels
            labels[t * n_best + rank] = label
            state = trellis.best_before(t, state)
            if t >= trellis.order and rank + 1 < n_best:
                offer_branches(trellis, ranking, Branch(path.score, t - 1, state, rank), label)
        labels[rank] = <int32_t> state
        rank += 1


cdef inline void offer_branches(Trellis trellis, Ranking* ranking, Branch taken,
                                int next_label) noexcept nogil:
    """Offer the paths that differ from a taken one first in the oldest label of its state."""
    cdef int64_t t = taken.position + 1
    cdef double taken_arrival = arrival(trellis, t, taken.state, next_label)
    cdef int64_t oldest, state, group = taken.state % trellis.n_groups
    cdef double shortfall
    for oldest in range(trellis.n_labels):
        state = oldest * trellis.n_groups + group
        if state != taken.state:
            shortfall = taken_arrival - arrival(trellis, t, state, next_label)
            offer(ranking, Branch(taken.score - shortfall, taken.position, state, taken.parent))
