"""Finds each example's most violated constraint, exactly, under any of the four objectives.

A labelling with loss L and margin m = w·δΨ is violated by

    L − m          margin rescaling            √L − m         with squared slack
    L (1 − m)      slack rescaling             √L (1 − m)     with squared slack

Only the first adds up over tokens. For the others, Viterbi gives max_y (λL − m) at any weight λ.
A labelling that beats the best violation so far must have λL − m above a threshold, so a maximum
at or below that threshold is a proof. A search over λ brings the two close. If a gap remains, the
few labellings within it are listed by a Viterbi over states and losses together.
"""

cimport cython
from libc.math cimport INFINITY, cbrt, fabs
from libc.stdlib cimport free, qsort

from .corpus cimport example_at, loss_at
from .higher_table cimport as_higher
from .labelling cimport Change
from .memory cimport append, release, zeroed
from .stop cimport Stop
from .trellis cimport arrival, n_states
from .windows cimport Window, describe, full_margin

import numpy as np

cdef enum:
    MOST_WEIGHTS = 60
    LONG_SEQUENCE = 100
    MOST_TAILS = 30000000


# The labels from one token to the end. Its score is that of the best whole path that ends so.
cdef struct Tail:
    double score, loss
    int64_t state, rest


@cython.final
cdef class Constraints:
    """paired has the corpus's tokens, with the features that weigh pairs of labels."""

    def __cinit__(self, Corpus corpus not None, Corpus paired not None, bint rescales_slack,
                  bint squared):
        if not np.array_equal(corpus.bounds, paired.bounds):
            raise ValueError("the corpora differ in their examples")
        self.corpus, self.paired = corpus, paired
        self.rescales_slack, self.squared = rescales_slack, squared

    cdef HigherTable checked(self, table):
        cdef HigherTable higher = as_higher(table)
        self.corpus.check_fits(higher.first, True)
        self.paired.check_fits(higher.first, False)
        return higher


cdef int open_labelling(Labelling* labelling, int64_t longest) except -1:
    labelling.changes = <Change*> zeroed(longest * sizeof(Change))
    labelling.windows = <Window*> zeroed(longest * sizeof(Window))
    return 0


cdef int by_state_then_loss(const void* one, const void* other) noexcept nogil:
    """Larger losses first, then higher scores."""
    cdef const Tail* a = <const Tail*> one
    cdef const Tail* b = <const Tail*> other
    if a.state != b.state:
        return 1 if a.state > b.state else -1
    if a.loss != b.loss:
        return 1 if a.loss < b.loss else -1
    if a.score != b.score:
        return 1 if a.score < b.score else -1
    return (a.rest > b.rest) - (a.rest < b.rest)


