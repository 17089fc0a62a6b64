"""The n-slack dual of a structure of parts: each example's labellings, with their α.

Place 0 of a working set is the empty labelling, which holds the unspent budget.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from .corpus cimport Corpus, Example, dense_row, example_at
from .fsmo cimport optimise, working_gap
from .memory cimport Buffer, append, release, reserve, zeroed
from .parts cimport TRANSITIONS, Part, Search, block_of, n_parts, row_of
from .stop cimport Stop
from .vector cimport View

import numpy as np

cdef enum:
    MOST_STEPS = 50  # in one visit

cdef double GAP_LEFT = 0.05  # the share of its gap at which a visit stops


cdef struct Labelling:
    Buffer parts  # of δΨ, merged
    double loss
    double alpha
    double lag  # Σ step × the time of the step, since the average began


cdef struct WorkingSet:
    Buffer labellings  # empty until there is one besides the empty labelling
    Buffer gram  # double, the lower triangle row by row


cdef enum Action:
    ADD, CLEAR, DOT


cdef inline int size_of(const WorkingSet* own) noexcept nogil:
    return own.labellings.size // sizeof(Labelling)


cdef inline double act(Action action, double* place, double value) noexcept nogil:
    if action == ADD:
        place[0] += value
    elif action == CLEAR:
        place[0] = 0
    return place[0] * value


cdef inline double over_row(Action action, Search search, int64_t i, Part part,
                            double* vector) noexcept nogil:
    """Add a part's features to a vector, clear them from it, or return their product with it."""
    cdef int64_t row = row_of(part), j
    if block_of(part) == TRANSITIONS:
        return act(action, vector + row, part.amount)

    cdef Example example = example_at(<Corpus> search.blocks[block_of(part)].corpus, i)
    cdef const View* view
    cdef const float* values
    cdef double total = 0, value
    cdef int v
    for j in range(example.starts[row], example.starts[row + 1]):
        value = example.values[j] if example.values else 1
        total += act(action, vector + example.ids[j], part.amount * value)

    for v in range(example.n_views):
        view = example.views + v
        values = dense_row(&example, view, row)
        for j in range(view.width if values else 0):
            total += act(action, vector + view.ids[j], part.amount * (view.scale * values[j]))
    return total


cdef void drop_idle(WorkingSet* own) noexcept nogil:
    """Forget the labellings whose α is 0."""
    cdef Labelling* labellings = <Labelling*> own.labellings.data
    cdef double* gram = <double*> own.gram.data
    cdef int n = size_of(own), kept = 0, c, d
    cdef Py_ssize_t at = 0, filled = 0
    for c in range(n):
        for d in range(c + 1):
            if (c == 0 or labellings[c].alpha > 0) and (d == 0 or labellings[d].alpha > 0):
                gram[filled] = gram[at]
                filled += 1
            at += 1

    for c in range(n):
        if c == 0 or labellings[c].alpha > 0:
            labellings[kept] = labellings[c]
            kept += 1
        else:
            free(labellings[c].parts.data)
    own.labellings.size = kept * sizeof(Labelling)
    own.gram.size = filled * sizeof(double)


