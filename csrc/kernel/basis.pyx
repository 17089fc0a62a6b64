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
from .vector cimport PANEL, QUERIES, value_at, vector_path

import numpy as np

from .sparse_rows import check_rows

cdef enum:
    LINEAR, POLYNOMIAL, RBF, TANH, SPECTRUM

KINDS = ("linear", "polynomial", "rbf", "tanh", "spectrum")


cdef double kernel_value(const KernelFunction* function, double product, double norm,
                         double other_norm) noexcept nogil:
    """Return K(a, b) from a·b, ‖a‖² and ‖b‖²."""
    if function.kind == RBF:
        return exp(-function.gamma * max(0.0, norm + other_norm - 2 * product))
    if function.kind == POLYNOMIAL:
        return pow(function.scale * product + function.offset, function.degree)
    if function.kind == TANH:
        return tanh(function.scale * product + function.offset)
    if function.kind == SPECTRUM:
        return product / sqrt(norm * other_norm) if product != 0 else 0
    return product


def square_norms(Corpus corpus not None):
    """Return ‖x‖² of each token, which may list a feature twice.

    The last id stands for unknown features, which all differ.
    """
    cdef double[::1] norms = np.zeros(corpus.starts.shape[0] - 1)
    cdef double[::1] sums = np.zeros(corpus.n_features)
    cdef int64_t i, j, unknown = corpus.n_features - 1
    cdef double value, total
    with nogil:
        for i in range(norms.shape[0]):
            total = 0
            for j in range(corpus.starts[i], corpus.starts[i + 1]):
                value = value_at(corpus.whole.values, j)
                total += value * (value + 2 * sums[corpus.ids[j]])
                if corpus.ids[j] != unknown:
                    sums[corpus.ids[j]] += value
            norms[i] = total

            for j in range(corpus.starts[i], corpus.starts[i + 1]):
                sums[corpus.ids[j]] = 0
    return np.asarray(norms)


def checked_examples(Corpus corpus not None, examples, norms):
    """Return the examples as an array, if they and the norms fit the corpus."""
    examples = np.ascontiguousarray(examples, np.int64)
    n_examples = corpus.starts.shape[0] - 1
    if len(norms) != n_examples or ((examples < 0) | (examples >= n_examples)).any():
        raise ValueError("an example is out of range")
    return examples


