"""A new table w0 + Σ amount × (a token's features at a label), in double precision.

Each weight's terms are added in the order given, whatever the threads.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from .corpus cimport Example, dense_row, example_at
from .memory cimport append, reserve
from .row_builder cimport Term, Terms, build_rows, next_token
from .table cimport add_weight
from .vector cimport DENSE_ROW, Layout, View, value_at, vector_path

import numpy as np


@cython.final
cdef class Combination:
    """Starts with room for so many terms, since growing would leave its old lists in memory."""

    def __cinit__(self, Corpus corpus not None, size_t n_terms):
        if corpus.starts.shape[0] > 0xFFFFFFFFL:
            raise MemoryError("there are more than 2³² tokens")
        self.corpus = corpus
        reserve(&self.terms, n_terms * sizeof(Term))
        reserve(&self.tokens, n_terms // 2 * sizeof(uint32_t))  # gold and at least one other

    def __dealloc__(self):
        free(self.terms.data)
        free(self.tokens.data)

    cdef int add(self, uint32_t token, const uint16_t* labels, const double* amounts,
                 int n) except -1 nogil:
        """Add all the terms of one token, which must come after those added so far."""
        cdef Py_ssize_t size_before = self.terms.size
        cdef Term term
        cdef int i
        for i in range(n):
            if amounts[i] != 0:
                term = Term(amounts[i], labels[i], False)
                append(&self.terms, &term, sizeof(Term))

        if self.terms.size > size_before:
            (<Term*> (self.terms.data + self.terms.size) - 1).is_last = True
            append(&self.tokens, &token, sizeof(uint32_t))
        return 0

    cdef Table added_to(self, Table w0, const double[::1] transitions, int threads):
        """Build the table. `transitions` is what to add to w0's, laid out as they are, or empty."""
        self.corpus.check_fits(w0, False)
        cdef Terms terms = Terms(<uint32_t*> self.tokens.data, self.tokens.size // sizeof(uint32_t),
                                 <Term*> self.terms.data, self.terms.size // sizeof(Term))

        cdef Table table
        if w0.layout.plain:
            table = w0.copy()
            with nogil:
                add_to_plain(&table.layout, &self.corpus.whole, terms)
        else:
            table = build_rows(self.corpus, terms, w0, threads)

        cdef int v
        if terms.n_tokens:
            for v in range(self.corpus.whole.n_views):
                add_view(table, self.corpus, self.corpus.whole.views + v, terms)

        cdef int64_t j
        if transitions.shape[0]:
            for j in range(transitions.shape[0]):
                table.edges.weights[j] += transitions[j]
            vector_path.bound_rows(&table.edges)
        return table


cdef void add_to_plain(Layout* layout, const Example* whole, Terms terms) noexcept nogil:
    """Add the sparse features to a table whose every row is dense."""
    cdef const int32_t* ids = whole.ids
    cdef const double* values = whole.values
    cdef const uint32_t* token = terms.tokens
    cdef double* column
    cdef int64_t i, j
    cdef Term term
    for i in range(terms.n_terms):
        term = terms.terms[i]
        column = layout.pool + term.label
        for j in range(whole.starts[token[0]], whole.starts[token[0] + 1]):
            column[ids[j] * layout.stride] += term.amount * value_at(values, j)
        token += term.is_last


cdef int add_view(Table table, Corpus corpus, const View* view, Terms terms) except -1:
    """Add the features of one dense view, summed label by label along memory."""
    cdef double[:, ::1] sums = np.zeros((table.layout.n_labels, view.width))
    cdef const Term* term = terms.terms
    cdef const Term* end
    cdef const float* x
    cdef Example example
    cdef int64_t i, column, index = 0
    cdef int label
    with nogil:
        for i in range(terms.n_tokens):
            while corpus.bounds[index + 1] <= terms.tokens[i]:
                index += 1
            example = example_at(corpus, index)
            x = dense_row(&example, view, terms.tokens[i] - example.first)

            end = next_token(term)
            while term < end:
                if x != NULL:
                    vector_path.wide.add_scaled(x, term.amount * view.scale, &sums[term.label, 0],
                                                view.width)
                term += 1

        for column in range(view.width):
            if table.layout.rows[view.ids[column]].size != DENSE_ROW:
                table.widen(view.ids[column], table.layout.stride)
            for label in range(table.layout.n_labels):
                add_weight(table, view.ids[column], label, sums[label, column])
    return 0
