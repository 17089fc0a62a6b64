"""Block-coordinate ascent on the n-slack dual, at any order and under any objective.

A constraint is b − w·a ≤ ξ, where a is δΨ times the labelling's scale. Linear slack bounds each
example's Σα by its budget C_i. Squared slack has no bound, and takes (Σα)²/(4C_i) from the dual,
which adds 1/(2C_i) to every product within the example.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from .corpus cimport Example, example_at, prefetch_tokens
from .footprint cimport Footprint
from .fsmo cimport optimise
from .high_order_table cimport HighOrderTable
from .labelling_products cimport Difference
from .memory cimport Buffer, append, prefetch, prefetch_range, release, reserve, zeroed
from .objective cimport Objective, offset_of, scale_of, violation_of
from .separation cimport Separator
from .stop cimport Stop
from .vector cimport vector_path
from .windows cimport Labelling, add_labelling, bound_rows_of, copy_labelling, full_margin

import numpy as np

cdef enum:
    STEPS_PER_CUT = 10  # the most that FSMO takes in a visit

cdef double STEP_SHARE = 0.1  # of its gap, at which a visit to an example ends


cdef struct Cut:
    Labelling labelling
    double alpha
    double lag  # Σ change × the time before it, from which the mean of α follows
    double violation  # when last scored


# One example's working set.
cdef struct CutSet:
    Buffer cuts
    Buffer products  # a_c·a_d at c(c + 1)/2 + d, for d ≤ c


cdef inline int n_cuts(const CutSet* cut_set) noexcept nogil:
    return cut_set.cuts.size // sizeof(Cut)


cdef inline Cut* cut_at(const CutSet* cut_set, int c) noexcept nogil:
    return <Cut*> cut_set.cuts.data + c


cdef inline double total_alpha(const CutSet* cut_set) noexcept nogil:
    cdef double total = 0
    cdef int c
    for c in range(n_cuts(cut_set)):
        total += cut_at(cut_set, c).alpha
    return total


cdef inline int n_in_use(const CutSet* cut_set) noexcept nogil:
    cdef int c, count = 0
    for c in range(n_cuts(cut_set)):
        count += cut_at(cut_set, c).alpha > 0
    return count


cdef void drop_idle(CutSet* cut_set) noexcept nogil:
    """Drop the cuts that have no α, and their products."""
    cdef double* products = <double*> cut_set.products.data
    cdef int64_t n_products = 0
    cdef int c, d
    for c in range(n_cuts(cut_set)):
        if not cut_at(cut_set, c).alpha > 0:
            continue
        for d in range(c + 1):
            if cut_at(cut_set, d).alpha > 0:
                products[n_products] = products[<int64_t> c * (c + 1) // 2 + d]
                n_products += 1
    cut_set.products.size = n_products * sizeof(double)

    cdef int n_kept = 0
    for c in range(n_cuts(cut_set)):
        if cut_at(cut_set, c).alpha > 0:
            cut_at(cut_set, n_kept)[0] = cut_at(cut_set, c)[0]
            n_kept += 1
        else:
            free(cut_at(cut_set, c).labelling.changes)
    cut_set.cuts.size = n_kept * sizeof(Cut)


@cython.final
cdef class ObjectiveSets:
    """The `WorkingSets` of problems/problem.py, with a list of labellings for each example."""

    cdef readonly double gain
    cdef readonly int64_t work
    cdef Objective objective
    cdef HighOrderTable w0, current
    cdef Stop stop
    cdef object random

    # By example.
    cdef int64_t n_examples
    cdef CutSet* sets
    cdef double[::1] budgets, unspent

    cdef int64_t[::1] unsettled  # the examples that are worth another step
    cdef int64_t n_unsettled
    cdef double tolerance  # an example with a gap below this times its budget is left alone
    cdef double clock  # examples visited since the averaging window opened

    # For the example in hand.
    cdef Example example, paired
    cdef Separator separator
    cdef Difference difference
    cdef Footprint pending
    cdef Buffer numbers

    def __cinit__(self, Objective objective not None, w0, budgets, seed, Stop stop not None):
        cdef int64_t n = objective.corpus.n_examples
        if len(budgets) != n:
            raise ValueError("each example needs a budget")
        self.objective = objective
        self.w0 = objective.checked(w0)
        self.stop = stop
        self.random = np.random.default_rng(seed)

        self.sets = <CutSet*> zeroed(n * sizeof(CutSet))
        self.n_examples = n
        self.budgets = np.array(budgets, float)
        self.unspent = np.array(budgets, float)
        self.unsettled = np.zeros(n, np.int64)

        self.difference = Difference(self.w0, objective.corpus.longest)
        self.pending = Footprint(objective.corpus.longest, self.w0.first.layout.stride)
        self.rescale(1)

    def __dealloc__(self):
        cdef int64_t i, c
        for i in range(self.n_examples):
            for c in range(n_cuts(self.sets + i)):
                free(cut_at(self.sets + i, c).labelling.changes)
            free(self.sets[i].cuts.data)
            free(self.sets[i].products.data)
        release(self.sets)
        free(self.numbers.data)

    @property
    def table(self):
        return self.current.simplest()

    def sweep(self, double negligible):
        self.tolerance = negligible / (np.sum(self.budgets) or 1.0)
        self.current.bound_rows()
        return self.visit_all(self.random.permutation(self.n_examples), True)

    def polish(self):
        return self.visit_all(self.random.permutation(self.unsettled[:self.n_unsettled]), False)

    def restart_average(self):
        cdef int64_t i, c
        for i in range(self.n_examples):
            for c in range(n_cuts(self.sets + i)):
                cut_at(self.sets + i, c).lag = 0
        self.clock = 0

    def weights(self, bint averaged):
        cdef double lag_share = 0
        if averaged and self.clock:
            lag_share = 1 / self.clock

        cdef HighOrderTable table = self.w0.copy(64 * self.w0.n_features)
        cdef int64_t i, c
        cdef double alpha
        cdef Cut* cut
        with nogil:
            for i in range(self.n_examples):
                self.take_up(i)
                for c in range(n_cuts(self.sets + i)):
                    cut = cut_at(self.sets + i, c)
                    alpha = cut.alpha - cut.lag * lag_share
                    if alpha > 0:
                        self.add_cut_to(table, cut, alpha)
                self.pending.flush(table.first, &self.example)
        return table.simplest()

    def weighted_loss(self):
        """Return Σ α b, less what squared slack takes."""
        cdef double spent, total = 0
        cdef int64_t i, c
        cdef Cut* cut
        for i in range(self.n_examples):
            for c in range(n_cuts(self.sets + i)):
                cut = cut_at(self.sets + i, c)
                total += cut.alpha * offset_of(self.objective, cut.labelling.loss)

            spent = total_alpha(self.sets + i)
            if self.objective.squared and spent > 0:
                total -= spent * spent / (4 * self.budgets[i])
        return total

    def n_support_vectors(self):
        cdef int64_t i, total = 0
        for i in range(self.n_examples):
            total += n_in_use(self.sets + i)
        return total

    def rescale(self, double factor):
        cdef int64_t i, c
        for i in range(self.n_examples):
            self.budgets[i] *= factor
            self.unspent[i] *= factor
            for c in range(n_cuts(self.sets + i)):
                cut_at(self.sets + i, c).alpha *= factor

        self.separator = Separator(self.objective, self.weights(False), self.stop)
        self.current = self.separator.table

    cdef inline void take_up(self, int64_t i) noexcept nogil:
        self.example = example_at(self.objective.corpus, i)
        self.paired = example_at(self.objective.paired, i)

    cdef inline int add_cut_to(self, HighOrderTable table, const Cut* cut,
                               double alpha) except -1 nogil:
        return add_labelling(table, self.pending, &self.example, &self.paired, &cut.labelling,
                             alpha * scale_of(self.objective, cut.labelling.loss))

    cdef double visit_all(self, const int64_t[::1] order, bint decoding) except? -1:
        """Visit these examples in turn, and return the sum of their gaps."""
        self.gain = 0
        self.work = 0
        self.n_unsettled = 0

        cdef double total = 0
        cdef int64_t j
        with nogil:
            for j in range(order.shape[0]):
                if self.stop.requested:
                    break
                if j + 2 < order.shape[0]:
                    self.look_ahead(order[j + 1], order[j + 2], decoding)
                self.clock += 1
                if self.budgets[order[j]] > 0:
                    total += self.visit(order[j], decoding)
        return total

    cdef inline void look_ahead(self, int64_t near, int64_t far, bint decoding) noexcept nogil:
        """Fetch the next example's cuts and features, and the way to those of the one after it."""
        cdef Example example = example_at(self.objective.corpus, far)
        prefetch(self.sets + far)
        prefetch_range(example.starts, (example.n_tokens + 1) * sizeof(int64_t))

        prefetch_range(self.sets[near].cuts.data, self.sets[near].cuts.size)
        if decoding:
            example = example_at(self.objective.corpus, near)
            prefetch_tokens(&example, 0, example.n_tokens)

    cdef double visit(self, int64_t i, bint decoding) except? -1 nogil:
        """Run FSMO within one example, and return the gap that it had."""
        cdef CutSet* cut_set = self.sets + i
        self.take_up(i)
        if decoding:
            drop_idle(cut_set)
            self.decode(i)
        else:
            self.score_changes(cut_set)

        cdef double slack = self.update_violations(cut_set)
        cdef bint has_new_cut = decoding and self.separator.violation > slack
        if has_new_cut:
            slack = self.separator.violation

        cdef double gap = self.find_gap(i, slack)
        cdef bint moves = gap > self.tolerance * self.budgets[i]
        if moves:
            if has_new_cut:
                self.admit(cut_set)
            self.solve(i, gap, decoding)
        self.pending.clear()

        # An example whose whole budget is on one cut, or on none, is likely to stay so.
        cdef bint uses_empty_cut = self.objective.squared or self.unspent[i] > 0
        if moves or n_in_use(cut_set) + uses_empty_cut > 1:
            self.unsettled[self.n_unsettled] = i
            self.n_unsettled += 1
        return gap

    cdef inline int decode(self, int64_t i) except -1 nogil:
        """Find the most violated labelling, which also scores every label of every token."""
        if self.separator.trellis.chain == &self.current.first.edges:
            vector_path.bound_rows(&self.current.first.edges)
        self.separator.separate(i)

        self.work += self.example.starts[self.example.n_tokens] - self.example.starts[0]
        self.work += self.example.n_tokens * (1 + self.separator.trellis.layer // 8)
        return 0

    cdef inline int score_changes(self, const CutSet* cut_set) except -1 nogil:
        """Score only the labels that the cuts need."""
        cdef const Labelling* labelling
        cdef int c
        for c in range(n_cuts(cut_set)):
            labelling = &cut_at(cut_set, c).labelling
            self.pending.mark(&self.example, labelling.changes, labelling.n_changes)
        self.work += 2 * self.pending.score(self.current.first, &self.example,
                                            self.separator.trellis.scores)
        return 0

    cdef inline double update_violations(self, CutSet* cut_set) noexcept nogil:
        """Set each cut's violation from the scores, and return the greatest, or 0."""
        cdef double margin, greatest = 0
        cdef Cut* cut
        cdef int c
        for c in range(n_cuts(cut_set)):
            cut = cut_at(cut_set, c)
            margin = full_margin(self.current, &self.example, &self.paired, &cut.labelling,
                                 self.separator.trellis.scores)
            cut.violation = violation_of(self.objective, cut.labelling.loss, margin)
            greatest = max(greatest, cut.violation)
        return greatest

    cdef inline double find_gap(self, int64_t i, double slack) noexcept nogil:
        """Return the example's gap. With squared slack, also set its unspent budget."""
        cdef const CutSet* cut_set = self.sets + i
        cdef double gap = 0
        cdef int c
        for c in range(n_cuts(cut_set)):
            gap += cut_at(cut_set, c).alpha * (slack - cut_at(cut_set, c).violation)
        if not self.objective.squared:
            return gap + self.unspent[i] * slack

        # At the optimum Σα = 2 × budget × slack. What it lacks of that is the empty cut's share.
        cdef double budget = self.budgets[i], spent = total_alpha(cut_set)
        cdef double shortfall = slack - spent / (2 * budget)
        self.unspent[i] = max(0.0, 2 * budget * slack - spent)
        return gap + budget * shortfall * shortfall

    cdef int admit(self, CutSet* cut_set) except -1 nogil:
        """Add the labelling that was just found, at α = 0, and its products with the others."""
        cdef const Labelling* found = &self.separator.found
        cdef double scale = scale_of(self.objective, found.loss)
        cdef double square_norm = scale * scale * self.difference.store(&self.example, &self.paired,
                                                                        found)
        cdef const Labelling* other
        cdef double product
        cdef int c
        for c in range(n_cuts(cut_set)):
            other = &cut_at(cut_set, c).labelling
            product = scale * scale_of(self.objective, other.loss) * self.difference.dot(other)
            append(&cut_set.products, &product, sizeof(double))
        append(&cut_set.products, &square_norm, sizeof(double))

        reserve(&cut_set.cuts, sizeof(Cut))
        cdef Cut* cut = cut_at(cut_set, n_cuts(cut_set))
        copy_labelling(found, &cut.labelling)
        cut.alpha = 0
        cut.lag = 0
        cut.violation = self.separator.violation
        cut_set.cuts.size += sizeof(Cut)
        return 0

    cdef int solve(self, int64_t i, double gap, bint decoding) except -1 nogil:
        """Improve the example's α, and bring w up to date."""
        cdef CutSet* cut_set = self.sets + i
        cdef int64_t c, n = n_cuts(cut_set) + 1
        reserve(&self.numbers, (n + 2) * n * sizeof(double))
        cdef double* gradient = <double*> self.numbers.data
        cdef double* alpha = gradient + n
        cdef double* gram = alpha + n
        self.fill_problem(i, gradient, alpha, gram)
        self.gain += optimise(gram, n, gradient, alpha, n, STEP_SHARE * gap, STEPS_PER_CUT * n)

        self.unspent[i] = alpha[0]
        cdef double change
        cdef Cut* cut
        for c in range(1, n):
            cut = cut_at(cut_set, c - 1)
            change = alpha[c] - cut.alpha
            if change == 0:
                continue

            cut.alpha = alpha[c]
            cut.lag += change * (self.clock - 1)
            self.add_cut_to(self.current, cut, change)
            if decoding:
                bound_rows_of(self.current, &cut.labelling)
        return self.pending.flush(self.current.first, &self.example)

    cdef inline void fill_problem(self, int64_t i, double* gradient, double* alpha,
                                  double* gram) noexcept nogil:
        """Lay out the example's cuts for FSMO, after the empty cut in place 0."""
        cdef const CutSet* cut_set = self.sets + i
        cdef int64_t c, d, n = n_cuts(cut_set) + 1
        gradient[0] = 0
        alpha[0] = self.unspent[i]
        for c in range(n):
            gram[c] = 0
            gram[c * n] = 0

        cdef double ridge = 0.5 / self.budgets[i] if self.objective.squared else 0
        cdef double spent = total_alpha(cut_set)
        cdef const double* product = <double*> cut_set.products.data
        for c in range(1, n):
            gradient[c] = cut_at(cut_set, c - 1).violation - ridge * spent
            alpha[c] = cut_at(cut_set, c - 1).alpha
            for d in range(1, c + 1):
                gram[c * n + d] = product[0] + ridge
                gram[d * n + c] = product[0] + ridge
                product += 1