@cython.final
cdef class Separator:
    def __cinit__(self, Constraints constraints not None, table, Stop stop):
        cdef int64_t longest = constraints.corpus.longest
        self.constraints, self.table = constraints, constraints.checked(table)
        self.trellis = Trellis(self.table, longest, None, stop)
        self.augmented = <double*> zeroed(longest * self.trellis.stride * sizeof(double))
        self.path = <int32_t*> zeroed(longest * sizeof(int32_t))
        open_labelling(&self.found, longest)
        open_labelling(&self.tried, longest)

    def __dealloc__(self):
        release(self.augmented)
        release(self.path)
        release(self.found.changes)
        release(self.found.windows)
        release(self.tried.changes)
        release(self.tried.windows)
        free(self.tails.data)

    cdef int separate(self, int64_t i) except -1 nogil:
        """Set found and violation, and leave the example's scores in the trellis."""
        self.example = example_at(self.constraints.corpus, i)
        self.paired = example_at(self.constraints.paired, i)
        self.found.n_changes = self.found.n_windows = 0
        self.violation = self.found.loss = 0
        self.trellis.load(&self.example, &self.paired)
        cdef const double* scores = self.trellis.scores
        cdef double value, top = 0
        cdef int c
        if self.example.n_tokens == 1:
            self.path[0] = self.example.gold[0]
            for c in range(self.trellis.k):
                value = violation_of(self.constraints, loss_at(&self.example, 0, c),
                                     scores[self.example.gold[0]] - scores[c])
                if value > top:
                    top, self.path[0] = value, c
            self.consider()
        elif self.constraints.rescales_slack or self.constraints.squared:
            self.search()
        else:
            self.decode(1)
        return 0

    cdef double consider(self) noexcept nogil:
        """Keep the path if it is the most violated so far. Returns its loss."""
        describe(self.table, &self.example, self.path, &self.tried)
        self.tried_margin = full_margin(self.table, &self.example, &self.paired, &self.tried,
                                        self.trellis.scores)
        cdef double loss = self.tried.loss
        cdef double violation = violation_of(self.constraints, loss, self.tried_margin)
        if violation > self.violation:
            self.violation, self.found, self.tried = violation, self.tried, self.found
        return loss

    cdef double decode(self, double weight) noexcept nogil:
        """Consider the labelling with the highest weight × L − m. Returns L, or −1 if stopped."""
        cdef int64_t t, at
        cdef int c
        cdef Example example = self.example
        cdef const double* scores = self.trellis.scores
        cdef double* augmented = self.augmented
        for t in range(example.n_tokens):
            at = t * self.trellis.stride
            for c in range(self.trellis.k):
                augmented[at + c] = scores[at + c] + weight * loss_at(&example, t, c)
        if not self.trellis.forward(augmented):
            return -1
        self.trellis.trace(self.path)
        return self.consider()

    cdef double threshold(self, double weight, double least, double most,
                          double* loss) noexcept nogil:
        """The least of weight × L − m at which a loss from least to most equals the violation.

        It is convex in L. loss receives the minimiser.
        """
        cdef double v = self.violation
        if not self.constraints.rescales_slack:
            loss[0] = min(max(0.25 / (weight * weight), least), most)
            return v + min(0.0, weight * loss[0] - sqrt(loss[0]))  # a loss of 0 may violate too
        loss[0] = cbrt(v * v / (4 * weight * weight)) if self.constraints.squared else sqrt(
            v / weight)
        loss[0] = min(max(loss[0], least), most)
        return weight * loss[0] - 1 + v / offset_of(self.constraints, loss[0])

    cdef int search(self) except -1 nogil:
        """The gap between the maximum and the threshold is convex in λ, and its slope is the
        maximiser's loss less the threshold's. So each try shows on which side the least gap is."""
        cdef double least = INFINITY, most = 0, largest, loss, aim = 0, top = 0, floor = 0
        cdef int64_t t
        cdef int c, tries
        for t in range(self.example.n_tokens):
            largest = 0
            for c in range(self.trellis.k):
                loss = loss_at(&self.example, t, c)
                largest, least = max(largest, loss), min(least, loss if loss > 0 else least)
            most += largest
        if most == 0:
            least = most = 1
        # Each side of the bracket has a weight, and the loss and margin that it gave.
        cdef double low = 0, low_loss = 0, low_margin = 0
        cdef double high = INFINITY, high_loss = 0, high_margin = 0
        # At this weight, one pass shows that a satisfied example is satisfied.
        cdef double following = offset_of(self.constraints, least) / scale_of(
            self.constraints, least) / least
        cdef double weight = following
        for tries in range(MOST_WEIGHTS):
            weight = following
            loss = self.decode(weight)
            top = weight * loss - self.tried_margin
            floor = self.threshold(weight, least, most, &aim)
            if loss < 0 or top <= floor + 1e-14 * (fabs(floor) + weight * most):
                return 0
            if loss > aim:
                high, high_loss, high_margin = weight, loss, self.tried_margin
            else:
                low, low_loss, low_margin = weight, loss, self.tried_margin
            # Try the slope of the violation's level curve at the best labelling, then the slope
            # of the chord between the two sides.
            following = 0
            if self.violation > 0 and self.found.loss > 0:
                following = (0.5 if self.constraints.squared else 1) / self.found.loss * (
                    self.violation / offset_of(self.constraints, self.found.loss)
                    if self.constraints.rescales_slack else sqrt(self.found.loss))
            if not low < following < high and high_loss > low_loss:
                following = (high_margin - low_margin) / (high_loss - low_loss)
            if not low * (1 + 1e-9) < following < high * (1 - 1e-9):
                if low > 0 and high < INFINITY:
                    break
                following = 4 * low if low > 0 else high / 4
        t = self.example.n_tokens - 1
        largest = self.trellis.best[t * self.trellis.layer + self.trellis.best_end()]
        # A long sequence has many labellings within the gap. Its nearest few narrow the gap.
        cdef double share = 1.0 / 4096 if t >= LONG_SEQUENCE else 1
        while share <= 1 and top > floor:
            self.enumerate_above(largest - share * (top - floor), weight, largest - top)
            floor, share = self.threshold(weight, least, most, &aim), 8 * share
        return 0

    cdef int enumerate_above(self, double floor, double weight, double gold) except -1 nogil:
        """Consider the most violated path of those that score above floor in the trellis, where
        the right labels score gold."""
        cdef int64_t j, a, state, group, first = 0, end, t = self.example.n_tokens - 1, winner = -1
        cdef int k = self.trellis.k, label
        cdef double score, top = self.violation
        cdef Tail tail, later
        self.tails.size = 0
        for state in range(n_states(self.trellis, t)):
            score = self.trellis.best[t * self.trellis.layer + state]
            if score > floor:
                tail = Tail(score, loss_at(&self.example, t, state % k), state, -1)
                append(&self.tails, &tail, sizeof(Tail))
        end = self.tails.size // sizeof(Tail)
        while t > 0 and not self.trellis.stop.requested:
            for j in range(first, end):
                later = (<Tail*> self.tails.data)[j]
                group, label = later.state // k, later.state % k
                state = self.trellis.best_before(t, later.state)
                for a in range(k if t >= self.table.order else 1):
                    tail = Tail(later.score, later.loss, a * self.trellis.n_groups + group, j)
                    if tail.state != state:
                        tail.score -= (arrival(self.trellis, t, state, label)
                                       - arrival(self.trellis, t, tail.state, label))
                    if tail.score > floor:
                        tail.loss += loss_at(&self.example, t - 1, tail.state % k)
                        append(&self.tails, &tail, sizeof(Tail))
            t, first, end = t - 1, end, self.thin_out(end, weight)
            if end > MOST_TAILS:
                with gil:
                    raise MemoryError("-o 1 and -p 2 need shorter sequences, or rounder costs")
        for j in range(first, 0 if t else end):
            tail = (<Tail*> self.tails.data)[j]
            score = violation_of(self.constraints, tail.loss,
                                 gold + weight * tail.loss - tail.score)
            if score > top:
                top, winner = score, j
        if winner >= 0:
            for t in range(self.example.n_tokens):
                tail = (<Tail*> self.tails.data)[winner]
                self.path[t], winner = tail.state % k, tail.rest
            self.consider()
        return 0

    cdef int64_t thin_out(self, int64_t first, double weight) noexcept nogil:
        """Drop each tail that another from its state matches in both loss and plain score.
        Returns the number of tails left in all."""
        cdef Tail* tails = <Tail*> self.tails.data + first
        cdef int64_t j, n = self.tails.size // sizeof(Tail) - first, kept = 0
        if n > 1:
            qsort(tails, n, sizeof(Tail), by_state_then_loss)
        for j in range(n):
            if kept == 0 or tails[j].state != tails[kept - 1].state or (
                    tails[j].score - weight * tails[j].loss
                    > tails[kept - 1].score - weight * tails[kept - 1].loss):
                tails[kept] = tails[j]
                kept += 1
        self.tails.size = (first + kept) * sizeof(Tail)
        return first + kept
