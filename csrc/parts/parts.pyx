"""Structures whose Ψ is a sum of parts, each a row of features paired with a column of weights.

Such a structure only has to find its argmax from the scores of rows. Both solvers' needs follow
from the parts of δΨ: the cuts of 1-slack are here, and the working sets of n-slack in part_sets.
"""

cimport cython
from libc.stdlib cimport free, qsort

from .corpus cimport Corpus, Example, dense_row, emit, example_at
from .memory cimport reserve
from .stop cimport Stop
from .table cimport Table, add_weight
from .vector cimport View, vector_path

import numpy as np


cdef int compare_keys(const void* one, const void* other) noexcept nogil:
    cdef uint64_t first = (<const Part*> one).key, second = (<const Part*> other).key
    return (first > second) - (first < second)


cdef void merge_parts(Buffer* buffer) noexcept nogil:
    """Sort the parts, add up those with one key, and drop those that cancel."""
    cdef Part* parts = <Part*> buffer.data
    cdef Py_ssize_t n = n_parts(buffer), at = 0, kept = 0
    cdef Part total
    if n > 1:
        qsort(parts, n, sizeof(Part), compare_keys)

    while at < n:
        total = Part(parts[at].key, 0)
        while at < n and parts[at].key == total.key:
            total.amount += parts[at].amount
            at += 1
        if total.amount != 0:
            parts[kept] = total
            kept += 1
    buffer.size = kept * sizeof(Part)


cdef int add_row(Table table, const Example* example, Part part) except -1 nogil:
    cdef int64_t row = row_of(part), j
    cdef int column = column_of(part), v
    cdef const View* view
    cdef const float* values
    cdef double value
    for j in range(example.starts[row], example.starts[row + 1]):
        value = example.values[j] if example.values else 1
        add_weight(table, example.ids[j], column, part.amount * value)

    for v in range(example.n_views):
        view = example.views + v
        values = dense_row(example, view, row)
        for j in range(view.width if values else 0):
            add_weight(table, view.ids[j], column, part.amount * (view.scale * values[j]))
    return 0


