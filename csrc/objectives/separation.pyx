"""Finds each example's most violated constraint, exactly, under any of the four objectives.

Of their violations, only L − m adds up over tokens. For the others, Viterbi gives max_y (λL − m) at
any weight λ. A labelling that beats the best violation so far must have λL − m above a floor, so a
maximum at or below that floor is a proof. A search over λ brings the two close. If a gap remains,
loss_search closes it.
"""

cimport cython
from libc.math cimport INFINITY, cbrt, fabs, sqrt

from .corpus cimport example_at, loss_at
from .labelling cimport Change
from .memory cimport release, zeroed
from .objective cimport offset_of, scale_of, violation_of
from .stop cimport Stop
from .windows cimport Window, describe, full_margin

cdef enum:
    MOST_WEIGHTS = 60  # that are tried for one example
    LONG_SEQUENCE = 100  # tokens


# The losses that an example's labellings can have.
cdef struct Losses:
    double least, greatest  # of one mistake
    double most  # of a whole labelling


# What Viterbi gave at one weight.
cdef struct Trial:
    double weight
    double loss, margin  # of its best path


# How near a trial came to a proof.
cdef struct Bound:
    double top  # the greatest λL − m
    double floor  # the least λL − m that can beat the violation so far
    double floor_loss  # the loss at which it does


@cython.final
cdef class Separator:
    def __cinit__(self, Objective objective not None, table, Stop stop):
        cdef int64_t longest = objective.corpus.longest
        self.objective = objective
        self.table = objective.checked(table)
        self.trellis = Trellis(self.table, longest, None, stop)
        self.loss_search = LossSearch(objective, self.trellis)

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

    cdef int separate(self, int64_t i) except -1 nogil:
        """Set `found` and `violation` for example i, and leave its scores in the trellis."""
        self.example = example_at(self.objective.corpus, i)
        self.paired = example_at(self.objective.paired, i)
        self.trellis.load(&self.example, &self.paired)

        self.found.n_changes = 0
        self.found.n_windows = 0
        self.found.loss = 0
        self.violation = 0
        if self.example.n_tokens == 1:
            try_every_label(self)
        elif self.objective.rescales_slack or self.objective.squared:
            search(self)
        else:
            decode(self, 1)
        return 0


cdef int open_labelling(Labelling* labelling, int64_t longest) except -1:
    labelling.changes = <Change*> zeroed(longest * sizeof(Change))
    labelling.windows = <Window*> zeroed(longest * sizeof(Window))
    return 0


cdef void consider_path(Separator self) noexcept nogil:
    """Find the path's loss and margin, and keep it if it is the most violated so far."""
    describe(self.table, &self.example, self.path, &self.tried)
    self.tried_loss = self.tried.loss
    self.tried_margin = full_margin(self.table, &self.example, &self.paired, &self.tried,
                                    self.trellis.scores)

    cdef double violation = violation_of(self.objective, self.tried_loss, self.tried_margin)
    if violation > self.violation:
        self.violation = violation
        self.found, self.tried = self.tried, self.found


cdef void try_every_label(Separator self) noexcept nogil:
    """Consider the most violated label of an example of one token."""
    cdef const double* scores = self.trellis.scores
    cdef int label, gold = self.example.gold[0]
    cdef double violation, greatest = 0
    self.path[0] = gold
    for label in range(self.trellis.n_labels):
        violation = violation_of(self.objective, loss_at(&self.example, 0, label),
                                 scores[gold] - scores[label])
        if violation > greatest:
            greatest = violation
            self.path[0] = label
    consider_path(self)


cdef bint decode(Separator self, double weight) noexcept nogil:
    """Consider the labelling with the highest weight × L − m. Returns False if stopped."""
    cdef Example example = self.example
    cdef const double* scores = self.trellis.scores
    cdef double* augmented = self.augmented
    cdef int64_t t, at
    cdef int label
    for t in range(example.n_tokens):
        at = t * self.trellis.stride
        for label in range(self.trellis.n_labels):
            augmented[at + label] = scores[at + label] + weight * loss_at(&example, t, label)

    if not self.trellis.forward(augmented):
        return False
    self.trellis.trace(self.path)
    consider_path(self)
    return True


cdef Losses find_losses(Separator self) noexcept nogil:
    cdef Losses losses = Losses(INFINITY, 0, 0)
    cdef double loss, greatest_here
    cdef int64_t t
    cdef int label
    for t in range(self.example.n_tokens):
        greatest_here = 0
        for label in range(self.trellis.n_labels):
            loss = loss_at(&self.example, t, label)
            greatest_here = max(greatest_here, loss)
            losses.least = min(losses.least, loss if loss > 0 else INFINITY)
        losses.most += greatest_here
        losses.greatest = max(losses.greatest, greatest_here)

    if losses.most == 0:
        losses.least = 1
        losses.most = 1
    return losses


