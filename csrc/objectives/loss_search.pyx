"""Viterbi over states and losses together, which is exact under any of the four objectives.

It runs in full where the loss counts mistakes in a short first-order chain, and otherwise as lists
of the labellings that score above a floor. Either way it looks for a path with more than a given
violation, and says whether it found one.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free, qsort

from .corpus cimport loss_at
from .memory cimport append, release, reserve, zeroed
from .objective cimport violation_of
from .trellis cimport arrival, n_states
from .vector cimport vector_path
from .viterbi cimport best_label

cdef enum:
    MOST_TAILS = 30000000


# The labels from one token to the end. Its score is that of the best whole path that ends so.
cdef struct Tail:
    double score, loss
    int32_t group, label  # its state is group × K + label
    int64_t rest  # the tail from the next token, or −1


@cython.final
cdef class LossSearch:
    def __cinit__(self, Objective objective not None, Trellis trellis not None):
        self.objective = objective
        self.trellis = trellis
        self.last_kept = <int64_t*> zeroed(trellis.n_labels * sizeof(int64_t))
        self.to_beat = <double*> zeroed(trellis.n_labels * sizeof(double))

    def __dealloc__(self):
        release(self.last_kept)
        release(self.to_beat)
        free(self.memory.data)

    cdef int by_mistakes(self, const Example* example, double unit, int64_t most, double violation,
                         int32_t* path) except -1 nogil:
        """Search the paths with up to `most` mistakes, each of which costs `unit`.

        best[t, n, c] is the score of the best path to label c at token t with n mistakes.
        """
        self.example = example
        cdef int64_t last = example.n_tokens - 1
        cdef int64_t stride = self.trellis.stride
        cdef int64_t layer = (most + 2) * stride
        reserve(&self.memory, example.n_tokens * layer * sizeof(double))
        cdef double* best = <double*> self.memory.data
        cdef int64_t t
        for t in range(example.n_tokens):
            fill_layer(self, t, min(t, most), best + t * layer, layer)

        cdef double value, gold_score = score_gold(self)
        cdef const double* ends
        cdef int64_t n, n_mistakes = -1
        cdef int label
        for n in range(min(example.n_tokens, most) + 1):
            ends = best + last * layer + n * stride
            label = best_label(ends, self.trellis.n_labels)
            value = violation_of(self.objective, n * unit, gold_score - ends[label])
            if value > violation:
                violation = value
                n_mistakes = n
                path[last] = label
        if n_mistakes < 0:
            return False

        for t in range(last, 0, -1):
            n_mistakes -= loss_at(example, t, path[t]) != 0
            path[t - 1] = vector_path.predecessor(
                self.trellis.chain, best + (t - 1) * layer + n_mistakes * stride, path[t])
        return True

    cdef int by_tails(self, const Example* example, double floor, double weight, double gold_score,
                      double violation, int32_t* path) except -1 nogil:
        """Search the paths above a floor in the trellis, whose scores include weight × loss."""
        self.example = example
        cdef int64_t t = example.n_tokens - 1
        cdef int64_t first = 0, end = list_last_tails(self, floor)
        while t > 0 and end > first and not self.trellis.stop.requested:
            extend_tails(self, t, first, end, floor, weight)
            t -= 1
            first = end
            end = n_tails(self)
            if end > MOST_TAILS:
                with gil:
                    raise MemoryError("-o 1 and -p 2 need shorter sequences, or rounder costs")
        if t > 0:
            return False

        cdef int64_t j, winner = -1
        cdef double value
        cdef Tail tail
        for j in range(first, end):
            tail = tails_of(self)[j]
            value = violation_of(self.objective, tail.loss,
                                 gold_score + weight * tail.loss - tail.score)
            if value > violation:
                violation = value
                winner = j
        if winner < 0:
            return False

        for t in range(example.n_tokens):
            tail = tails_of(self)[winner]
            path[t] = tail.label
            winner = tail.rest
        return True


cdef inline void fill_layer(LossSearch self, int64_t t, int64_t most_before, double* out,
                            int64_t layer) noexcept nogil:
    """Fill out[n, c] for token t, from the layer before it."""
    cdef int64_t n, c, stride = self.trellis.stride
    cdef const double* scores = self.trellis.scores

    # Every label is first counted as a mistake.
    for c in range(stride):
        out[c] = -INFINITY
        out[stride + c] = scores[c]
    if t > 0:
        for n in range(most_before + 1):
            vector_path.advance(self.trellis.chain, out - layer + n * stride, scores + t * stride,
                                out + (n + 1) * stride)

    # Those that are none then move down by one.
    for c in range(self.trellis.n_labels):
        if loss_at(self.example, t, c) == 0:
            for n in range(most_before + 1):
                out[n * stride + c] = out[(n + 1) * stride + c]
                out[(n + 1) * stride + c] = -INFINITY


cdef inline double score_gold(LossSearch self) noexcept nogil:
    """Return the score of the gold labels in a first-order chain."""
    cdef const int32_t* gold = self.example.gold
    cdef const double* scores = self.trellis.scores
    cdef int64_t t, stride = self.trellis.stride
    cdef double total = scores[gold[0]]
    for t in range(1, self.example.n_tokens):
        total += scores[t * stride + gold[t]] + self.trellis.edges[gold[t - 1] * stride + gold[t]]
    return total


cdef inline Tail* tails_of(LossSearch self) noexcept nogil:
    return <Tail*> self.memory.data


cdef inline int64_t n_tails(LossSearch self) noexcept nogil:
    return self.memory.size // sizeof(Tail)


cdef int64_t list_last_tails(LossSearch self, double floor) except -1 nogil:
    """Begin the list with the last token's states above the floor, and return their number."""
    cdef int64_t state, last = self.example.n_tokens - 1
    cdef int k = self.trellis.n_labels
    cdef double score
    cdef Tail tail
    self.memory.size = 0
    for state in range(n_states(self.trellis, last)):
        score = self.trellis.best[last * self.trellis.layer + state]
        if score > floor:
            tail = Tail(score, loss_at(self.example, last, state % k), state // k, state % k, -1)
            append(&self.memory, &tail, sizeof(Tail))
    return n_tails(self)


cdef int by_group_then_loss(const void* one, const void* other) noexcept nogil:
    """Order tails by group, with larger losses first, and then higher scores."""
    cdef const Tail* a = <const Tail*> one
    cdef const Tail* b = <const Tail*> other
    if a.group != b.group:
        return 1 if a.group > b.group else -1
    if a.loss != b.loss:
        return 1 if a.loss < b.loss else -1
    if a.score != b.score:
        return 1 if a.score < b.score else -1
    return (a.label > b.label) - (a.label < b.label)


cdef int extend_tails(LossSearch self, int64_t t, int64_t first, int64_t end, double floor,
                      double weight) except -1 nogil:
    """Add the tails from token t − 1 that go on with those from first to end.

    A tail is left out if another from its state matches it in both loss and plain score. Larger
    losses come first, so only the last one kept can.
    """
    qsort(tails_of(self) + first, end - first, sizeof(Tail), by_group_then_loss)

    cdef int oldest, k = self.trellis.n_labels
    cdef int n_oldest = k if t >= self.trellis.order else 1
    cdef int64_t j, state, group = -1
    cdef double best_arrival, score, plain_score, loss
    cdef Tail later
    for j in range(first, end):
        later = tails_of(self)[j]
        if later.group != group:
            group = later.group
            for oldest in range(n_oldest):
                self.last_kept[oldest] = -1
                self.to_beat[oldest] = -INFINITY

        state = self.trellis.best_before(t, group * k + later.label)
        best_arrival = arrival(self.trellis, t, state, later.label)
        for oldest in range(n_oldest):
            state = oldest * self.trellis.n_groups + group
            score = later.score - (best_arrival - arrival(self.trellis, t, state, later.label))
            plain_score = score - weight * later.loss
            if (score > floor) & (plain_score > self.to_beat[oldest]):
                loss = later.loss + loss_at(self.example, t - 1, state % k)
                keep_tail(self, oldest, Tail(score, loss, state // k, state % k, j))
                self.to_beat[oldest] = plain_score
    return 0


cdef inline int keep_tail(LossSearch self, int oldest, Tail tail) except -1 nogil:
    """List a tail, in place of the last one from its state if that has the same loss."""
    cdef int64_t last = self.last_kept[oldest]
    if last >= 0 and tails_of(self)[last].loss == tail.loss:
        tails_of(self)[last] = tail
    else:
        self.last_kept[oldest] = n_tails(self)
        append(&self.memory, &tail, sizeof(Tail))
    return 0
