"""The weights of a chain that looks back further than first-order transitions do."""

cimport cython

from .numbers cimport round_to_digits
from .vector cimport vector_path

import numpy as np

cdef enum:
    MOST_LABELS = 256  # what the vector loops have room for


@cython.final
cdef class HighOrderTable:
    """runs holds the transitions of order 2, and then of order 3, where there are any."""

    def __cinit__(self, Table first not None, runs=(), Table pairs=None, bint every_feature=False):
        cdef int k = first.layout.n_labels, o
        cdef double[::1] view
        self.first, self.pairs, self.order = first, pairs, 1 + len(runs)
        self.n_features, self.n_labels = first.n_features, k
        self.every_feature = every_feature
        if self.order > 3 or (runs and k > MOST_LABELS) or any(
                np.shape(run) != (k,) * rank for rank, run in enumerate(runs, 3)):
            raise ValueError("transitions must have order 3 at most, and cover the labels")
        if pairs is not None and (pairs.n_features, pairs.n_labels) != (self.n_features, k * k):
            raise ValueError("pairs need a row for each feature and a column for each pair")
        for o in range(self.order + 2):
            self.powers[o] = self.powers[o - 1] * k if o else 1
        self.arrays = [np.append(np.asarray(run, float), np.zeros(OVERRUN)) for run in runs]
        for o in range(2, self.order + 1):
            view = self.arrays[o - 2]
            self.runs[o] = &view[0]
        if runs:
            view = bounds = np.zeros(2 * (self.powers[self.order] + OVERRUN))
            self.arrays.append(bounds)
            self.highest, self.lowest = &view[0], &view[view.shape[0] // 2]
        self.bound_rows()

    cdef void bound_row(self, int64_t row) noexcept nogil:
        cdef const double* weights = self.runs[self.order] + row * self.n_labels
        cdef double high = weights[0], low = weights[0]
        cdef int c
        for c in range(1, self.n_labels):
            high, low = max(high, weights[c]), min(low, weights[c])
        self.highest[row], self.lowest[row] = high, low

    cdef void bound_rows(self) noexcept nogil:
        cdef int64_t row
        for row in range(self.powers[self.order] if self.order > 1 else 0):
            self.bound_row(row)

    cdef object simplest(self):
        """Ready to decode with: the plain table if that is all there is."""
        self.bound_rows()
        if self.first.edges.weights != NULL:
            vector_path.bound_rows(&self.first.edges)
        return self if self.order > 1 or self.pairs is not None else self.first

    def transitions(self):
        """Views of the runs, each with an axis for each of its labels."""
        return tuple([self.arrays[o - 2][:self.powers[o + 1]].reshape((self.n_labels,) * (o + 1))
                      for o in range(2, self.order + 1)])

    def copy(self, size_t room=0):
        pairs = None if self.pairs is None else self.pairs.copy(room)
        return HighOrderTable(self.first.copy(room), self.transitions(), pairs, self.every_feature)

    def compare(self, HighOrderTable origin not None, int threads=1):
        """As Table.compare."""
        parts = [self.first.compare(origin.first, threads)]
        if self.pairs is not None:
            parts.append(self.pairs.compare(origin.pairs, threads))
        for run, start in zip(self.transitions(), origin.transitions(), strict=True):
            change = run - start
            parts.append((np.square(change).sum(), (start * change).sum(), np.abs(run).max()))
        distances, drifts, sizes = zip(*parts)
        return float(sum(distances)), float(sum(drifts)), float(max(sizes))

    def round_changed(self, HighOrderTable origin not None, int digits, int threads=1):
        """As Table.round_changed."""
        cdef int64_t j
        cdef int o
        if origin.order != self.order:
            raise ValueError("the tables differ in shape")
        self.first.round_changed(origin.first, digits, threads)
        if self.pairs is not None:
            self.pairs.round_changed(origin.pairs, digits, threads)
        for o in range(2, self.order + 1):
            for j in range(self.powers[o + 1]):
                if self.runs[o][j] != origin.runs[o][j]:
                    self.runs[o][j] = round_to_digits(self.runs[o][j], digits)
        self.bound_rows()


cdef HighOrderTable as_higher(table):
    return table if isinstance(table, HighOrderTable) else HighOrderTable(table)