cdef void find_floor(Separator self, double weight, Losses losses, Bound* bound) noexcept nogil:
    """Find the least weight × L − m at which a possible loss equals the violation so far.

    That is convex in L, so its minimiser is where the slope is zero, kept within the losses.
    """
    cdef double loss, v = self.violation
    if not self.objective.rescales_slack:
        loss = 0.25 / (weight * weight)
    elif self.objective.squared:
        loss = cbrt(v * v / (4 * weight * weight))
    else:
        loss = sqrt(v / weight)
    loss = min(max(loss, losses.least), losses.most)

    bound.floor_loss = loss
    if self.objective.rescales_slack:
        bound.floor = weight * loss - 1 + v / offset_of(self.objective, loss)
    else:
        bound.floor = v + min(0.0, weight * loss - sqrt(loss))  # a loss of 0 may violate too


cdef int search(Separator self) except -1 nogil:
    """Bracket the λ at which the top is nearest to the floor, and close any gap that is left.

    The gap is convex in λ, and its slope is the best path's loss less the floor's. So each trial
    shows on which side the least gap is.
    """
    cdef Losses losses = find_losses(self)
    cdef Trial low = Trial(0, 0, 0), high = Trial(INFINITY, 0, 0)
    cdef Bound bound = Bound(0, 0, 0)

    # At this weight, one pass shows that a satisfied example is satisfied.
    cdef double next_weight = (offset_of(self.objective, losses.least)
                               / scale_of(self.objective, losses.least) / losses.least)
    cdef double weight = next_weight
    cdef int _
    for _ in range(MOST_WEIGHTS):
        weight = next_weight
        if not decode(self, weight):
            return 0
        bound.top = weight * self.tried_loss - self.tried_margin
        find_floor(self, weight, losses, &bound)
        if bound.top <= bound.floor + 1e-14 * (fabs(bound.floor) + weight * losses.most):
            return 0

        if self.tried_loss > bound.floor_loss:
            high = Trial(weight, self.tried_loss, self.tried_margin)
        else:
            low = Trial(weight, self.tried_loss, self.tried_margin)
        if not choose_weight(self, low, high, &next_weight):
            break

    cdef bint counts_mistakes = losses.greatest == losses.least
    if counts_mistakes and self.trellis.chain != NULL and self.example.n_tokens <= LONG_SEQUENCE:
        return close_by_mistakes(self, weight, losses, bound)
    return close_by_tails(self, weight, losses, bound)


cdef bint choose_weight(Separator self, Trial low, Trial high, double* weight) noexcept nogil:
    """Choose a weight between those of two trials. Returns False if none is worth trying."""
    # First comes the slope of the violation's level curve at the best labelling.
    cdef double size, slope = 0
    if self.violation > 0 and self.found.loss > 0:
        if self.objective.rescales_slack:
            size = self.violation / offset_of(self.objective, self.found.loss)
        else:
            size = sqrt(self.found.loss)
        slope = (0.5 if self.objective.squared else 1) / self.found.loss * size

    # Next is the slope of the chord between the two sides.
    if not low.weight < slope < high.weight and high.loss > low.loss:
        slope = (high.margin - low.margin) / (high.loss - low.loss)

    # Last is a long stride toward a side that has had no trial.
    if low.weight * (1 + 1e-9) < slope < high.weight * (1 - 1e-9):
        weight[0] = slope
    elif not low.weight > 0:
        weight[0] = high.weight / 4
    elif not high.weight < INFINITY:
        weight[0] = 4 * low.weight
    else:
        return False
    return True


cdef int close_by_mistakes(Separator self, double weight, Losses losses,
                           Bound bound) except -1 nogil:
    # Every labelling has m ≥ weight × L − top, which rules out the larger losses.
    cdef double most = losses.most
    while (most > bound.floor_loss
           and violation_of(self.objective, most, weight * most - bound.top) <= self.violation):
        most -= losses.least

    cdef int64_t n_mistakes = <int64_t> (most / losses.least + 0.5)
    if self.loss_search.by_mistakes(&self.example, losses.least, n_mistakes, self.violation,
                                    self.path):
        consider_path(self)
    return 0


cdef int close_by_tails(Separator self, double weight, Losses losses, Bound bound) except -1 nogil:
    cdef int64_t last = self.example.n_tokens - 1
    cdef double best_score = self.trellis.best[last * self.trellis.layer + self.trellis.best_end()]
    cdef double gold_score = best_score - bound.top

    # A long sequence has many labellings within the gap. Its nearest few narrow the gap first.
    cdef double share = 1.0 / 4096 if self.example.n_tokens > LONG_SEQUENCE else 1
    while share <= 1 and bound.top > bound.floor:
        if self.loss_search.by_tails(&self.example, best_score - share * (bound.top - bound.floor),
                                     weight, gold_score, self.violation, self.path):
            consider_path(self)
        find_floor(self, weight, losses, &bound)
        share *= 8
    return 0
