"""SMO steps on  max Σ t_i β_i − ½ βᵀKβ  over low ≤ β ≤ high, where β_i = y_i α_i.

With a free bias, Σ β stays fixed and steps move pairs, chosen by second-order gain (Fan, Chen &
Lin 2005). With a penalised bias the kernel is K + 1 and steps move one variable.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from .basis cimport BATCH, Basis
from .corpus cimport Corpus
from .row_cache cimport RowCache
from .stop cimport Stop
from .team cimport Team, team_dismiss, team_start

cdef double LEAST_CURVATURE = 1e-12  # where K is not positive definite, steps go to the bound

cdef enum:
    SHARED_VALUES = 200000  # in a basis, above which its rows are worth sharing among threads


@cython.final
cdef class Smo:
    """Works in place on β and on its gradient t − Kβ, for the examples of a basis."""

    cdef int64_t size
    cdef double[::1] beta, gradient
    cdef const double[::1] low, high, diagonal
    cdef bint paired
    cdef double tolerance

    cdef RowCache cache
    cdef Stop stop
    cdef int threads
    cdef Team* team

    cdef readonly int64_t steps
    cdef readonly double top  # the greatest gradient whose β can rise
    cdef readonly double bottom  # the least whose β can fall

    def __cinit__(self, Basis basis not None, Corpus corpus not None, examples, norms, beta,
                  gradient, low, high, bint paired, double tolerance, double cache_bytes,
                  int threads, Stop stop not None):
        if any([len(array) != basis.size for array in (beta, gradient, low, high)]):
            raise ValueError("each example of the basis needs beta, a gradient and bounds")
        self.size = basis.size
        self.beta = beta
        self.gradient = gradient
        self.low = low
        self.high = high
        self.paired = paired
        self.tolerance = tolerance

        self.cache = RowCache(basis, corpus, examples, norms, cache_bytes)
        self.diagonal = basis.diagonal() + (0.0 if paired else 1.0)
        self.stop = stop
        self.threads = threads if basis.n_values > SHARED_VALUES else 1

    def run(self, int64_t max_steps):
        """Take up to so many steps. Returns True once the KKT conditions hold, or no step helps."""
        cdef Team team
        cdef bint is_done
        with nogil:
            self.team = &team
            team_start(&team, self.threads)
            is_done = self.step_until(self.steps + max_steps)
            team_dismiss(&team)
        return is_done

    cdef bint step_until(self, int64_t last_step) noexcept nogil:
        cdef int64_t riser
        cdef bint has_moved
        while True:
            riser = self.find_extremes()
            if not self.violation() > self.tolerance:
                return True
            if self.steps == last_step or self.stop.requested:
                return False

            self.steps += 1
            has_moved = self.step_pair(riser) if self.paired else self.step_one()
            if not has_moved:
                return True

    cdef inline double violation(self) noexcept nogil:
        """Return by how much the KKT conditions fail."""
        if self.paired:
            return self.top - self.bottom
        return max(self.top, -self.bottom)

    cdef int64_t find_extremes(self) noexcept nogil:
        """Set `top` and `bottom`, and return the example that has the top."""
        cdef double g, top = -INFINITY, bottom = INFINITY
        cdef int64_t k, riser = 0
        for k in range(self.size):
            g = self.gradient[k]
            if g > top and self.beta[k] < self.high[k]:
                top = g
                riser = k
            if g < bottom and self.beta[k] > self.low[k]:
                bottom = g

        self.top = top
        self.bottom = bottom
        return riser

    cdef bint step_pair(self, int64_t i) noexcept nogil:
        """Raise β_i, and lower the β_j that gains most: (g_i − g_j)² / (K_ii + K_jj − 2 K_ij)."""
        cdef const double* row_i = self.row(i)
        cdef double rise, curvature, best_gain = 0, step = 0
        cdef int64_t k, j = -1
        for k in range(self.size):
            # The rise is zero where β cannot fall, since a branch would be unpredictable.
            rise = (self.top - self.gradient[k]) * (self.beta[k] > self.low[k])
            curvature = max(self.diagonal[i] + self.diagonal[k] - 2 * row_i[k], LEAST_CURVATURE)
            if rise * max(rise, 0.0) > best_gain * curvature:
                j = k
                best_gain = rise * rise / curvature
                step = rise / curvature
        if j < 0:
            return False

        cdef const double* row_j = self.row(j)
        step = min(step, self.high[i] - self.beta[i], self.beta[j] - self.low[j])
        for k in range(self.size):
            self.gradient[k] -= step * (row_i[k] - row_j[k])

        cdef bint has_risen = self.move(i, step)
        cdef bint has_fallen = self.move(j, -step)
        return has_risen or has_fallen

    cdef bint step_one(self) noexcept nogil:
        """Move the β that gains most: g² / (K_ii + 1)."""
        cdef double g, curvature, best_gain = 0, step = 0
        cdef int64_t k, i = -1
        for k in range(self.size):
            g = self.gradient[k]
            curvature = max(self.diagonal[k], LEAST_CURVATURE)
            if g * g > best_gain * curvature and self.is_worth_moving(k):
                i = k
                best_gain = g * g / curvature
                step = g / curvature
        if i < 0:
            return False

        cdef const double* row = self.row(i)
        step = min(max(step, self.low[i] - self.beta[i]), self.high[i] - self.beta[i])
        for k in range(self.size):
            self.gradient[k] -= step * (row[k] + 1)
        return self.move(i, step)

    cdef inline bint is_worth_moving(self, int64_t k) noexcept nogil:
        if self.gradient[k] > self.tolerance:
            return self.beta[k] < self.high[k]
        return self.gradient[k] < -self.tolerance and self.beta[k] > self.low[k]

    cdef inline bint move(self, int64_t i, double step) noexcept nogil:
        """Add a step to β_i, landing exactly on a bound. Returns False if rounding swallowed it."""
        cdef double old = self.beta[i]
        if step >= self.high[i] - old:
            self.beta[i] = self.high[i]
        elif step <= self.low[i] - old:
            self.beta[i] = self.low[i]
        else:
            self.beta[i] += step
        return self.beta[i] != old

    cdef const double* row(self, int64_t i) noexcept nogil:
        """Return K(x_i, ·). The row that was asked for before this one stays valid."""
        cdef int64_t wanted[BATCH]
        cdef int n_wanted = 1
        if self.cache.slot_of[i] < 0:
            wanted[0] = i
            if self.cache.prefers_batches:
                n_wanted = self.add_violators(wanted)
            self.cache.compute(wanted, n_wanted, self.team)
        return self.cache.row(i)

    cdef int add_violators(self, int64_t* wanted) noexcept nogil:
        """List the worst violators that have no row after wanted[0], and return the list's size."""
        cdef double violations[BATCH]
        cdef double middle = (self.top + self.bottom) / 2 if self.paired else 0
        cdef double upward, downward, violation, to_beat = 0
        cdef int at, size = 1
        cdef int64_t k
        for k in range(self.size):
            upward = (self.gradient[k] - middle) * (self.beta[k] < self.high[k])
            downward = (middle - self.gradient[k]) * (self.beta[k] > self.low[k])
            violation = max(upward, downward)
            if not violation > to_beat or self.cache.slot_of[k] >= 0 or k == wanted[0]:
                continue

            # The list is kept in falling order, and its last drops out when it is full.
            size = min(size + 1, <int> BATCH)
            at = size - 1
            while at > 1 and violations[at - 1] < violation:
                wanted[at] = wanted[at - 1]
                violations[at] = violations[at - 1]
                at -= 1
            wanted[at] = k
            violations[at] = violation
            if size == BATCH:
                to_beat = violations[size - 1]
        return size