cdef class Search:
    """The argmax of one structure with fixed tables, and one thread's memory for finding it.

    Block b pairs corpora[b] with tables[b]. Every corpus has the same examples.
    """

    def __init__(self, tuple corpora not None, tuple tables not None):
        cdef Corpus corpus
        cdef Table table
        if self.n_blocks or not 0 < len(corpora) == len(tables) <= MOST_BLOCKS:
            raise ValueError("each corpus needs a table")

        self.corpora = corpora
        self.tables = tables
        self.n_examples = corpora[0].n_examples
        for corpus, table in zip(corpora, tables):
            if corpus is None or table is None or corpus.n_examples != self.n_examples:
                raise ValueError("the corpora must have the same examples")
            corpus.check_fits(table, False)
            self.blocks[self.n_blocks].corpus = <void*> corpus
            self.blocks[self.n_blocks].table = <void*> table
            self.blocks[self.n_blocks].stride = table.layout.stride
            self.n_blocks += 1

    def __dealloc__(self):
        for b in range(self.n_blocks):
            free(self.blocks[b].scores.data)
        free(self.parts.data)

    cdef int check_labelled(self) except -1:
        raise NotImplementedError

    cdef double list_violator(self, int64_t i) except -1 nogil:
        """List the parts of δΨ for the argmax of L + w·Ψ, in any order, and return its L."""
        with gil:
            raise NotImplementedError

    cdef int score(self, int64_t i) except -1 nogil:
        """Score every row of example i."""
        cdef Example example
        cdef Block* block
        cdef int b
        for b in range(self.n_blocks):
            block = self.blocks + b
            example = example_at(<Corpus> block.corpus, i)
            reserve(&block.scores, example.n_tokens * block.stride * sizeof(double))
            emit(&(<Table> block.table).layout, &example, <double*> block.scores.data)
        return 0

    cdef double find_violator(self, int64_t i) except -1 nogil:
        """Leave the scored example's most violated δΨ in parts, and return its L."""
        self.parts.size = 0
        cdef double loss = self.list_violator(i)
        merge_parts(&self.parts)
        return loss

    cdef double product(self, const Part* parts, Py_ssize_t n) noexcept nogil:
        """Return w·δΨ for some parts of the scored example."""
        cdef const Transitions* edges = &(<Table> self.blocks[0].table).edges
        cdef const double* row
        cdef double total = 0
        cdef Py_ssize_t at
        for at in range(n):
            if block_of(parts[at]) == TRANSITIONS:
                row = edges.weights + row_of(parts[at]) * edges.stride
            else:
                row = scores_at(self.blocks + block_of(parts[at]), row_of(parts[at]))
            total += parts[at].amount * row[column_of(parts[at])]
        return total

    cdef int gather(self, const Part* parts, Py_ssize_t n, double factor) except -1 nogil:
        """List a multiple of some parts."""
        cdef Py_ssize_t at
        cdef Part scaled
        for at in range(n if factor else 0):
            scaled = Part(parts[at].key, factor * parts[at].amount)
            append(&self.parts, &scaled, sizeof(Part))
        return 0

    cdef int add_gathered(self, int64_t i) except -1 nogil:
        """Add the listed parts of example i to the weights. Call refresh after the last."""
        cdef Example example
        cdef const Block* block
        cdef Py_ssize_t at
        cdef Part part
        merge_parts(&self.parts)
        for at in range(n_parts(&self.parts)):
            part = (<Part*> self.parts.data)[at]
            if block_of(part) == TRANSITIONS:
                self.add_transition(part)
            else:
                block = self.blocks + block_of(part)
                example = example_at(<Corpus> block.corpus, i)
                add_row(<Table> block.table, &example, part)
        return 0

    cdef void add_transition(self, Part part) noexcept nogil:
        cdef Transitions* edges = &(<Table> self.blocks[0].table).edges
        change_transition(edges, row_of(part), column_of(part), part.amount)

    def refresh(self):
        """Work out afresh the bounds that Viterbi takes from the transitions."""
        cdef Table table = self.tables[0]
        if table.edges.weights != NULL:
            vector_path.bound_rows(&table.edges)

    def violations(self, int64_t first, int64_t end, Stop stop not None, Cut cut=None):
        """Return max_y [L − w·δΨ] for some examples. An empty cut receives each argmax."""
        self.check_labelled()
        if not 0 <= first <= end <= self.n_examples:
            raise ValueError("there are no such examples")
        if cut is not None:
            cut.open(self)

        cdef double[::1] found = np.zeros(end - first)
        cdef double loss, margin
        cdef int64_t i
        with nogil:
            for i in range(first, end):
                if stop.requested:
                    break
                self.score(i)
                loss = self.find_violator(i)
                margin = self.product(<Part*> self.parts.data, n_parts(&self.parts))
                found[i - first] = max(0.0, loss - margin)
                if cut is not None and loss > margin:
                    cut.keep(i, &self.parts)
        return np.asarray(found)

    def products(self, cuts, const double[::1] shares not None, Stop stop not None):
        """Return Σ_i shares[i] w·δΨ_i for each cut."""
        cdef Bundle bundle = Bundle(self, cuts, shares)
        cdef double[::1] totals = np.zeros(bundle.n_cuts)
        cdef const Part* parts
        cdef Py_ssize_t n
        cdef int64_t i, c
        with nogil:
            for i in range(self.n_examples):
                if stop.requested:
                    break
                self.score(i)
                for c in range(bundle.n_cuts):
                    parts = bundle.parts_of(c, i, &n)
                    totals[c] += shares[i] * self.product(parts, n)
        return np.asarray(totals)

    def add_cuts(self, cuts, const double[::1] amounts not None,
                 const double[::1] shares not None, Stop stop not None):
        """Add Σ_c amounts[c] Σ_i shares[i] δΨ_ci to the weights."""
        cdef Bundle bundle = Bundle(self, cuts, shares)
        cdef const Part* parts
        cdef Py_ssize_t n
        cdef int64_t i, c
        if len(amounts) != bundle.n_cuts:
            raise ValueError("each cut needs an amount")

        with nogil:
            for i in range(self.n_examples):
                if stop.requested:
                    break
                self.parts.size = 0
                for c in range(bundle.n_cuts):
                    parts = bundle.parts_of(c, i, &n)
                    self.gather(parts, n, amounts[c] * shares[i])
                self.add_gathered(i)
        self.refresh()


@cython.final
cdef class Cut:
    """One labelling of every example, as the parts of its δΨ."""

    cdef tuple corpora  # that it was found on
    cdef Buffer parts
    cdef int64_t[:, ::1] extents  # [example, (its first part, its number of parts)]

    def __dealloc__(self):
        free(self.parts.data)

    cdef int open(self, Search search) except -1:
        self.corpora = search.corpora
        self.parts.size = 0
        self.extents = np.zeros((search.n_examples, 2), np.int64)
        return 0

    cdef int keep(self, int64_t i, const Buffer* parts) except -1 nogil:
        self.extents[i, 0] = n_parts(&self.parts)
        self.extents[i, 1] = n_parts(parts)
        if parts.size:
            append(&self.parts, parts.data, parts.size)
        return 0


@cython.final
cdef class Bundle:
    """Cuts that were checked against a search, and can be read without the GIL."""

    cdef tuple cuts
    cdef Buffer pointers
    cdef int64_t n_cuts

    def __cinit__(self, Search search not None, cuts, shares):
        cdef Cut cut
        cdef void* pointer
        if len(shares) != search.n_examples:
            raise ValueError("each example needs a share")

        self.cuts = tuple(cuts)
        self.n_cuts = len(self.cuts)
        for cut in self.cuts:
            if cut is None or cut.corpora != search.corpora:
                raise ValueError("a cut was found on other data")
            pointer = <void*> cut
            append(&self.pointers, &pointer, sizeof(pointer))

    def __dealloc__(self):
        free(self.pointers.data)

    cdef const Part* parts_of(self, int64_t c, int64_t i, Py_ssize_t* n) noexcept nogil:
        cdef void* cut = (<void**> self.pointers.data)[c]
        n[0] = (<Cut> cut).extents[i, 1]
        return <Part*> (<Cut> cut).parts.data + (<Cut> cut).extents[i, 0]
