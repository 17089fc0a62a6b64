"""A new table w0 + Σ amount × (a token's features at a label), in double precision.

The terms are sorted by feature, so that each row is summed once, by one thread, and stored at its
final size. The busiest features are spared the sort: their sums are few enough to stay in the
cache. A row's terms are added in the order given, whatever the threads.
"""

cimport cython
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .corpus cimport Example, dense_row, example_at
from .memory cimport append, prefetch, release, zeroed
from .scratch cimport useful_threads
from .table cimport add_weight, is_kept_dense, lowest_bit, place_at, places_in
from .team cimport team_claim, team_run_once
from .vector cimport (DENSE_ROW, GROUP_SIZE, GROUP_WORDS, Group, Layout, Row, View,
                      vector_path)

import numpy as np

cdef enum:
    FEATURES_PER_TASK = 1024
    BUSY_USES = 32
    SLAB_ROWS = 64  # a worker claims room for this many dense rows at a time


@cython.final
cdef class Combination:
    def __cinit__(self, Corpus corpus not None):
        self.corpus = corpus

    def __dealloc__(self):
        free(self.terms.data)
        free(self.tokens.data)

    cdef int add(self, int64_t example, int64_t position, const int32_t* labels,
                 const double* amounts, int n) except -1 nogil:
        """All the terms of one token."""
        cdef Listed token = Listed(example, position, self.terms.size // sizeof(Term))
        cdef Term term
        cdef int i
        for i in range(n):
            if amounts[i] != 0:
                term = Term(amounts[i], labels[i], False)
                append(&self.terms, &term, sizeof(Term))
        if self.terms.size > token.first * <int64_t> sizeof(Term):
            (<Term*> (self.terms.data + self.terms.size) - 1).last = True
            append(&self.tokens, &token, sizeof(Listed))
        return 0

    cdef Table added_to(self, Table w0, const double[::1] transitions, int threads):
        """transitions: what to add to w0's, laid out as they are; or empty."""
        self.corpus.check_fits(w0, False)
        cdef Table table
        if w0.layout.plain:
            table = w0.copy()
            with nogil:
                add_directly(self, &table.layout)
        else:
            table = RowBuilder(self, w0, threads).build()
        cdef int v
        for v in range(self.corpus.whole.n_views):
            add_view(self, table, self.corpus.whole.views + v)
        cdef int64_t j
        for j in range(transitions.shape[0]):
            table.edges.weights[j] += transitions[j]
        if transitions.shape[0]:
            vector_path.bound_rows(&table.edges)
        return table


cdef inline int64_t n_listed(Combination self) noexcept nogil:
    return self.tokens.size // sizeof(Listed)


cdef inline const int64_t* starts_of(Combination self, int64_t i) noexcept nogil:
    cdef Listed token = (<Listed*> self.tokens.data)[i]
    return &self.corpus.starts[self.corpus.bounds[token.example] + token.position]


cdef inline const Term* terms_of(Combination self, int64_t i) noexcept nogil:
    return <Term*> self.terms.data + (<Listed*> self.tokens.data)[i].first


cdef void add_directly(Combination self, Layout* layout) noexcept nogil:
    cdef const double* values = self.corpus.whole.values
    cdef const int32_t* ids = self.corpus.whole.ids
    cdef const int64_t* starts
    cdef const Term* term
    cdef int64_t i, j
    for i in range(n_listed(self)):
        starts, term = starts_of(self, i), terms_of(self, i)
        while True:
            for j in range(starts[0], starts[1]):
                layout.pool[ids[j] * layout.stride + term.label] += (
                    term.amount if values == NULL else term.amount * values[j])
            if term.last:
                break
            term += 1


cdef int add_view(Combination self, Table table, const View* view) except -1:
    cdef double[:, ::1] sums = np.zeros((table.layout.n_labels, view.width))
    cdef Example example
    cdef const Term* term
    cdef const float* x
    cdef int64_t i
    cdef int label
    with nogil:
        for i in range(n_listed(self)):
            example = example_at(self.corpus, (<Listed*> self.tokens.data)[i].example)
            x = dense_row(&example, view, (<Listed*> self.tokens.data)[i].position)
            term = terms_of(self, i)
            while x != NULL:
                vector_path.wide.add_scaled(x, term.amount * view.scale, &sums[term.label, 0],
                                            view.width)
                if term.last:
                    break
                term += 1
        for i in range(view.width if n_listed(self) else 0):
            if table.layout.rows[view.ids[i]].size != DENSE_ROW:
                table.widen(view.ids[i], table.layout.stride)
            for label in range(table.layout.n_labels):
                add_weight(table, view.ids[i], label, sums[label, i])
    return 0


cdef struct Worker:
    double* sums  # by label
    uint64_t* touched  # a bit for each label
    int64_t sparse_end, dense_start  # of what is left of its slab, which fills from both ends
    int64_t[12] padding


@cython.final
cdef class RowBuilder:
    cdef Combination combination
    cdef Table w0, table
    cdef uint32_t[::1] ends  # by feature, into uses
    cdef uint32_t[::1] uses  # the first term of each token that has the feature
    cdef double[::1] values  # beside uses, or None
    cdef int32_t[::1] places  # by feature: its row of busy, or 0 if it is not busy
    cdef double[:, ::1] busy
    cdef Worker* workers
    cdef int n_workers
    cdef int64_t used

    def __cinit__(self, Combination combination, Table w0, int threads):
        self.combination, self.w0 = combination, w0
        cdef Corpus corpus = combination.corpus
        cdef const int32_t* ids = corpus.whole.ids
        cdef const int64_t* starts
        cdef int64_t i, j, n_uses = 0
        cdef uint32_t count, first
        self.ends = counts = np.zeros(w0.n_features, np.uint32)
        cdef uint32_t* ends = &self.ends[0]
        with nogil:
            for i in range(n_listed(combination)):
                starts = starts_of(combination, i)
                for j in range(starts[0], starts[1]):
                    ends[ids[j]] += 1
                n_uses += starts[1] - starts[0]
        if max(n_uses, combination.terms.size // <int64_t> sizeof(Term)) > 0xFFFFFFFFL:
            raise MemoryError("the support vectors have more than 2³² feature values")
        cdef int n_workers = useful_threads(threads, n_uses)
        busy = np.flatnonzero(counts >= BUSY_USES + w0.layout.stride // 2)
        self.places = places = np.zeros(w0.n_features, np.int32)
        self.busy = np.zeros((len(busy) + 1, w0.layout.stride))
        places[busy], counts[busy] = np.arange(1, len(busy) + 1), 0
        self.uses = np.empty(counts.sum(), np.uint32)
        self.values = None if corpus.values is None else np.empty(self.uses.shape[0])
        with nogil:
            first = 0
            for i in range(w0.n_features):
                count, ends[i] = ends[i], first
                first += count
            team_run_once(n_workers, sort_or_sum, <void*> self, 2)
        self.workers = <Worker*> zeroed(n_workers * sizeof(Worker))
        self.n_workers = n_workers
        for i in range(self.n_workers):
            self.workers[i].sums = <double*> zeroed(w0.layout.stride * sizeof(double))
            self.workers[i].touched = <uint64_t*> zeroed(w0.layout.stride // 8 + 128)

    def __dealloc__(self):
        cdef int i
        for i in range(self.n_workers):
            release(self.workers[i].sums)
            release(self.workers[i].touched)
        release(self.workers)

    cdef void sort_uses(self) noexcept nogil:
        cdef const int32_t* ids = self.combination.corpus.whole.ids
        cdef const double* values = self.combination.corpus.whole.values
        cdef const int64_t* starts
        cdef int64_t i, j, at
        for i in range(n_listed(self.combination)):
            starts = starts_of(self.combination, i)
            for j in range(starts[0], starts[1]):
                if not self.places[ids[j]]:
                    at = self.ends[ids[j]]
                    self.uses[at] = <uint32_t> (<Listed*> self.combination.tokens.data)[i].first
                    self.ends[ids[j]] += 1
                    if values != NULL:
                        self.values[at] = values[j]

    cdef void sum_busy(self) noexcept nogil:
        """Row 0 takes the other features, since a branch would be unpredictable."""
        cdef const int32_t* ids = self.combination.corpus.whole.ids
        cdef const double* values = self.combination.corpus.whole.values
        cdef const int32_t* places = &self.places[0]
        cdef const int64_t* starts
        cdef const Term* term
        cdef double* column
        cdef double amount
        cdef int64_t i, j, stride = self.busy.shape[1]
        for i in range(n_listed(self.combination)):
            starts, term = starts_of(self.combination, i), terms_of(self.combination, i)
            while True:
                column, amount = &self.busy[0, term.label], term.amount
                for j in range(starts[0], starts[1]):
                    column[places[ids[j]] * stride] += (
                        amount if values == NULL else amount * values[j])
                if term.last:
                    break
                term += 1

    cdef Table build(self):
        cdef Table w0 = self.w0
        cdef Corpus corpus = self.combination.corpus
        cdef int64_t f, n_terms, stride = w0.layout.stride, room = 0, most = 1, run = 0
        cdef const Term* terms = <Term*> self.combination.terms.data
        # An upper bound on the size. Only the part that is written takes up memory.
        for f in range(self.combination.terms.size // <int64_t> sizeof(Term)):
            most, run = max(most, run + 1), 0 if terms[f].last else run + 1
        for f in range(w0.n_features):
            n_terms = most * (self.ends[f] - (self.ends[f - 1] if f else 0)) + places_in(
                &w0.layout, w0.layout.rows[f])
            n_terms += stride * (self.places[f] != 0)
            room += min(stride, 4 * (n_terms + GROUP_SIZE)) if n_terms else 0
        room += room // 32 + self.n_workers * SLAB_ROWS * stride
        for f in range(corpus.whole.n_views):
            room += (corpus.whole.views[f].width + 1) * stride
        self.table = Table(w0.n_features, w0.layout.n_labels, w0.edges.weights != NULL,
                           min(room, 0xFFFFFFFFL))
        if w0.edges.weights != NULL:
            memcpy(self.table.edges.weights, w0.edges.weights,
                   w0.edges.n_labels * stride * sizeof(double))
            vector_path.bound_rows(&self.table.edges)
        with nogil:
            team_run_once(self.n_workers, build_some, <void*> self,
                          (w0.n_features + FEATURES_PER_TASK - 1) // FEATURES_PER_TASK)
        if self.used > <int64_t> self.table.capacity:
            raise MemoryError("the weights need more than 32 GiB")
        self.table.layout.used = self.used
        return self.table

    cdef inline void build_row(self, int64_t feature, Worker* worker) noexcept nogil:
        cdef const Layout* w0 = &self.w0.layout
        cdef const Term* terms = <Term*> self.combination.terms.data
        cdef const Term* term
        cdef double* sums = worker.sums
        cdef uint64_t* touched = worker.touched
        cdef int64_t j, first = self.ends[feature - 1] if feature else 0
        cdef Row row = w0.rows[feature]
        cdef double value = 1
        cdef int i, label, size = 0
        if first == self.ends[feature] and not row.size and not self.places[feature]:
            return
        for i in range(w0.n_labels if self.places[feature] else 0):
            sums[i] = self.busy[self.places[feature], i]
            touched[i >> 6] |= <uint64_t> (sums[i] != 0) << (i & 63)
        for j in range(first, self.ends[feature]):
            if j + 12 < self.uses.shape[0]:
                prefetch(terms + self.uses[j + 12])
            term = terms + self.uses[j]
            if self.values is not None:
                value = self.values[j]
            while True:
                sums[term.label] += term.amount * value
                touched[term.label >> 6] |= 1ULL << (term.label & 63)
                if term.last:
                    break
                term += 1
        for i in range(places_in(w0, row)):
            value = place_at(w0, row, i, &label)[0]
            sums[label] += value
            touched[label >> 6] |= <uint64_t> (value != 0) << (label & 63)
        for i in range((w0.n_labels + 63) >> 6):
            size += count_bits(touched[i])
        if size:
            self.store(feature, size, worker)

    cdef inline void store(self, int64_t feature, int size, Worker* worker) noexcept nogil:
        """Move the sums to the table, leaving them zero."""
        cdef Layout* layout = &self.table.layout
        cdef int i, at = 0, label, n_groups = (size + GROUP_SIZE - 1) // GROUP_SIZE
        cdef int64_t slab = SLAB_ROWS * layout.stride
        cdef uint64_t bits
        cdef Row row
        if worker.dense_start - worker.sparse_end < layout.stride:
            worker.sparse_end = team_claim(&self.used, slab)
            worker.dense_start = worker.sparse_end + slab
        if worker.dense_start > <int64_t> self.table.capacity:
            return
        if is_kept_dense(layout, size):
            worker.dense_start -= layout.stride
            row = Row(<uint32_t> worker.dense_start, DENSE_ROW, 0)
        else:
            row = Row(<uint32_t> worker.sparse_end, size, n_groups * GROUP_SIZE)
            worker.sparse_end += n_groups * GROUP_WORDS
            for i in range(GROUP_SIZE):  # distinct idle labels keep their additions independent
                (<Group*> (layout.pool + row.offset))[n_groups - 1].labels[i] = i
        cdef Group* groups = <Group*> (layout.pool + row.offset)
        for i in range((layout.n_labels + 63) >> 6):
            bits, worker.touched[i] = worker.touched[i], 0
            while bits:
                label, bits = 64 * i + lowest_bit(bits), bits & (bits - 1)
                if row.size == DENSE_ROW:
                    layout.pool[row.offset + label] = worker.sums[label]
                else:
                    groups[at >> 2].labels[at & 3] = <uint16_t> label
                    groups[at >> 2].weights[at & 3] = worker.sums[label]
                worker.sums[label], at = 0, at + 1
        layout.rows[feature] = row


cdef void sort_or_sum(void* context, int64_t task, int worker) noexcept nogil:
    if task:
        (<RowBuilder> context).sort_uses()
    else:
        (<RowBuilder> context).sum_busy()


cdef void build_some(void* context, int64_t task, int worker) noexcept nogil:
    cdef int64_t f, first = task * FEATURES_PER_TASK
    for f in range(first, min(first + FEATURES_PER_TASK, (<RowBuilder> context).w0.n_features)):
        (<RowBuilder> context).build_row(f, (<RowBuilder> context).workers + worker)


cdef extern from * nogil:
    int count_bits "__builtin_popcountll"(unsigned long long bits)
