"""The weights of a chain that looks back further than first-order transitions do."""

cimport cython

from .numbers cimport round_to_digits
from .vector cimport vector_path

import numpy as np

cdef enum:
    HIGHEST_ORDER = 3
    MOST_LABELS = 256  # what the vector loops have room for


@cython.final
cdef class HighOrderTable:
    """`runs` holds the transitions of order 2, and then of order 3, where there are any."""

    def __cinit__(self, Table first not None, runs=(), Table pairs=None, bint every_feature=False):
        check_shapes(first, runs, pairs)
        self.first = first
        self.pairs = pairs
        self.every_feature = every_feature
        self.order = 1 + len(runs)
        self.n_labels = first.layout.n_labels
        self.n_features = first.n_features

        cdef int order
        self.powers[0] = 1
        for order in range(1, self.order + 2):
            self.powers[order] = self.powers[order - 1] * self.n_labels

        self.arrays = []
        for order in range(2, self.order + 1):
            self.runs[order] = keep_padded(self, runs[order - 2])
        if runs:
            self.highest = keep_padded(self, np.zeros(self.powers[self.order]))
            self.lowest = keep_padded(self, np.zeros(self.powers[self.order]))
        self.bound_rows()

    cdef void bound_row(self, int64_t row) noexcept nogil:
        cdef const double* weights = self.runs[self.order] + row * self.n_labels
        cdef double high = weights[0], low = weights[0]
        cdef int label
        for label in range(1, self.n_labels):
            high = max(high, weights[label])
            low = min(low, weights[label])
        self.highest[row] = high
        self.lowest[row] = low

    cdef void bound_rows(self) noexcept nogil:
        cdef int64_t row
        if self.order > 1:
            for row in range(self.powers[self.order]):
                self.bound_row(row)

    cdef object simplest(self):
        """Make the weights ready to decode with, and return the plain table if that is all."""
        self.bound_rows()
        if self.first.edges.weights != NULL:
            vector_path.bound_rows(&self.first.edges)
        if self.order == 1 and self.pairs is None:
            return self.first
        return self

    def transitions(self):
        """Return views of the runs, each with an axis for each of its labels."""
        views = []
        for order in range(2, self.order + 1):
            shape = (self.n_labels,) * (order + 1)
            views.append(self.arrays[order - 2][:self.powers[order + 1]].reshape(shape))
        return tuple(views)

    def copy(self, size_t room=0):
        pairs = None if self.pairs is None else self.pairs.copy(room)
        return HighOrderTable(self.first.copy(room), self.transitions(), pairs, self.every_feature)

    def compare(self, HighOrderTable origin not None, int threads=1):
        """Return what `Table.compare` does, over the weights of every order."""
        parts = [self.first.compare(origin.first, threads)]
        if self.pairs is not None:
            parts.append(self.pairs.compare(origin.pairs, threads))
        for run, start in zip(self.transitions(), origin.transitions(), strict=True):
            change = run - start
            parts.append((np.square(change).sum(), (start * change).sum(), np.abs(run).max()))

        distances, drifts, sizes = zip(*parts)
        return float(sum(distances)), float(sum(drifts)), float(max(sizes))

    def round_changed(self, HighOrderTable origin not None, int digits, int threads=1):
        """Do what `Table.round_changed` does, to the weights of every order."""
        if origin.order != self.order:
            raise ValueError("the tables differ in shape")
        self.first.round_changed(origin.first, digits, threads)
        if self.pairs is not None:
            self.pairs.round_changed(origin.pairs, digits, threads)

        cdef int64_t j
        cdef int order
        for order in range(2, self.order + 1):
            for j in range(self.powers[order + 1]):
                if self.runs[order][j] != origin.runs[order][j]:
                    self.runs[order][j] = round_to_digits(self.runs[order][j], digits)
        self.bound_rows()


cdef int check_shapes(Table first, runs, Table pairs) except -1:
    cdef int k = first.layout.n_labels
    if 1 + len(runs) > HIGHEST_ORDER or (runs and k > MOST_LABELS):
        raise ValueError("the order is too high, or there are too many labels for it")
    for order, run in enumerate(runs, 2):
        if np.shape(run) != (k,) * (order + 1):
            raise ValueError("transitions must cover the labels")
    if pairs is not None and (pairs.n_features != first.n_features or pairs.n_labels != k * k):
        raise ValueError("pairs need a row for each feature and a column for each pair")
    return 0


cdef double* keep_padded(HighOrderTable self, numbers) except NULL:
    """Keep a flat copy of some numbers, with room after it, and return where it starts."""
    array = np.append(np.asarray(numbers, float), np.zeros(OVERRUN))
    self.arrays.append(array)
    cdef double[::1] view = array
    return &view[0]


cdef HighOrderTable as_high_order(table):
    """Return a HighOrderTable as it is, or a plain Table inside one."""
    return table if isinstance(table, HighOrderTable) else HighOrderTable(table)
