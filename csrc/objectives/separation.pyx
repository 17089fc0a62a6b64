"""Finds each example's most violated constraint, exactly, under any of the four objectives.

A labelling with loss L and margin m = w·δΨ is violated by

    L − m          margin rescaling            √L − m         with squared slack
    L (1 − m)      slack rescaling             √L (1 − m)     with squared slack

Only the first adds up over tokens. For the others, Viterbi gives max_y (λL − m) at any weight λ.
A labelling that beats the best violation so far must have λL − m above a threshold, so a maximum
at or below that threshold is a proof. A search over λ brings the two close. If a gap remains, a
Viterbi over states and losses together closes it: in full where the loss counts mistakes in a short
first-order chain, and otherwise as lists of the labellings within the gap.
"""

cimport cython
from libc.math cimport INFINITY, cbrt, fabs
from libc.stdlib cimport free, qsort

from .corpus cimport example_at, loss_at
from .high_order_table cimport as_higher
from .labelling cimport Change
from .memory cimport append, release, reserve, zeroed
from .stop cimport Stop
from .trellis cimport arrival, n_states
from .vector cimport vector_path
from .viterbi cimport best_label
from .windows cimport Window, describe, full_margin

import numpy as np

cdef enum:
    MOST_WEIGHTS = 60
    LONG_SEQUENCE = 100
    MOST_TAILS = 30000000


# The labels from one token to the end. Its score is that of the best whole path that ends so.
cdef struct Tail:
    double score, loss
    int32_t group, label  # its state is group × K + label
    int64_t rest


@cython.final
cdef class Objective:
    """paired has the corpus's tokens, with the features that weigh pairs of labels."""

    def __cinit__(self, Corpus corpus not None, Corpus paired not None, bint rescales_slack,
                  bint squared):
        if not np.array_equal(corpus.bounds, paired.bounds):
            raise ValueError("the corpora differ in their examples")
        self.corpus, self.paired = corpus, paired
        self.rescales_slack, self.squared = rescales_slack, squared

    cdef HighOrderTable checked(self, table):
        cdef HighOrderTable higher = as_higher(table)
        self.corpus.check_fits(higher.first, True)
        self.paired.check_fits(higher.first, False)
        return higher


cdef int open_labelling(Labelling* labelling, int64_t longest) except -1:
    labelling.changes = <Change*> zeroed(longest * sizeof(Change))
    labelling.windows = <Window*> zeroed(longest * sizeof(Window))
    return 0


cdef int by_group_then_loss(const void* one, const void* other) noexcept nogil:
    """Larger losses first, then higher scores."""
    cdef const Tail* a = <const Tail*> one
    cdef const Tail* b = <const Tail*> other
    if a.group != b.group:
        return 1 if a.group > b.group else -1
    if a.loss != b.loss:
        return 1 if a.loss < b.loss else -1
    if a.score != b.score:
        return 1 if a.score < b.score else -1
    return (a.label > b.label) - (a.label < b.label)