@cython.final
cdef class Basis:
    """`kernel` has a kind, degree, gamma, scale and offset. `norms` come from `square_norms`."""

    def __cinit__(self, Corpus corpus not None, examples, norms, kernel):
        examples = checked_examples(corpus, examples, norms)
        self.function = KernelFunction(KINDS.index(kernel.kind), kernel.degree, kernel.gamma,
                                       kernel.scale, kernel.offset)
        self.size = len(examples)
        self.n_panels = (self.size + PANEL - 1) // PANEL
        self.padded_size = self.n_panels * PANEL
        self.n_features = corpus.n_features
        self.norms = norms[examples]

        counts = count_features(corpus, examples)
        self.n_values = counts.sum()
        is_dense = 4 * counts > self.padded_size
        self.n_dense = is_dense.sum()
        self.column_of = np.where(is_dense, np.cumsum(is_dense) - 1, -1).astype(np.int32)
        self.panels = <double*> zeroed(self.padded_size * self.n_dense * sizeof(double))

        self.list_starts = np.append(0, np.cumsum(np.where(is_dense, 0, counts)))
        self.list_examples = np.empty(self.list_starts[self.n_features], np.int32)
        self.list_values = np.empty(self.list_starts[self.n_features])
        fill_basis(self, corpus, examples)

    def __dealloc__(self):
        release(self.panels)

    def diagonal(self):
        """Return K(x, x) for each example of the basis."""
        return np.array([kernel_value(&self.function, norm, norm, norm) for norm in self.norms])

    cdef int open_batch(self, Batch* batch) except -1:
        """Allocate a batch's memory, to be given back with release(batch.dense)."""
        batch.dense = <double*> zeroed(BATCH * (self.n_dense + self.padded_size) * sizeof(double))
        batch.rows = batch.dense + BATCH * self.n_dense
        return 0

    cdef void load(self, Batch* batch, Corpus corpus) noexcept nogil:
        """Lay out the dense features of the batch's examples."""
        memset(batch.dense, 0, BATCH * self.n_dense * sizeof(double))
        cdef int64_t j, column, example
        cdef double* group
        cdef int q
        for q in range(batch.size):
            example = batch.examples[q]
            group = batch.dense + q // QUERIES * self.n_dense * QUERIES
            for j in range(corpus.starts[example], corpus.starts[example + 1]):
                column = self.column_of[corpus.ids[j]]
                if column >= 0:
                    group[column * QUERIES + q % QUERIES] += value_at(corpus.whole.values, j)

    cdef void multiply(self, Batch* batch, int64_t first_panel, int64_t end_panel) noexcept nogil:
        """Set some panels of the batch's rows to the dense part of the products."""
        cdef int64_t panel, group, q
        for panel in range(first_panel, end_panel):
            for group in range((batch.size + QUERIES - 1) // QUERIES):
                q = group * QUERIES
                vector_path.multiply_panel(self.panels + panel * PANEL * self.n_dense, self.n_dense,
                                           batch.dense + q * self.n_dense,
                                           batch.rows + q * self.padded_size + panel * PANEL,
                                           self.padded_size)

    cdef void finish_row(self, Batch* batch, int row, Corpus corpus) noexcept nogil:
        """Add the sparse part of a row's products, and apply the kernel."""
        cdef double* out = batch.rows + row * self.padded_size
        cdef int64_t j, at, feature, example = batch.examples[row]
        cdef double value
        if self.list_values.shape[0]:
            for j in range(corpus.starts[example], corpus.starts[example + 1]):
                feature = corpus.ids[j]
                value = value_at(corpus.whole.values, j)
                for at in range(self.list_starts[feature], self.list_starts[feature + 1]):
                    out[self.list_examples[at]] += value * self.list_values[at]

        for j in range(self.size):
            out[j] = kernel_value(&self.function, out[j], batch.norms[row], self.norms[j])


cdef object count_features(Corpus corpus, const int64_t[::1] examples):
    """Return how often each feature occurs in these examples."""
    cdef int64_t[::1] counts = np.zeros(corpus.n_features, np.int64)
    cdef int64_t i, j
    with nogil:
        for i in range(examples.shape[0]):
            for j in range(corpus.starts[examples[i]], corpus.starts[examples[i] + 1]):
                counts[corpus.ids[j]] += 1
    return np.asarray(counts)


cdef int fill_basis(Basis self, Corpus corpus, const int64_t[::1] examples) except -1:
    """Put each value of these examples into its panel or its list."""
    cdef int64_t[::1] list_ends = np.array(self.list_starts)
    cdef int64_t i, j, feature, column
    cdef double* panel
    cdef double value
    with nogil:
        for i in range(self.size):
            panel = self.panels + i // PANEL * self.n_dense * PANEL
            for j in range(corpus.starts[examples[i]], corpus.starts[examples[i] + 1]):
                feature = corpus.ids[j]
                value = value_at(corpus.whole.values, j)
                column = self.column_of[feature]
                if column >= 0:
                    panel[column * PANEL + i % PANEL] += value
                else:
                    self.list_examples[list_ends[feature]] = i
                    self.list_values[list_ends[feature]] = value
                    list_ends[feature] += 1
    return 0


@cython.final
cdef class Expansion:
    """Adds Σ_j K(example i, basis j) × coefficients[j, k] to out[i, k].

    The coefficients are in compressed rows: `starts`, `columns` and `values`.
    """

    cdef Basis basis
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] columns
    cdef const double[::1] values

    cdef Corpus corpus
    cdef const int64_t[::1] examples
    cdef const double[::1] norms
    cdef double[:, ::1] out

    cdef Stop stop
    cdef Batch* batches  # by worker
    cdef int n_workers

    def __cinit__(self, Basis basis not None, starts, columns, values, Corpus corpus not None,
                  examples, norms, out, int threads, Stop stop=None):
        self.examples = checked_examples(corpus, examples, norms)
        if corpus.n_features != basis.n_features or len(out) != len(examples):
            raise ValueError("the basis, the examples and the output do not fit")
        check_rows(starts, columns, np.asarray(values), basis.size, out.shape[1])
        self.basis = basis
        self.starts = starts
        self.columns = columns
        self.values = values
        self.corpus = corpus
        self.norms = norms
        self.out = out
        self.stop = Stop() if stop is None else stop

        cdef int worker, n_workers = max(1, min(threads, <int> MAX_THREADS))
        self.batches = <Batch*> zeroed(n_workers * sizeof(Batch))
        self.n_workers = n_workers
        for worker in range(n_workers):
            basis.open_batch(self.batches + worker)

    def __dealloc__(self):
        cdef int worker
        for worker in range(self.n_workers):
            release(self.batches[worker].dense)
        release(self.batches)

    def add(self):
        cdef int64_t n_batches = (self.examples.shape[0] + BATCH - 1) // BATCH
        with nogil:
            team_run_once(self.n_workers, expand_task, <void*> self, n_batches)

    cdef void expand(self, int64_t first, Batch* batch) noexcept nogil:
        """Add the sums of one batch of examples."""
        batch.size = min(<int64_t> BATCH, self.examples.shape[0] - first)
        cdef int q
        for q in range(batch.size):
            batch.examples[q] = self.examples[first + q]
            batch.norms[q] = self.norms[batch.examples[q]]
        self.basis.load(batch, self.corpus)
        self.basis.multiply(batch, 0, self.basis.n_panels)

        cdef const double* row
        cdef double* out
        cdef int64_t j, at
        for q in range(batch.size):
            self.basis.finish_row(batch, q, self.corpus)
            row = batch.rows + q * self.basis.padded_size
            out = &self.out[first + q, 0]
            for j in range(self.basis.size):
                for at in range(self.starts[j], self.starts[j + 1]):
                    out[self.columns[at]] += row[j] * self.values[at]


cdef void expand_task(void* expansion, int64_t task, int worker) noexcept nogil:
    if not (<Expansion> expansion).stop.requested:
        (<Expansion> expansion).expand(task * BATCH, (<Expansion> expansion).batches + worker)
