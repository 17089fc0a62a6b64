"""The risk, and the cuts of the 1-slack solver, for a run of examples at a time.

A cut is the risk's tangent. With squared slack, ξ² ≥ 2ξ₀ξ − ξ₀² puts a factor on each labelling.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from .corpus cimport Example, emit, example_at
from .footprint cimport Footprint
from .high_order_table cimport HighOrderTable, as_high_order
from .memory cimport release, zeroed
from .objective cimport Objective, scale_of
from .separation cimport Separator
from .stop cimport Stop
from .windows cimport Labelling, add_labelling, copy_labelling, full_margin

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
    cdef Term* terms  # by example − first
    cdef readonly double risk

    def __cinit__(self, Objective objective not None, table, const double[::1] shares not None,
                  int64_t first, int64_t end, Stop stop not None):
        if not 0 <= first <= end <= shares.shape[0] == objective.corpus.n_examples:
            raise ValueError("each example needs a share, and the run must lie among them")
        cdef Separator separator = Separator(objective, table, stop)
        self.objective = objective
        self.order = separator.table.order
        self.has_pairs = separator.table.pairs is not None
        self.terms = <Term*> zeroed((end - first) * sizeof(Term))
        self.first = first
        self.end = end

        cdef int64_t i
        with nogil:
            for i in range(first, end):
                if stop.requested:
                    break
                separator.separate(i)
                if separator.violation != 0:
                    self.add_term(self.terms + (i - first), separator, shares[i])

    def __dealloc__(self):
        cdef int64_t j
        for j in range(self.end - self.first):
            free(self.terms[j].labelling.changes)
        release(self.terms)

    cdef int add_term(self, Term* term, Separator separator, double share) except -1 nogil:
        """Keep the labelling that was just found, and add its slack to the risk."""
        cdef double slack = separator.violation
        cdef double slope  # of the risk, in that slack
        if self.objective.squared:
            self.risk += share * slack * slack
            slope = share * (2 * slack)
        else:
            self.risk += share * slack
            slope = share

        copy_labelling(&separator.found, &term.labelling)
        term.amount = slope * scale_of(self.objective, separator.found.loss)
        return 0


@cython.final
cdef class Bundle:
    """Some pieces of one run of examples, and a table to add them to or multiply them with."""

    cdef HighOrderTable table
    cdef Objective objective
    cdef Stop stop
    cdef int64_t first, n_examples
    cdef tuple pieces
    cdef int64_t n_pieces
    cdef Term** terms  # by piece

    def __cinit__(self, table, pieces, Stop stop not None):
        self.stop = stop
        self.pieces = tuple(pieces)
        self.n_pieces = len(self.pieces)

        cdef Piece piece = <Piece?> self.pieces[0]
        self.objective = piece.objective
        self.table = self.objective.checked(table)
        self.first = piece.first
        self.n_examples = piece.end - piece.first

        self.terms = <Term**> zeroed(self.n_pieces * sizeof(Term*))
        cdef int64_t c
        for c in range(self.n_pieces):
            piece = <Piece?> self.pieces[c]
            if not self.fits(piece):
                raise ValueError("the pieces are of other examples, or of another order")
            self.terms[c] = piece.terms

    def __dealloc__(self):
        release(self.terms)

    cdef bint fits(self, Piece piece) noexcept:
        return (piece.objective is self.objective
                and piece.first == self.first
                and piece.end == self.first + self.n_examples
                and piece.order == self.table.order
                and piece.has_pairs == (self.table.pairs is not None))

    def add_to_table(self, const double[::1] amounts not None):
        """Add Σ_c amounts[c] a_c to the table, which must then be made `ready`."""
        if amounts.shape[0] != self.n_pieces:
            raise ValueError("each piece needs an amount")
        cdef Footprint pending = Footprint(self.objective.corpus.longest,
                                           self.table.first.layout.stride)
        cdef Example example, paired
        cdef const Term* term
        cdef int64_t j, c
        with nogil:
            for j in range(self.n_examples):
                if self.stop.requested:
                    break
                example = example_at(self.objective.corpus, self.first + j)
                paired = example_at(self.objective.paired, self.first + j)
                for c in range(self.n_pieces):
                    term = self.terms[c] + j
                    add_labelling(self.table, pending, &example, &paired, &term.labelling,
                                  amounts[c] * term.amount)
                pending.flush(self.table.first, &example)

    def products(self):
        """Return w·a for each piece."""
        cdef double[::1] products = np.zeros(self.n_pieces)
        cdef double[:, ::1] scores = np.zeros((self.objective.corpus.longest,
                                               self.table.first.layout.stride))
        cdef Example example, paired
        cdef const Term* term
        cdef int64_t j, c
        with nogil:
            for j in range(self.n_examples):
                if self.stop.requested:
                    break
                example = example_at(self.objective.corpus, self.first + j)
                paired = example_at(self.objective.paired, self.first + j)
                emit(&self.table.first.layout, &example, &scores[0, 0])
                for c in range(self.n_pieces):
                    term = self.terms[c] + j
                    products[c] += term.amount * full_margin(self.table, &example, &paired,
                                                             &term.labelling, &scores[0, 0])
        return np.asarray(products)


def ready(table):
    """Return the table, with the bounds that decoding relies on renewed."""
    return as_high_order(table).simplest()
