"""SMO steps on  max Σ t_i β_i − ½ βᵀKβ  over low ≤ β ≤ high, where β_i = y_i α_i.

With a free bias, Σ β stays fixed and steps move pairs, chosen by second-order gain (Fan, Chen &
Lin 2005). With a penalised bias the kernel is K + 1 and steps move one variable.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .basis cimport BATCH, Basis, Batch
from .corpus cimport Corpus
from .memory cimport release
from .stop cimport Stop
from .team cimport Team, team_dismiss, team_finish, team_offer, team_start
from .vector cimport PANEL

import numpy as np

from .basis import checked_examples

cdef double LEAST_CURVATURE = 1e-12  # where K is not positive definite, steps go to the bound
cdef enum:
    PANELS_PER_TASK = 8


@cython.final
cdef class Smo:
    """Works in place on beta and on its gradient g = t − Kβ, for the examples of a basis."""

    cdef Basis basis
    cdef Corpus corpus
    cdef Stop stop
    cdef const int64_t[::1] examples
    cdef const double[::1] low, high, diagonal
    cdef double[::1] beta, g
    cdef double tolerance, constant
    cdef bint paired
    cdef int threads
    cdef Team* team
    cdef Batch batch
    cdef readonly int64_t steps
    cdef readonly double top, bottom  # the largest g that can rise, the least that can fall

    # The cache of kernel rows, which gives up the least recently used.
    cdef double[:, ::1] cache
    cdef int32_t[::1] slot_of, owner
    cdef int64_t[::1] last_used
    cdef int64_t clock
    cdef int n_filled

    def __cinit__(self, Basis basis not None, Corpus corpus not None, examples, norms, beta, g, low,
                  high, bint paired, double tolerance, double cache_bytes, int threads,
                  Stop stop not None):
        n = basis.size
        self.examples = checked_examples(corpus, examples, norms)
        if n == 0 or corpus.n_features != basis.n_features or any(
                len(array) != n for array in (examples, beta, g, low, high)):
            raise ValueError("each example of the basis needs beta, g and bounds")
        self.basis, self.corpus, self.stop, self.tolerance = basis, corpus, stop, tolerance
        self.beta, self.g, self.low, self.high = beta, g, low, high
        self.paired, self.constant = paired, not paired
        self.diagonal = basis.diagonal() + self.constant
        self.threads = threads if basis.work > 200000 else 1
        n_slots = int(min(n, max(2, cache_bytes // (8 * n))))
        self.cache, self.last_used = np.empty((n_slots, n)), np.zeros(n_slots, np.int64)
        self.slot_of, self.owner = np.full(n, -1, np.int32), np.empty(n_slots, np.int32)
        basis.open_batch(&self.batch)

    def __dealloc__(self):
        release(self.batch.dense)

    def run(self, int64_t max_steps):
        """Take up to so many steps. True once the KKT conditions hold, or no step can help."""
        cdef Team team
        cdef int64_t i, end = self.steps + max_steps
        cdef bint done = False
        with nogil:
            self.team = &team
            team_start(&team, self.threads)
            while True:
                i = self.find_extremes()
                if self.paired:
                    done = not self.top - self.bottom > self.tolerance
                else:
                    done = not max(self.top, -self.bottom) > self.tolerance
                if done or self.steps == end or self.stop.requested:
                    break
                self.steps += 1
                if not (self.step_pair(i) if self.paired else self.step_one()):
                    done = True
                    break
            team_dismiss(&team)
        return done

    cdef int64_t find_extremes(self) noexcept nogil:
        cdef int64_t k, rise = 0
        cdef double top = -INFINITY, bottom = INFINITY, g
        for k in range(self.basis.size):
            g = self.g[k]
            if g > top and self.beta[k] < self.high[k]:
                top, rise = g, k
            if g < bottom and self.beta[k] > self.low[k]:
                bottom = g
        self.top, self.bottom = top, bottom
        return rise

    cdef bint step_pair(self, int64_t i) noexcept nogil:
        cdef const double* row_i = self.row(i)
        cdef int64_t k, j = -1
        cdef double rise, curvature, best = 0, step = 0
        for k in range(self.basis.size):
            rise = (self.top - self.g[k]) * (self.beta[k] > self.low[k])
            curvature = max(self.diagonal[i] + self.diagonal[k] - 2 * row_i[k], LEAST_CURVATURE)
            if rise * max(rise, 0.0) > best * curvature:
                j, best, step = k, rise * rise / curvature, rise / curvature
        if j < 0:
            return False
        cdef const double* row_j = self.row(j)
        step = min(step, self.high[i] - self.beta[i], self.beta[j] - self.low[j])
        cdef bint moved = self.move(i, step) | self.move(j, -step)
        for k in range(self.basis.size):
            self.g[k] -= step * (row_i[k] - row_j[k])
        return moved

    cdef bint step_one(self) noexcept nogil:
        cdef int64_t k, i = -1
        cdef double g, curvature, best = 0, step = 0
        for k in range(self.basis.size):
            g, curvature = self.g[k], max(self.diagonal[k], LEAST_CURVATURE)
            if g * g > best * curvature and (
                    (g > self.tolerance and self.beta[k] < self.high[k])
                    or (g < -self.tolerance and self.beta[k] > self.low[k])):
                i, best, step = k, g * g / curvature, g / curvature
        if i < 0:
            return False
        step = min(max(step, self.low[i] - self.beta[i]), self.high[i] - self.beta[i])
        cdef const double* row = self.row(i)
        for k in range(self.basis.size):
            self.g[k] -= step * (row[k] + 1)
        return self.move(i, step)

    cdef inline bint move(self, int64_t i, double step) noexcept nogil:
        """A step to a bound lands on it exactly. False if rounding swallowed the step."""
        cdef double old = self.beta[i]
        if step >= self.high[i] - old:
            self.beta[i] = self.high[i]
        elif step <= self.low[i] - old:
            self.beta[i] = self.low[i]
        else:
            self.beta[i] += step
        return self.beta[i] != old

    cdef const double* row(self, int64_t i) noexcept nogil:
        """K(x_i, ·). The row asked for before this one stays valid."""
        if self.slot_of[i] < 0:
            self.fill_cache(i)
        self.clock += 2
        self.last_used[self.slot_of[i]] = self.clock
        return &self.cache[self.slot_of[i], 0]

    cdef void fill_cache(self, int64_t i) noexcept nogil:
        """Dense rows cost little more in a batch than alone, so the worst violators come along."""
        cdef int64_t wanted[BATCH]
        cdef int q, slot, k, size = 1
        wanted[0] = i
        cdef bint mostly_dense = 2 * self.basis.list_values.shape[0] < self.basis.work
        if mostly_dense and self.cache.shape[0] > 4 * BATCH:
            size = self.add_violators(wanted)
        self.batch.size = size
        for q in range(size):
            self.batch.examples[q] = self.examples[wanted[q]]
            self.batch.norms[q] = self.basis.norms[wanted[q]]
        self.basis.load(&self.batch, self.corpus)
        team_offer(self.team, multiply_task, <void*> self,
                   (self.basis.padded // PANEL + PANELS_PER_TASK - 1) // PANELS_PER_TASK)
        team_finish(self.team)
        team_offer(self.team, finish_task, <void*> self, size)
        team_finish(self.team)
        for q in range(size):
            if self.n_filled < self.cache.shape[0]:
                slot = self.n_filled
                self.n_filled += 1
            else:
                slot = 0
                for k in range(1, self.n_filled):
                    if self.last_used[k] < self.last_used[slot]:
                        slot = k
                self.slot_of[self.owner[slot]] = -1
            self.owner[slot], self.slot_of[wanted[q]] = wanted[q], slot
            self.last_used[slot] = self.clock - 1
            memcpy(&self.cache[slot, 0], self.batch.rows + q * self.basis.padded,
                   self.basis.size * sizeof(double))

    cdef int add_violators(self, int64_t* wanted) noexcept nogil:
        cdef double urgency[BATCH]
        cdef double violation, middle = (self.top + self.bottom) / 2 if self.paired else 0
        cdef int64_t k
        cdef int at, size = 1
        for k in range(self.basis.size):
            violation = max((self.g[k] - middle) * (self.beta[k] < self.high[k]),
                            (middle - self.g[k]) * (self.beta[k] > self.low[k]))
            if violation > (urgency[size - 1] if size == BATCH else 0) and (
                    self.slot_of[k] < 0 and k != wanted[0]):
                size = min(size + 1, <int> BATCH)
                at = size - 1
                while at > 1 and urgency[at - 1] < violation:
                    wanted[at], urgency[at] = wanted[at - 1], urgency[at - 1]
                    at -= 1
                wanted[at], urgency[at] = k, violation
        return size


cdef void multiply_task(void* context, int64_t task, int worker) noexcept nogil:
    (<Smo> context).basis.multiply(
        &(<Smo> context).batch, task * PANELS_PER_TASK,
        min((task + 1) * PANELS_PER_TASK, (<Smo> context).basis.padded // PANEL))


cdef void finish_task(void* context, int64_t task, int worker) noexcept nogil:
    (<Smo> context).basis.finish_row(&(<Smo> context).batch, <int> task, (<Smo> context).corpus)
