"""The kernel rows of a basis with itself. When it is full, the least recently used row goes."""

cimport cython
from libc.string cimport memcpy

from .basis cimport BATCH
from .memory cimport release
from .team cimport team_finish, team_offer

import numpy as np

from .basis import checked_examples

cdef enum:
    PANELS_PER_TASK = 8


@cython.final
cdef class RowCache:
    def __cinit__(self, Basis basis not None, Corpus corpus not None, examples, norms,
                  double n_bytes):
        self.examples = checked_examples(corpus, examples, norms)
        if not 0 < basis.size == len(examples) or corpus.n_features != basis.n_features:
            raise ValueError("the basis is empty, or of other examples")
        self.basis = basis
        self.corpus = corpus
        basis.open_batch(&self.batch)

        n_slots = int(min(basis.size, max(2, n_bytes // (8 * basis.size))))
        self.rows = np.empty((n_slots, basis.size))
        self.slot_of = np.full(basis.size, -1, np.int32)
        self.owners = np.empty(n_slots, np.int32)
        self.last_used = np.zeros(n_slots, np.int64)

        is_mostly_dense = 2 * basis.list_values.shape[0] < basis.n_values
        self.prefers_batches = is_mostly_dense and n_slots > 4 * BATCH

    def __dealloc__(self):
        release(self.batch.dense)

    cdef const double* row(self, int64_t i) noexcept nogil:
        """Return K(x_i, ·), which must be cached. It outlasts the next call to `compute`."""
        self.clock += 2
        self.last_used[self.slot_of[i]] = self.clock
        return &self.rows[self.slot_of[i], 0]

    cdef void compute(self, const int64_t* wanted, int n, Team* team) noexcept nogil:
        """Add the rows of up to BATCH examples that have none."""
        self.batch.size = n
        cdef int q
        for q in range(n):
            self.batch.examples[q] = self.examples[wanted[q]]
            self.batch.norms[q] = self.basis.norms[wanted[q]]
        self.basis.load(&self.batch, self.corpus)

        cdef int64_t n_tasks = (self.basis.n_panels + PANELS_PER_TASK - 1) // PANELS_PER_TASK
        team_offer(team, multiply_task, <void*> self, n_tasks)
        team_finish(team)
        team_offer(team, finish_task, <void*> self, n)
        team_finish(team)

        cdef int slot
        for q in range(n):
            slot = free_slot(self)
            self.owners[slot] = wanted[q]
            self.slot_of[wanted[q]] = slot
            self.last_used[slot] = self.clock - 1  # just before the row that was asked for last
            memcpy(&self.rows[slot, 0], self.batch.rows + q * self.basis.padded_size,
                   self.basis.size * sizeof(double))


cdef int free_slot(RowCache self) noexcept nogil:
    """Return an empty slot, giving up a row if there is none."""
    if self.n_filled < self.rows.shape[0]:
        self.n_filled += 1
        return self.n_filled - 1

    cdef int slot, oldest = 0
    for slot in range(1, self.n_filled):
        if self.last_used[slot] < self.last_used[oldest]:
            oldest = slot
    self.slot_of[self.owners[oldest]] = -1
    return oldest


cdef void multiply_task(void* cache, int64_t task, int worker) noexcept nogil:
    cdef int64_t first = task * PANELS_PER_TASK
    cdef int64_t end = min(first + PANELS_PER_TASK, (<RowCache> cache).basis.n_panels)
    (<RowCache> cache).basis.multiply(&(<RowCache> cache).batch, first, end)


cdef void finish_task(void* cache, int64_t row, int worker) noexcept nogil:
    (<RowCache> cache).basis.finish_row(&(<RowCache> cache).batch, <int> row,
                                        (<RowCache> cache).corpus)