@cython.final
cdef class Separator:
    def __cinit__(self, Objective objective not None, table, Stop stop):
        cdef int64_t longest = objective.corpus.longest
        self.objective, self.table = objective, objective.checked(table)
        self.trellis = Trellis(self.table, longest, None, stop)
        self.augmented = <double*> zeroed(longest * self.trellis.stride * sizeof(double))
        self.path = <int32_t*> zeroed(longest * sizeof(int32_t))
        self.latest = <int64_t*> zeroed(self.trellis.k * sizeof(int64_t))
        self.to_beat = <double*> zeroed(self.trellis.k * sizeof(double))
        open_labelling(&self.found, longest)
        open_labelling(&self.tried, longest)

    def __dealloc__(self):
        release(self.augmented)
        release(self.path)
        release(self.latest)
        release(self.to_beat)
        release(self.found.changes)
        release(self.found.windows)
        release(self.tried.changes)
        release(self.tried.windows)
        free(self.tails.data)

    cdef int separate(self, int64_t i) except -1 nogil:
        """Set found and violation, and leave the example's scores in the trellis."""
        self.example = example_at(self.objective.corpus, i)
        self.paired = example_at(self.objective.paired, i)
        self.found.n_changes = self.found.n_windows = 0
        self.violation = self.found.loss = 0
        self.trellis.load(&self.example, &self.paired)
        cdef const double* scores = self.trellis.scores
        cdef double value, top = 0
        cdef int c
        if self.example.n_tokens == 1:
            self.path[0] = self.example.gold[0]
            for c in range(self.trellis.k):
                value = violation_of(self.objective, loss_at(&self.example, 0, c),
                                     scores[self.example.gold[0]] - scores[c])
                if value > top:
                    top, self.path[0] = value, c
            self.consider()
        elif self.objective.rescales_slack or self.objective.squared:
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
        cdef double violation = violation_of(self.objective, loss, self.tried_margin)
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
        if not self.objective.rescales_slack:
            loss[0] = min(max(0.25 / (weight * weight), least), most)
            return v + min(0.0, weight * loss[0] - sqrt(loss[0]))  # a loss of 0 may violate too
        loss[0] = cbrt(v * v / (4 * weight * weight)) if self.objective.squared else sqrt(
            v / weight)
        loss[0] = min(max(loss[0], least), most)
        return weight * loss[0] - 1 + v / offset_of(self.objective, loss[0])

    cdef int search(self) except -1 nogil:
        """The gap between the maximum and the threshold is convex in λ, and its slope is the
        maximiser's loss less the threshold's. So each try shows on which side the least gap is."""
        cdef double least = INFINITY, most = 0, greatest = 0, largest, loss
        cdef double aim = 0, top = 0, floor = 0
        cdef int64_t t
        cdef int c, tries
        for t in range(self.example.n_tokens):
            largest = 0
            for c in range(self.trellis.k):
                loss = loss_at(&self.example, t, c)
                largest, least = max(largest, loss), min(least, loss if loss > 0 else least)
            most, greatest = most + largest, max(greatest, largest)
        if most == 0:
            least = most = 1
        # Each side of the bracket has a weight, and the loss and margin that it gave.
        cdef double low = 0, low_loss = 0, low_margin = 0
        cdef double high = INFINITY, high_loss = 0, high_margin = 0
        # At this weight, one pass shows that a satisfied example is satisfied.
        cdef double following = offset_of(self.objective, least) / scale_of(
            self.objective, least) / least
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
                following = (0.5 if self.objective.squared else 1) / self.found.loss * (
                    self.violation / offset_of(self.objective, self.found.loss)
                    if self.objective.rescales_slack else sqrt(self.found.loss))
            if not low < following < high and high_loss > low_loss:
                following = (high_margin - low_margin) / (high_loss - low_loss)
            if not low * (1 + 1e-9) < following < high * (1 - 1e-9):
                if low > 0 and high < INFINITY:
                    break
                following = 4 * low if low > 0 else high / 4
        t = self.example.n_tokens - 1
        if greatest == least and self.trellis.chain != NULL and t < LONG_SEQUENCE:
            # Every labelling has m ≥ weight × L − top, which rules out the larger losses.
            while most > aim and violation_of(self.objective, most,
                                              weight * most - top) <= self.violation:
                most -= least
            return self.count_mistakes(least, <int64_t> (most / least + 0.5))
        largest = self.trellis.best[t * self.trellis.layer + self.trellis.best_end()]
        # A long sequence has many labellings within the gap. Its nearest few narrow the gap.
        cdef double share = 1.0 / 4096 if t >= LONG_SEQUENCE else 1
        while share <= 1 and top > floor:
            self.enumerate_above(largest - share * (top - floor), weight, largest - top)
            floor, share = self.threshold(weight, least, most, &aim), 8 * share
        return 0

    cdef int count_mistakes(self, double unit, int64_t most) except -1 nogil:
        """Consider the most violated path with up to so many mistakes, where each costs unit.

        best[t, n, c] is the score of the best path to label c at token t with n mistakes.
        """
        cdef int64_t t, n, c, winner = -1, last = self.example.n_tokens - 1
        cdef int64_t stride = self.trellis.stride, layer = (most + 2) * stride
        cdef const double* scores = self.trellis.scores
        cdef double value, top = self.violation, gold = scores[self.example.gold[0]]
        reserve(&self.tails, (last + 1) * layer * sizeof(double))
        cdef double* best = <double*> self.tails.data
        cdef double* out
        for t in range(last + 1):
            out = best + t * layer
            for c in range(stride):  # every label is first counted as a mistake
                out[c], out[stride + c] = -INFINITY, scores[c]
            for n in range(min(t, most) + 1 if t else 0):
                vector_path.advance(self.trellis.chain, out - layer + n * stride,
                                    scores + t * stride, out + (n + 1) * stride)
            for c in range(self.trellis.k):
                for n in range(0 if loss_at(&self.example, t, c) else min(t, most) + 1):
                    out[n * stride + c], out[(n + 1) * stride + c] = (
                        out[(n + 1) * stride + c], -INFINITY)
            if t:
                gold += scores[t * stride + self.example.gold[t]] + self.trellis.edges[
                    self.example.gold[t - 1] * stride + self.example.gold[t]]
        for n in range(min(last + 1, most) + 1):
            c = best_label(out + n * stride, self.trellis.k)
            value = violation_of(self.objective, n * unit, gold - out[n * stride + c])
            if value > top:
                top, winner, self.path[last] = value, n, c
        if winner >= 0:
            for t in range(last, 0, -1):
                winner -= loss_at(&self.example, t, self.path[t]) != 0
                self.path[t - 1] = vector_path.predecessor(
                    self.trellis.chain, best + (t - 1) * layer + winner * stride, self.path[t])
            self.consider()
        return 0

    cdef int enumerate_above(self, double floor, double weight, double gold) except -1 nogil:
        """Consider the most violated path of those that score above floor in the trellis, where
        the right labels score gold."""
        cdef int64_t j, state, first = 0, end, t = self.example.n_tokens - 1, winner = -1
        cdef int k = self.trellis.k
        cdef double score, top = self.violation
        cdef Tail tail
        self.tails.size = 0
        for state in range(n_states(self.trellis, t)):
            score = self.trellis.best[t * self.trellis.layer + state]
            if score > floor:
                tail = Tail(score, loss_at(&self.example, t, state % k), state // k, state % k, -1)
                append(&self.tails, &tail, sizeof(Tail))
        end = self.tails.size // sizeof(Tail)
        while t > 0 and end > first and not self.trellis.stop.requested:
            self.extend(t, first, end, floor, weight)
            t, first, end = t - 1, end, self.tails.size // sizeof(Tail)
            if end > MOST_TAILS:
                with gil:
                    raise MemoryError("-o 1 and -p 2 need shorter sequences, or rounder costs")
        for j in range(first, 0 if t else end):
            tail = tails_of(self)[j]
            score = violation_of(self.objective, tail.loss,
                                 gold + weight * tail.loss - tail.score)
            if score > top:
                top, winner = score, j
        if winner >= 0:
            for t in range(self.example.n_tokens):
                tail = tails_of(self)[winner]
                self.path[t], winner = tail.label, tail.rest
            self.consider()
        return 0

    cdef int extend(self, int64_t t, int64_t first, int64_t end, double floor,
                    double weight) except -1 nogil:
        """Add the tails from token t − 1 that go on with those from first to end.

        A tail is left out if another from its state matches it in both loss and plain score. Larger
        losses come first, so only the last one kept can.
        """
        cdef int64_t j, state, group = -1
        cdef int a, k = self.trellis.k, n_before = k if t >= self.trellis.order else 1
        cdef double taken, score, plain
        cdef Tail tail, later
        qsort(tails_of(self) + first, end - first, sizeof(Tail), by_group_then_loss)
        for j in range(first, end):
            later = tails_of(self)[j]
            if later.group != group:
                group = later.group
                for a in range(n_before):
                    self.latest[a], self.to_beat[a] = -1, -INFINITY
            state = self.trellis.best_before(t, group * k + later.label)
            taken = arrival(self.trellis, t, state, later.label)
            for a in range(n_before):
                state = a * self.trellis.n_groups + group
                score = later.score - (taken - arrival(self.trellis, t, state, later.label))
                plain = score - weight * later.loss
                if not (score > floor) & (plain > self.to_beat[a]):
                    continue
                tail = Tail(score, later.loss + loss_at(&self.example, t - 1, state % k),
                            state // k, state % k, j)
                if self.latest[a] >= 0 and tails_of(self)[self.latest[a]].loss == tail.loss:
                    tails_of(self)[self.latest[a]] = tail
                else:
                    self.latest[a] = self.tails.size // sizeof(Tail)
                    append(&self.tails, &tail, sizeof(Tail))
                self.to_beat[a] = plain
        return 0


cdef inline Tail* tails_of(Separator self) noexcept nogil:
    return <Tail*> self.tails.data
