"""Kernel values between a few examples at a time and a fixed set of them.

Features that many of the set have go into dense panels, for the vector code. The others go into
lists by feature, so a sparse product costs only the features that two examples share.
"""

cimport cython
from libc.math cimport exp, pow, sqrt, tanh
from libc.string cimport memset

from .memory cimport release, zeroed
from .stop cimport Stop
from .team cimport MAX_THREADS, team_run_once
from .vector cimport PANEL, QUERIES, vector_path

import numpy as np

cdef enum:
    LINEAR, POLYNOMIAL, RBF, TANH, SPECTRUM

KINDS = ("linear", "polynomial", "rbf", "tanh", "spectrum")


cdef double kernel_value(const KernelFunction* function, double product, double norm,
                         double other_norm) noexcept nogil:
    """From a·b, ‖a‖² and ‖b‖²."""
    if function.kind == RBF:
        return exp(-function.gamma * max(0.0, norm + other_norm - 2 * product))
    if function.kind == POLYNOMIAL:
        return pow(function.scale * product + function.offset, function.degree)
    if function.kind == TANH:
        return tanh(function.scale * product + function.offset)
    if function.kind == SPECTRUM:
        return product / sqrt(norm * other_norm) if product != 0 else 0
    return product


cdef inline double value_of(Corpus corpus, int64_t j) noexcept nogil:
    return 1 if corpus.whole.values == NULL else corpus.whole.values[j]


def square_norms(Corpus corpus not None):
    """‖x‖² of each token. The last id stands for unknown features, which all differ."""
    norms = np.zeros(corpus.starts.shape[0] - 1)
    cdef double[::1] out = norms, sums = np.zeros(corpus.n_features)
    cdef int64_t i, j
    cdef double value, total
    with nogil:
        for i in range(out.shape[0]):
            total = 0
            for j in range(corpus.starts[i], corpus.starts[i + 1]):
                value = value_of(corpus, j)
                total += value * (value + 2 * sums[corpus.ids[j]])
                sums[corpus.ids[j]] += value * (corpus.ids[j] != corpus.n_features - 1)
            out[i] = total
            for j in range(corpus.starts[i], corpus.starts[i + 1]):
                sums[corpus.ids[j]] = 0
    return norms


def checked_examples(Corpus corpus not None, examples, norms):
    examples = np.ascontiguousarray(examples, np.int64)
    if len(norms) != corpus.starts.shape[0] - 1 or (
            len(examples) and not 0 <= examples.min() <= examples.max() < len(norms)):
        raise ValueError("an example is out of range")
    return examples


