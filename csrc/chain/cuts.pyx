"""The cuts of the 1-slack solver: one labelling of every example, a = Σ_i share_i δΨ_i.

Products with a cut come from emission scores, at a cost of its wrong tokens. A stored sparse
vector would cost that times the features of a token, in time and in memory.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .combination cimport Combination
from .corpus cimport Corpus, Example, emit, example_at, loss_at
from .labelling cimport Change, changed_edges, list_changes, margin
from .memory cimport prefetch, release, zeroed
from .scratch cimport Lattices, useful_threads
from .stop cimport Stop
from .table cimport Table
from .team cimport team_run_once

import numpy as np

cdef enum:
    N_PARTS = 128  # sums are formed part by part, so that threads cannot reorder them


cdef struct CutView:
    int64_t* starts  # by example, into changes
    Change* changes


@cython.final
cdef class Cut:
    cdef CutView view
    cdef Corpus corpus
    cdef readonly double loss

    def __cinit__(self, Corpus corpus not None, const int32_t[::1] labels not None,
                  const double[::1] shares not None):
        cdef int64_t i, j, n = 0
        cdef Example example
        if corpus.gold is None or labels.shape[0] != corpus.gold.shape[0] or (
                shares.shape[0] != corpus.n_examples):
            raise ValueError("a cut needs a label for each token and a share for each example")
        for j in range(labels.shape[0]):
            if not 0 <= labels[j] < corpus.n_labels:
                raise ValueError("a label is out of range")
            n += labels[j] != corpus.gold[j]
        self.corpus = corpus
        self.view.starts = <int64_t*> zeroed((corpus.n_examples + 1) * sizeof(int64_t))
        self.view.changes = <Change*> zeroed((n + 1) * sizeof(Change))
        n = 0
        with nogil:
            for i in range(corpus.n_examples):
                example = example_at(corpus, i)
                n += list_changes(&example, &labels[corpus.bounds[i]], self.view.changes + n)
                self.view.starts[i + 1] = n
                for j in range(self.view.starts[i], n):
                    self.loss += shares[i] * loss_at(&example, self.view.changes[j].position,
                                                     self.view.changes[j].label)

    def __dealloc__(self):
        release(self.view.starts)
        release(self.view.changes)


@cython.final
cdef class Bundle:
    """Some cuts of one corpus, and a table to add them to or multiply them with."""

    cdef Table table
    cdef Corpus corpus
    cdef Stop stop
    cdef tuple owners
    cdef CutView* cuts
    cdef Py_ssize_t n_cuts
    cdef const double[::1] shares
    cdef Lattices lattices
    cdef double[:, ::1] sums

    def __cinit__(self, Table table not None, Corpus corpus not None, cuts,
                  const double[::1] shares not None, Stop stop not None):
        corpus.check_fits(table, True)
        if shares.shape[0] != corpus.n_examples:
            raise ValueError("each example needs a share")
        self.table, self.corpus, self.shares, self.stop = table, corpus, shares, stop
        self.owners = tuple(cuts)
        self.n_cuts = len(self.owners)
        self.cuts = <CutView*> zeroed(self.n_cuts * sizeof(CutView))
        cdef Cut cut
        for c, cut in enumerate(self.owners):
            if cut is None or cut.corpus is not corpus:
                raise ValueError("the cut is of another corpus")
            self.cuts[<Py_ssize_t> c] = cut.view

    def __dealloc__(self):
        release(self.cuts)

    def combined(self, const double[::1] amounts not None, int threads):
        """A new table: this one, plus Σ_c amounts[c] a_c."""
        if amounts.shape[0] != self.n_cuts:
            raise ValueError("each cut needs an amount")
        cdef Combination combination = Combination(self.corpus)
        cdef int n_labels = self.corpus.n_labels
        cdef int64_t i, t, stride = self.table.layout.stride
        cdef double[::1] moved = np.zeros(self.table.edges.n_labels * stride)
        cdef double[:, ::1] sums = np.zeros((self.corpus.longest, n_labels))
        cdef const int32_t[::1] labels = np.arange(n_labels, dtype=np.int32)
        cdef unsigned char[::1] touched = np.zeros(self.corpus.longest, np.uint8)
        cdef Example example
        with nogil:
            for i in range(self.corpus.n_examples):
                if self.stop.requested:
                    break
                example = example_at(self.corpus, i)
                self.add_up(i, &example, &amounts[0], &sums[0, 0], &touched[0], &moved[0])
                for t in range(example.n_tokens):
                    if touched[t]:
                        combination.add(i, t, &labels[0], &sums[t, 0], n_labels)
                        memset(&sums[t, 0], 0, n_labels * sizeof(double))
                        touched[t] = False
        return combination.added_to(self.table, moved, threads)

    cdef void add_up(self, int64_t i, const Example* example, const double* amounts, double* sums,
                     unsigned char* touched, double* moved) noexcept nogil:
        """Add one example's part of the cuts to sums[token, label] and to the transitions."""
        cdef int64_t gold[2]
        cdef int64_t taken[2]
        cdef int64_t c, j, t, n, n_labels = example.n_labels
        cdef const Change* changes
        cdef double amount
        cdef int e
        for c in range(self.n_cuts):
            changes = self.cuts[c].changes + self.cuts[c].starts[i]
            n = self.cuts[c].starts[i + 1] - self.cuts[c].starts[i]
            amount = amounts[c] * self.shares[i]
            prefetch(changes + n + 8)
            for j in range(n):
                t = changes[j].position
                sums[t * n_labels + example.gold[t]] += amount
                sums[t * n_labels + changes[j].label] -= amount
                touched[t] = True
                if self.table.edges.weights != NULL:
                    for e in range(changed_edges(example, changes, n, j, self.table.layout.stride,
                                                 gold, taken)):
                        moved[gold[e]] += amount
                        moved[taken[e]] -= amount

    def products(self, int threads):
        """w·a_c for every cut."""
        sums = np.zeros((N_PARTS, self.n_cuts))
        self.sums = sums
        self.lattices = Lattices(useful_threads(threads, self.corpus.n_values),
                                 self.corpus.longest, self.table.layout.stride)
        with nogil:
            team_run_once(self.lattices.count, multiply_part, <void*> self, N_PARTS)
        return sums.sum(axis=0)

    cdef void multiply(self, int64_t part, double* scores) noexcept nogil:
        cdef int64_t i, c, n = self.corpus.n_examples
        cdef Example example
        cdef CutView cut
        cdef bint scored
        for i in range(n * part // N_PARTS, n * (part + 1) // N_PARTS):
            if self.stop.requested:
                return
            example, scored = example_at(self.corpus, i), False
            for c in range(self.n_cuts):
                cut = self.cuts[c]
                if cut.starts[i + 1] == cut.starts[i]:
                    continue
                prefetch(cut.changes + cut.starts[i + 1] + 8)
                if not scored:
                    emit(&self.table.layout, &example, scores)
                    scored = True
                self.sums[part, c] += self.shares[i] * margin(
                    &example, cut.changes + cut.starts[i], cut.starts[i + 1] - cut.starts[i],
                    scores, self.table.layout.stride, &self.table.edges)


cdef void multiply_part(void* context, int64_t part, int worker) noexcept nogil:
    (<Bundle> context).multiply(part, (<Bundle> context).lattices.of_worker[worker].scores)
