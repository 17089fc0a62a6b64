"""The risk, and the cuts of the 1-slack solver, for a run of examples at a time.

A cut is the risk's tangent. With squared slack, ξ² ≥ 2ξ₀ξ − ξ₀² puts a factor on each labelling.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from .corpus cimport Example, emit, example_at
from .footprint cimport Footprint
from .high_order_table cimport HighOrderTable, as_higher
from .memory cimport release, zeroed
from .separation cimport Objective, Separator, offset_of, scale_of
from .stop cimport Stop
from .windows cimport Labelling, add_labelling, full_margin, keep

import numpy as np


cdef struct Term:
    Labelling labelling
    double amount


@cython.final
cdef class Piece:
    """Σ amount_i δΨ_i over the examples from first to end, at their most violated labellings."""

    cdef Objective objective
    cdef int64_t first, end
    cdef int order
    cdef bint has_pairs
    cdef Term* terms  # from first
    cdef readonly double risk, loss

    def __cinit__(self, Objective objective not None, table, const double[::1] shares not None,
                  int64_t first, int64_t end, Stop stop not None):
        if not 0 <= first <= end <= shares.shape[0] == objective.corpus.n_examples:
            raise ValueError("each example needs a share, and the run must lie among them")
        cdef Separator separator = Separator(objective, table, stop)
        self.terms = <Term*> zeroed((end - first) * sizeof(Term))
        self.objective, self.first, self.end = objective, first, end
        self.order, self.has_pairs = separator.table.order, separator.table.pairs is not None
        cdef int64_t i
        cdef double slack, slope, loss
        with nogil:
            for i in range(first, end):
                if stop.requested:
                    break
                separator.separate(i)
                slack, loss = separator.violation, separator.found.loss
                if slack == 0:
                    continue
                slope = shares[i] * (2 * slack if objective.squared else 1)
                self.risk += shares[i] * slack * (slack if objective.squared else 1)
                self.loss += slope * (offset_of(objective, loss) - objective.squared * slack / 2)
                keep(&separator.found, &self.terms[i - first].labelling)
                self.terms[i - first].amount = slope * scale_of(objective, loss)

    def __dealloc__(self):
        cdef int64_t j
        for j in range(self.end - self.first):
            free(self.terms[j].labelling.changes)
        release(self.terms)


@cython.final
cdef class Bundle:
    """Some pieces of one run of examples, and a table to add them to or multiply them with."""

    cdef HighOrderTable table
    cdef Objective objective
    cdef Stop stop
    cdef tuple pieces
    cdef Term** terms
    cdef int64_t first, n_examples, n_pieces

    def __cinit__(self, table, pieces, Stop stop not None):
        self.pieces, self.n_pieces, self.stop = tuple(pieces), len(pieces), stop
        cdef Piece piece, model = <Piece?> self.pieces[0]
        self.objective, self.table = model.objective, model.objective.checked(table)
        self.first, self.n_examples = model.first, model.end - model.first
        self.terms = <Term**> zeroed(self.n_pieces * sizeof(Term*))
        for c, item in enumerate(self.pieces):
            piece = <Piece?> item
            if (piece.objective, piece.first, piece.end, piece.order, piece.has_pairs) != (
                    model.objective, model.first, model.end, self.table.order,
                    self.table.pairs is not None):
                raise ValueError("the pieces are of other examples, or of another order")
            self.terms[<Py_ssize_t> c] = piece.terms

    def __dealloc__(self):
        release(self.terms)

    def add_to_table(self, const double[::1] amounts not None):
        """w += Σ_c amounts[c] a_c. The table must then be made ready."""
        if amounts.shape[0] != self.n_pieces:
            raise ValueError("each piece needs an amount")
        cdef Footprint pending = Footprint(self.objective.corpus.longest,
                                           self.table.first.layout.stride)
        cdef int64_t j, c
        cdef Example example, paired
        with nogil:
            for j in range(self.n_examples):
                if self.stop.requested:
                    break
                example = example_at(self.objective.corpus, self.first + j)
                paired = example_at(self.objective.paired, self.first + j)
                for c in range(self.n_pieces):
                    add_labelling(self.table, pending, &example, &paired,
                                  &self.terms[c][j].labelling, amounts[c] * self.terms[c][j].amount)
                pending.flush(self.table.first, &example)

    def products(self):
        """w·a for each piece."""
        array = np.zeros(self.n_pieces)
        cdef double[::1] sums = array
        cdef double[::1] scores = np.zeros(self.objective.corpus.longest
                                           * self.table.first.layout.stride)
        cdef int64_t j, c
        cdef Example example, paired
        with nogil:
            for j in range(self.n_examples):
                if self.stop.requested:
                    break
                example = example_at(self.objective.corpus, self.first + j)
                paired = example_at(self.objective.paired, self.first + j)
                emit(&self.table.first.layout, &example, &scores[0])
                for c in range(self.n_pieces):
                    sums[c] += self.terms[c][j].amount * full_margin(
                        self.table, &example, &paired, &self.terms[c][j].labelling, &scores[0])
        return array


def ready(table):
    """The table, with the bounds that decoding relies on renewed."""
    return as_higher(table).simplest()