@cython.final
cdef class Basis:
    """kernel has kind, degree, gamma, scale and offset. norms come from square_norms."""

    def __cinit__(self, Corpus corpus not None, examples, norms, kernel):
        cdef const int64_t[::1] chosen = checked_examples(corpus, examples, norms)
        cdef int64_t i, j, at, feature
        self.function = KernelFunction(KINDS.index(kernel.kind), kernel.degree, kernel.gamma,
                                       kernel.scale, kernel.offset)
        self.size, self.n_features, self.norms = chosen.shape[0], corpus.n_features, norms[examples]
        self.padded = (self.size + PANEL - 1) // PANEL * PANEL
        counts = np.zeros(self.n_features, np.int64)
        cdef int64_t[::1] tally = counts
        with nogil:
            for i in range(self.size):
                for j in range(corpus.starts[chosen[i]], corpus.starts[chosen[i] + 1]):
                    tally[corpus.ids[j]] += 1
        dense = 4 * counts > self.padded
        self.n_dense, self.work = dense.sum(), counts.sum()
        self.column_of = np.where(dense, np.cumsum(dense) - 1, -1).astype(np.int32)
        self.list_starts = np.append(0, np.cumsum(np.where(dense, 0, counts)))
        self.list_examples = np.empty(self.list_starts[self.n_features], np.int32)
        self.list_values = np.empty(self.list_starts[self.n_features])
        self.panels = <double*> zeroed(self.padded * self.n_dense * sizeof(double))
        counts[:] = 0
        with nogil:
            for i in range(self.size):
                for j in range(corpus.starts[chosen[i]], corpus.starts[chosen[i] + 1]):
                    feature = corpus.ids[j]
                    if self.column_of[feature] >= 0:
                        at = (i // PANEL * self.n_dense + self.column_of[feature]) * PANEL
                        self.panels[at + i % PANEL] += value_of(corpus, j)
                    else:
                        at = self.list_starts[feature] + tally[feature]
                        self.list_examples[at], self.list_values[at] = i, value_of(corpus, j)
                        tally[feature] += 1

    def __dealloc__(self):
        release(self.panels)

    def diagonal(self):
        return np.array([kernel_value(&self.function, norm, norm, norm) for norm in self.norms])

    cdef int open_batch(self, Batch* batch) except -1:
        """Allocate a batch's memory, to be given back with release(batch.dense)."""
        batch.dense = <double*> zeroed(BATCH * (self.n_dense + self.padded) * sizeof(double))
        batch.rows = batch.dense + BATCH * self.n_dense
        return 0

    cdef void load(self, Batch* batch, Corpus corpus) noexcept nogil:
        cdef int64_t j, column
        cdef int q
        memset(batch.dense, 0, BATCH * self.n_dense * sizeof(double))
        for q in range(batch.size):
            for j in range(corpus.starts[batch.examples[q]], corpus.starts[batch.examples[q] + 1]):
                column = self.column_of[corpus.ids[j]]
                if column >= 0:
                    column += q // QUERIES * self.n_dense
                    batch.dense[column * QUERIES + q % QUERIES] += value_of(corpus, j)

    cdef void multiply(self, Batch* batch, int64_t first_panel, int64_t end_panel) noexcept nogil:
        cdef int64_t panel, group, q
        for panel in range(first_panel, end_panel):
            for group in range((batch.size + QUERIES - 1) // QUERIES):
                q = group * QUERIES
                vector_path.multiply_panel(
                    self.panels + panel * PANEL * self.n_dense, self.n_dense,
                    batch.dense + q * self.n_dense, batch.rows + q * self.padded + panel * PANEL,
                    self.padded)

    cdef void finish_row(self, Batch* batch, int row, Corpus corpus) noexcept nogil:
        """Add the sparse part of the products, and apply the kernel."""
        cdef double* out = batch.rows + row * self.padded
        cdef int64_t j, at, feature, example = batch.examples[row]
        cdef double value
        if self.list_values.shape[0]:
            for j in range(corpus.starts[example], corpus.starts[example + 1]):
                feature, value = corpus.ids[j], value_of(corpus, j)
                for at in range(self.list_starts[feature], self.list_starts[feature + 1]):
                    out[self.list_examples[at]] += value * self.list_values[at]
        for j in range(self.size):
            out[j] = kernel_value(&self.function, out[j], batch.norms[row], self.norms[j])


@cython.final
cdef class Expansion:
    """out[i, k] = Σ_j K(example i, basis j) × coefficients[j, k], the last in compressed rows."""

    cdef Basis basis
    cdef Corpus corpus
    cdef Stop stop
    cdef const int64_t[::1] examples, starts
    cdef const int32_t[::1] columns
    cdef const double[::1] norms, values
    cdef double[:, ::1] out
    cdef Batch* batches
    cdef int threads

    def __cinit__(self, Basis basis not None, starts, columns, values, Corpus corpus not None,
                  examples, norms, out, int threads, Stop stop=None):
        self.examples = checked_examples(corpus, examples, norms)
        if (corpus.n_features != basis.n_features or len(out) != len(examples)
                or len(starts) != basis.size + 1 or starts[0] != 0 or (np.diff(starts) < 0).any()
                or not starts[basis.size] == len(columns) == len(values)
                or (len(columns) and not 0 <= columns.min() <= columns.max() < out.shape[1])):
            raise ValueError("the coefficients, the basis and the examples do not fit")
        self.basis, self.corpus, self.norms, self.out = basis, corpus, norms, out
        self.starts, self.columns, self.values = starts, columns, values
        self.stop = Stop() if stop is None else stop
        threads = max(1, min(threads, <int> MAX_THREADS))
        self.batches = <Batch*> zeroed(threads * sizeof(Batch))
        self.threads = threads
        cdef int worker
        for worker in range(threads):
            basis.open_batch(self.batches + worker)

    def __dealloc__(self):
        cdef int worker
        for worker in range(self.threads):
            release(self.batches[worker].dense)
        release(self.batches)

    def add(self):
        with nogil:
            team_run_once(self.threads, expand_batch, <void*> self,
                          (self.examples.shape[0] + BATCH - 1) // BATCH)

    cdef void expand(self, int64_t first, Batch* batch) noexcept nogil:
        cdef int64_t j, at
        cdef int q
        cdef const double* row
        cdef double* out
        batch.size = min(<int64_t> BATCH, self.examples.shape[0] - first)
        for q in range(batch.size):
            batch.examples[q] = self.examples[first + q]
            batch.norms[q] = self.norms[batch.examples[q]]
        self.basis.load(batch, self.corpus)
        self.basis.multiply(batch, 0, self.basis.padded // PANEL)
        for q in range(batch.size):
            self.basis.finish_row(batch, q, self.corpus)
            row, out = batch.rows + q * self.basis.padded, &self.out[first + q, 0]
            for j in range(self.basis.size):
                for at in range(self.starts[j], self.starts[j + 1]):
                    out[self.columns[at]] += row[j] * self.values[at]


cdef void expand_batch(void* context, int64_t task, int worker) noexcept nogil:
    if not (<Expansion> context).stop.requested:
        (<Expansion> context).expand(task * BATCH, (<Expansion> context).batches + worker)