@cython.final
cdef class PartSets:
    """Steps the weights of a search, which must start as w0."""

    cdef Search search
    cdef Stop stop
    cdef WorkingSet* sets
    cdef int64_t n_examples
    cdef double[::1] budgets
    cdef double[::1] vector  # one column of a δΨ, by feature; all zeros between uses
    cdef Buffer numbers  # for one visit
    cdef Buffer places  # Py_ssize_t: how far each labelling's parts have been read
    cdef double clock  # visits since the average began
    cdef readonly double gain
    cdef readonly int64_t work

    def __cinit__(self, Search search not None, budgets, Stop stop not None):
        search.check_labelled()
        if len(budgets) != search.n_examples:
            raise ValueError("each example needs a budget")

        self.search = search
        self.stop = stop
        self.budgets = np.array(budgets, float)
        self.vector = np.zeros(max([max(x.n_features, x.n_labels) for x in search.corpora]))
        self.sets = <WorkingSet*> zeroed(search.n_examples * sizeof(WorkingSet))
        self.n_examples = search.n_examples

    def __dealloc__(self):
        cdef int64_t i, c
        for i in range(self.n_examples):
            for c in range(size_of(self.sets + i)):
                free(self.labelling(i, c).parts.data)
            free(self.sets[i].labellings.data)
            free(self.sets[i].gram.data)
        release(self.sets)
        free(self.numbers.data)
        free(self.places.data)

    cdef inline Labelling* labelling(self, int64_t i, int c) noexcept nogil:
        return <Labelling*> self.sets[i].labellings.data + c

    cdef inline double gradient(self, const Buffer* parts, double loss) noexcept nogil:
        return loss - self.search.product(<Part*> parts.data, n_parts(parts))

    cdef int extend(self, int64_t i, const Buffer* parts, double loss,
                    double alpha) except -1 nogil:
        """Add a labelling to example i's set, with its row of the Gram matrix."""
        cdef WorkingSet* own = self.sets + i
        cdef Labelling new = Labelling(Buffer(NULL, 0, 0), loss, alpha, 0)
        cdef int n = size_of(own) + 1, c
        reserve(&own.labellings, sizeof(Labelling))
        reserve(&own.gram, n * sizeof(double))
        reserve(&self.places, n * sizeof(Py_ssize_t))
        if parts != NULL and parts.size:
            append(&new.parts, parts.data, parts.size)
        append(&own.labellings, &new, sizeof(Labelling))

        cdef double* products = <double*> (own.gram.data + own.gram.size)
        own.gram.size += n * sizeof(double)
        for c in range(n):
            products[c] = 0
            (<Py_ssize_t*> self.places.data)[c] = 0

        # Parts meet only within a column, so the new δΨ is spread out one column at a time.
        cdef const Part* listed = <Part*> new.parts.data
        cdef Py_ssize_t first = 0, end, at
        while first < n_parts(&new.parts):
            end = first
            while end < n_parts(&new.parts) and listed[end].key >> 32 == listed[first].key >> 32:
                over_row(ADD, self.search, i, listed[end], &self.vector[0])
                end += 1
            for c in range(n):
                products[c] += self.column_product(i, c, listed[first])
            for at in range(first, end):
                over_row(CLEAR, self.search, i, listed[at], &self.vector[0])
            first = end
        return 0

    cdef double column_product(self, int64_t i, int c, Part column) noexcept nogil:
        """Return the vector's product with labelling c in one column. Columns come in order."""
        cdef const Buffer* parts = &self.labelling(i, c).parts
        cdef const Part* listed = <Part*> parts.data
        cdef Py_ssize_t* at = <Py_ssize_t*> self.places.data + c
        cdef double total = 0
        while at[0] < n_parts(parts) and listed[at[0]].key >> 32 <= column.key >> 32:
            if listed[at[0]].key >> 32 == column.key >> 32:
                total += over_row(DOT, self.search, i, listed[at[0]], &self.vector[0])
            at[0] += 1
        return total

    cdef int take_violator(self, int64_t i) except -1 nogil:
        """Decode the scored example, and keep the result if it beats all of its set."""
        cdef double loss = self.search.find_violator(i), top = 0
        cdef int c
        for c in range(1, size_of(self.sets + i)):
            top = max(top, self.gradient(&self.labelling(i, c).parts, self.labelling(i, c).loss))
        if not self.gradient(&self.search.parts, loss) > top:
            return 0

        if size_of(self.sets + i) == 0:
            self.extend(i, NULL, 0, self.budgets[i])
        return self.extend(i, &self.search.parts, loss, 0)

    cdef double step(self, int64_t i, double negligible) except? -1 nogil:
        """Take FSMO steps in the scored example's set, and return the gap that it had."""
        cdef int n = size_of(self.sets + i), c, d, top
        reserve(&self.numbers, (<Py_ssize_t> n + 2) * n * sizeof(double))
        cdef double* g = <double*> self.numbers.data
        cdef double* alpha = g + n
        cdef double* gram = alpha + n
        cdef Labelling* labelling
        for c in range(n):
            labelling = self.labelling(i, c)
            g[c] = self.gradient(&labelling.parts, labelling.loss)
            alpha[c] = labelling.alpha
        cdef double gap = working_gap(g, alpha, n, &top)
        if gap <= negligible:
            return gap

        cdef const double* triangle = <double*> self.sets[i].gram.data
        for c in range(n):
            for d in range(c + 1):
                gram[c * n + d] = gram[d * n + c] = triangle[c * (c + 1) // 2 + d]
        self.gain += optimise(gram, n, g, alpha, n, GAP_LEFT * gap, MOST_STEPS)

        self.search.parts.size = 0
        for c in range(n):
            labelling = self.labelling(i, c)
            self.search.gather(<Part*> labelling.parts.data, n_parts(&labelling.parts),
                               alpha[c] - labelling.alpha)
            labelling.lag += self.clock * (alpha[c] - labelling.alpha)
            labelling.alpha = alpha[c]
        self.search.add_gathered(i)
        self.work += n_parts(&self.search.parts)
        return gap

    def visit(self, const int64_t[::1] order not None, bint decodes, double negligible):
        """Step those examples in turn, and return the sum of the gaps met.

        An example whose gap is at most negligible is left alone.
        """
        cdef double gaps = 0
        cdef int64_t at, i
        if not 0 <= np.min(order, initial=0) <= np.max(order, initial=0) < self.n_examples:
            raise ValueError("the order must be of the examples")

        self.gain = 0
        self.work = 1
        with nogil:
            for at in range(order.shape[0]):
                i = order[at]
                if self.stop.requested:
                    break
                if not decodes and size_of(self.sets + i) < 2:
                    continue

                self.search.score(i)
                self.work += example_at(<Corpus> self.search.blocks[0].corpus, i).n_tokens
                self.clock += 1
                if decodes:
                    self.take_violator(i)
                if size_of(self.sets + i) > 1:
                    gaps += self.step(i, negligible)
        self.search.refresh()
        return gaps

    def restart_average(self):
        cdef int64_t i, c
        self.clock = 0
        for i in range(self.n_examples):
            drop_idle(self.sets + i)
            for c in range(size_of(self.sets + i)):
                self.labelling(i, c).lag = 0

    def add_to(self, Search search not None, double of_alpha, double of_lag):
        """Add Σ (of_alpha × α + of_lag × mean lag) δΨ to the weights of a search of the same data.

        The mean of α since the average began is α less the mean lag.
        """
        cdef Labelling* labelling
        cdef int64_t i, c
        if search.corpora != self.search.corpora:
            raise ValueError("the search is of other data")

        of_lag /= self.clock + 1
        with nogil:
            for i in range(self.n_examples):
                search.parts.size = 0
                for c in range(1, size_of(self.sets + i)):
                    labelling = self.labelling(i, c)
                    search.gather(<Part*> labelling.parts.data, n_parts(&labelling.parts),
                                  of_alpha * labelling.alpha + of_lag * labelling.lag)
                search.add_gathered(i)
        search.refresh()

    def rescale(self, double factor):
        """Multiply the budgets, and every α with them."""
        cdef int64_t i, c
        self.restart_average()
        self.add_to(self.search, factor - 1, 0)
        for i in range(self.n_examples):
            self.budgets[i] *= factor
            for c in range(size_of(self.sets + i)):
                self.labelling(i, c).alpha *= factor

    def weighted_loss(self):
        cdef double total = 0
        cdef int64_t i, c
        for i in range(self.n_examples):
            for c in range(1, size_of(self.sets + i)):
                total += self.labelling(i, c).alpha * self.labelling(i, c).loss
        return total

    def n_support_vectors(self):
        cdef int64_t i, c, count = 0
        for i in range(self.n_examples):
            for c in range(1, size_of(self.sets + i)):
                count += self.labelling(i, c).alpha > 0
        return count
