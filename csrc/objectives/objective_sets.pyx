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
from .labelling_products cimport Difference
from .high_order_table cimport HighOrderTable
from .memory cimport Buffer, append, prefetch, prefetch_range, release, reserve, zeroed
from .separation cimport Objective, Separator, offset_of, scale_of, violation_of
from .stop cimport Stop
from .vector cimport vector_path
from .windows cimport Labelling, add_labelling, bound_rows_of, full_margin, keep

import numpy as np

cdef double STEP_SHARE = 0.1  # of its gap, at which a visit to an example ends


cdef struct Member:
    Labelling labelling
    double alpha
    double lag  # Σ change × the time before it, from which the mean of α follows
    double violation  # when last scored


cdef struct Members:
    Buffer list  # of Member
    Buffer products  # a_c·a_d at c(c + 1)/2 + d, for d ≤ c


cdef inline int count(const Members* members) noexcept nogil:
    return members.list.size // sizeof(Member)


cdef inline Member* member(const Members* members, int c) noexcept nogil:
    return <Member*> members.list.data + c


cdef void drop_idle(Members* members) noexcept nogil:
    cdef double* products = <double*> members.products.data
    cdef int c, d, n = count(members), kept = 0
    cdef int64_t at = 0
    for c in range(n):
        for d in range(c + 1 if member(members, c).alpha > 0 else 0):
            if member(members, d).alpha > 0:
                products[at] = products[<int64_t> c * (c + 1) // 2 + d]
                at += 1
    for c in range(n):
        if member(members, c).alpha > 0:
            member(members, kept)[0] = member(members, c)[0]
            kept += 1
        else:
            free(member(members, c).labelling.changes)
    members.list.size, members.products.size = kept * sizeof(Member), at * sizeof(double)


@cython.final
@cython.no_gc_clear
cdef class ObjectiveSets:
    cdef readonly double gain
    cdef readonly int64_t work
    cdef Objective objective
    cdef HighOrderTable w0, current
    cdef Separator separator
    cdef Difference difference
    cdef Footprint pending
    cdef Stop stop
    cdef Members* sets
    cdef int64_t n_examples, n_unsettled
    cdef int64_t[::1] unsettled
    cdef double[::1] budgets, unspent
    cdef double tolerance  # an example with a gap below this times its budget is left alone
    cdef double clock  # examples visited since the averaging window opened
    cdef object random
    cdef Buffer numbers

    def __cinit__(self, Objective objective not None, w0, budgets, seed, Stop stop not None):
        cdef int64_t n = objective.corpus.n_examples, longest = objective.corpus.longest
        if len(budgets) != n:
            raise ValueError("each example needs a budget")
        self.objective, self.w0, self.stop = objective, objective.checked(w0), stop
        self.sets, self.n_examples = <Members*> zeroed(n * sizeof(Members)), n
        self.budgets, self.unspent = np.array(budgets, float), np.array(budgets, float)
        self.unsettled, self.random = np.zeros(n, np.int64), np.random.default_rng(seed)
        self.difference = Difference(self.w0, longest)
        self.pending = Footprint(longest, self.w0.first.layout.stride)
        self.rescale(1)

    def __dealloc__(self):
        cdef int64_t i, c
        for i in range(self.n_examples):
            for c in range(count(self.sets + i)):
                free(member(self.sets + i, c).labelling.changes)
            free(self.sets[i].list.data)
            free(self.sets[i].products.data)
        release(self.sets)
        free(self.numbers.data)

    @property
    def table(self):
        return self.current.simplest()

    def sweep(self, double negligible):
        self.tolerance = negligible / (np.sum(self.budgets) or 1.0)
        self.current.bound_rows()
        return self.visit(self.random.permutation(self.n_examples), True)

    def polish(self):
        return self.visit(self.random.permutation(self.unsettled[:self.n_unsettled]), False)

    def restart_average(self):
        cdef int64_t i, c
        for i in range(self.n_examples):
            for c in range(count(self.sets + i)):
                member(self.sets + i, c).lag = 0
        self.clock = 0

    def weights(self, bint averaged):
        cdef HighOrderTable table = self.w0.copy(64 * self.w0.n_features)
        cdef double lag_share = 1 / self.clock if averaged and self.clock else 0, amount
        cdef int64_t i, c
        cdef Example example, paired
        cdef Member* cut
        with nogil:
            for i in range(self.n_examples):
                example = example_at(self.objective.corpus, i)
                paired = example_at(self.objective.paired, i)
                for c in range(count(self.sets + i)):
                    cut = member(self.sets + i, c)
                    amount = cut.alpha - cut.lag * lag_share
                    if amount > 0:
                        add_labelling(table, self.pending, &example, &paired, &cut.labelling,
                                      amount * scale_of(self.objective, cut.labelling.loss))
                self.pending.flush(table.first, &example)
        return table.simplest()

    def weighted_loss(self):
        """Σ α b, less what squared slack takes."""
        cdef double total = 0, spent
        cdef int64_t i, c
        cdef Member* cut
        for i in range(self.n_examples):
            spent = 0
            for c in range(count(self.sets + i)):
                cut = member(self.sets + i, c)
                total += cut.alpha * offset_of(self.objective, cut.labelling.loss)
                spent += cut.alpha
            if self.objective.squared and spent > 0:
                total -= spent * spent / (4 * self.budgets[i])
        return total

    def n_support_vectors(self):
        cdef int64_t i, c, total = 0
        for i in range(self.n_examples):
            for c in range(count(self.sets + i)):
                total += member(self.sets + i, c).alpha > 0
        return total

    def rescale(self, double factor):
        cdef int64_t i, c
        for i in range(self.n_examples):
            self.budgets[i] *= factor
            self.unspent[i] *= factor
            for c in range(count(self.sets + i)):
                member(self.sets + i, c).alpha *= factor
        self.separator = Separator(self.objective, self.weights(False), self.stop)
        self.current = self.separator.table

    cdef double visit(self, const int64_t[::1] order, bint decoding) except -1:
        """Step these examples, and return the sum of their gaps."""
        cdef int64_t j, n = order.shape[0]
        cdef double total = 0
        cdef Example ahead
        self.gain, self.work, self.n_unsettled = 0, 0, 0
        with nogil:
            for j in range(n):
                if self.stop.requested:
                    break
                if j + 2 < n:
                    prefetch(self.sets + order[j + 2])
                    ahead = example_at(self.objective.corpus, order[j + 2])
                    prefetch_range(ahead.starts, (ahead.n_tokens + 1) * sizeof(int64_t))
                    prefetch_range(self.sets[order[j + 1]].list.data,
                                   self.sets[order[j + 1]].list.size)
                    ahead = example_at(self.objective.corpus, order[j + 1])
                    prefetch_tokens(&ahead, 0, ahead.n_tokens if decoding else 0)
                self.clock += 1
                if self.budgets[order[j]] > 0:
                    total += self.step(order[j], decoding)
        return total

    cdef double step(self, int64_t i, bint decoding) except -1 nogil:
        """FSMO within one example. Returns the gap that it had."""
        cdef Members* members = self.sets + i
        cdef Example example = example_at(self.objective.corpus, i)
        cdef Example paired = example_at(self.objective.paired, i)
        cdef double* scores = self.separator.trellis.scores
        cdef double budget = self.budgets[i], top = 0, spent = 0, gap = 0
        cdef Member* cut
        cdef int c, n_active = 0
        if decoding:
            drop_idle(members)
            if self.separator.trellis.chain == &self.current.first.edges:
                vector_path.bound_rows(&self.current.first.edges)
            self.separator.separate(i)
            self.work += (example.starts[example.n_tokens] - example.starts[0]
                          + example.n_tokens * (1 + self.separator.trellis.layer // 8))
        else:
            for c in range(count(members)):
                cut = member(members, c)
                self.pending.mark(&example, cut.labelling.changes, cut.labelling.n_changes)
            self.work += 2 * self.pending.score(self.current.first, &example, scores)
        for c in range(count(members)):
            cut = member(members, c)
            cut.violation = violation_of(self.objective, cut.labelling.loss, full_margin(
                self.current, &example, &paired, &cut.labelling, scores))
            top, spent = max(top, cut.violation), spent + cut.alpha
        cdef bint is_new = decoding and self.separator.violation > top
        top = self.separator.violation if is_new else top
        for c in range(count(members)):
            gap += member(members, c).alpha * (top - member(members, c).violation)
        if self.objective.squared:
            # What Σα lacks of its value at this slack serves as the empty cut's share.
            self.unspent[i] = max(0.0, 2 * budget * top - spent)
            gap += budget * (top - spent / (2 * budget)) * (top - spent / (2 * budget))
        else:
            gap += self.unspent[i] * top
        cdef bint moves = gap > self.tolerance * budget
        if moves:
            if is_new:
                self.admit(members, &example, &paired)
            self.solve(i, &example, &paired, spent, gap, decoding)
        self.pending.clear()
        for c in range(count(members)):
            n_active += member(members, c).alpha > 0
        if moves or n_active + (self.objective.squared or self.unspent[i] > 0) > 1:
            self.unsettled[self.n_unsettled] = i
            self.n_unsettled += 1
        return gap

    cdef int admit(self, Members* members, const Example* example,
                   const Example* paired) except -1 nogil:
        """Add the labelling just found, at α = 0."""
        cdef const Labelling* found = &self.separator.found
        cdef const Labelling* other
        cdef double product, scale = scale_of(self.objective, found.loss)
        cdef double square_norm = scale * scale * self.difference.become(example, paired, found)
        cdef int c
        for c in range(count(members)):
            other = &member(members, c).labelling
            product = scale * scale_of(self.objective, other.loss) * self.difference.dot(other)
            append(&members.products, &product, sizeof(double))
        append(&members.products, &square_norm, sizeof(double))
        reserve(&members.list, sizeof(Member))
        cdef Member* cut = member(members, count(members))
        keep(found, &cut.labelling)
        cut.alpha, cut.lag, cut.violation = 0, 0, self.separator.violation
        members.list.size += sizeof(Member)
        return 0

    cdef int solve(self, int64_t i, const Example* example, const Example* paired, double spent,
                   double gap, bint decoding) except -1 nogil:
        """Improve the example's α, with the empty cut in place 0, and bring w up to date."""
        cdef Members* members = self.sets + i
        cdef int64_t c, d, n = count(members) + 1
        reserve(&self.numbers, (n + 2) * n * sizeof(double))
        cdef double* g = <double*> self.numbers.data
        cdef double* alpha = g + n
        cdef double* gram = alpha + n
        cdef const double* product = <double*> members.products.data
        cdef double change, ridge = 0.5 / self.budgets[i] if self.objective.squared else 0
        cdef Member* cut
        g[0], alpha[0], gram[0] = 0, self.unspent[i], 0
        for c in range(1, n):
            cut = member(members, c - 1)
            g[c], alpha[c], gram[c], gram[c * n] = cut.violation - ridge * spent, cut.alpha, 0, 0
            for d in range(1, c + 1):
                gram[c * n + d] = gram[d * n + c] = product[0] + ridge
                product += 1
        self.gain += optimise(gram, n, g, alpha, n, STEP_SHARE * gap, 10 * n)
        self.unspent[i] = alpha[0]
        for c in range(1, n):
            cut = member(members, c - 1)
            change, cut.alpha = alpha[c] - cut.alpha, alpha[c]
            if change != 0:
                cut.lag += change * (self.clock - 1)
                add_labelling(self.current, self.pending, example, paired, &cut.labelling,
                              change * scale_of(self.objective, cut.labelling.loss))
                if decoding:
                    bound_rows_of(self.current, &cut.labelling)
        return self.pending.flush(self.current.first, example)
