"""Builds the rows of a large table from w0 and the terms of a Combination.

The terms are sorted by feature, so that each row is summed once, by one thread, and stored at its
final size. The busiest features are spared the sort: their sums are few enough to stay in the
cache.
"""

cimport cython
from libc.stdint cimport int32_t, uint64_t

from .memory cimport prefetch, release, zeroed
from .scratch cimport useful_threads
from .table cimport (copy_transitions, count_bits, groups_for, is_kept_dense, lowest_bit, place_at,
                     places_in)
from .team cimport team_claim, team_run_once
from .vector cimport DENSE_ROW, GROUP_SIZE, GROUP_WORDS, Group, Layout, Row, value_at

import numpy as np

cdef enum:
    FEATURES_PER_TASK = 1024
    BUSY_USES = 32  # a feature is busy if it has so many uses, and one more for every two labels
    SLAB_ROWS = 64  # a worker claims room for this many dense rows at a time
    USES_AHEAD = 12  # at which their terms are fetched

cdef int64_t MOST_PLACES = 0xFFFFFFFFL


cdef struct Worker:
    double* sums  # by label
    uint64_t* touched  # a bit for each label
    int64_t sparse_end, dense_start  # of what is left of its slab, which fills from both ends
    int64_t[12] padding  # so that workers share no cache line


cdef Table build_rows(Corpus corpus, Terms terms, Table w0, int threads):
    """Return w0 plus the terms' sparse features, with room for the corpus's dense ones."""
    cdef RowBuilder builder = RowBuilder(corpus, w0)
    builder.terms = terms
    builder.count_uses(threads)
    builder.sort_and_sum()
    return builder.build()


@cython.final
cdef class RowBuilder:
    """A use of a feature is one token that has both the feature and some terms."""

    cdef Corpus corpus
    cdef Terms terms
    cdef Table w0, table

    cdef uint32_t[::1] ends  # by feature: first the count of its uses, and at last their end
    cdef uint32_t[::1] uses  # the first term of each one's token
    cdef double[::1] values  # beside uses, or None if all are 1
    cdef int32_t[::1] busy_rows  # by feature: its row of busy_sums, or 0 if it is not busy
    cdef double[:, ::1] busy_sums

    cdef Worker* workers
    cdef int n_workers
    cdef int64_t n_claimed  # words of the table's pool

    def __cinit__(self, Corpus corpus not None, Table w0 not None):
        self.corpus = corpus
        self.w0 = w0

    def __dealloc__(self):
        cdef int i
        for i in range(self.n_workers):
            release(self.workers[i].sums)
            release(self.workers[i].touched)
        release(self.workers)

    cdef int count_uses(self, int threads) except -1:
        """Count each feature's uses, and prepare as many workers as they are worth."""
        self.ends = np.zeros(self.w0.n_features, np.uint32)
        cdef uint32_t* counts = &self.ends[0]
        cdef const int32_t* ids = self.corpus.whole.ids
        cdef const int64_t* starts
        cdef int64_t i, j, n_uses = 0
        with nogil:
            for i in range(self.terms.n_tokens):
                starts = self.starts_of(i)
                for j in range(starts[0], starts[1]):
                    counts[ids[j]] += 1
                n_uses += starts[1] - starts[0]
        if max(n_uses, self.terms.n_terms) > MOST_PLACES:
            raise MemoryError("the support vectors have more than 2³² feature values")

        cdef int n_workers = useful_threads(threads, n_uses)
        cdef int stride = self.w0.layout.stride
        self.workers = <Worker*> zeroed(n_workers * sizeof(Worker))
        self.n_workers = n_workers
        for i in range(n_workers):
            self.workers[i].sums = <double*> zeroed(stride * sizeof(double))
            self.workers[i].touched = <uint64_t*> zeroed(stride // 8 + 128)
        return 0

    cdef int sort_and_sum(self) except -1:
        """Sum the busy features and, at the same time, sort the uses of the others."""
        counts = np.asarray(self.ends)
        busy = np.flatnonzero(counts >= BUSY_USES + self.w0.layout.stride // 2)
        self.busy_rows = busy_rows = np.zeros(self.w0.n_features, np.int32)
        busy_rows[busy] = np.arange(1, len(busy) + 1)
        self.busy_sums = np.zeros((len(busy) + 1, self.w0.layout.stride))

        counts[busy] = 0
        self.uses = np.empty(counts.sum(), np.uint32)
        self.values = None if self.corpus.values is None else np.empty(self.uses.shape[0])

        # Each count becomes a start, which sorting moves on to the end.
        cdef uint32_t count, start = 0
        cdef int64_t feature
        with nogil:
            for feature in range(self.w0.n_features):
                count = self.ends[feature]
                self.ends[feature] = start
                start += count
            team_run_once(self.n_workers, sort_or_sum_task, <void*> self, 2)
        return 0

    cdef inline const int64_t* starts_of(self, int64_t i) noexcept nogil:
        """Return where the i-th token's features start and end, and fetch those of later ones."""
        cdef const int64_t* starts = self.corpus.whole.starts
        cdef const int32_t* ids
        if i + 16 < self.terms.n_tokens:
            prefetch(starts + self.terms.tokens[i + 16])
            ids = self.corpus.whole.ids + starts[self.terms.tokens[i + 8]]
            prefetch(ids)
            prefetch(ids + 16)
        return starts + self.terms.tokens[i]

    cdef void sort_uses(self) noexcept nogil:
        cdef const int32_t* ids = self.corpus.whole.ids
        cdef const double* values = self.corpus.whole.values
        cdef const Term* term = self.terms.terms
        cdef const int64_t* starts
        cdef int64_t i, j, at
        for i in range(self.terms.n_tokens):
            starts = self.starts_of(i)
            for j in range(starts[0], starts[1]):
                if self.busy_rows[ids[j]]:
                    continue
                at = self.ends[ids[j]]
                self.ends[ids[j]] += 1
                self.uses[at] = <uint32_t> (term - self.terms.terms)
                if values != NULL:
                    self.values[at] = values[j]
            term = next_token(term)

    cdef void sum_busy(self) noexcept nogil:
        """Sum the busy features. Row 0 takes the others, since a branch would be unpredictable."""
        cdef const int32_t* ids = self.corpus.whole.ids
        cdef const double* values = self.corpus.whole.values
        cdef const int32_t* rows = &self.busy_rows[0]
        cdef int64_t i, j, stride = self.busy_sums.shape[1]
        cdef const Term* term = self.terms.terms
        cdef const Term* end
        cdef const int64_t* starts
        cdef double* column
        cdef double amount
        for i in range(self.terms.n_tokens):
            starts = self.starts_of(i)
            end = next_token(term)
            while term < end:
                column = &self.busy_sums[0, term.label]
                amount = term.amount
                for j in range(starts[0], starts[1]):
                    column[rows[ids[j]] * stride] += amount * value_at(values, j)
                term += 1

    cdef inline int64_t first_use(self, int64_t feature) noexcept nogil:
        return self.ends[feature - 1] if feature else 0

    cdef int64_t bound_size(self) noexcept nogil:
        """Bound the table's size from above. Only the part that is written takes up memory."""
        cdef int64_t i, n_of_token = 0, most_of_token = 1
        for i in range(self.terms.n_terms):
            n_of_token += 1
            most_of_token = max(most_of_token, n_of_token)
            if self.terms.terms[i].is_last:
                n_of_token = 0

        cdef const Layout* w0 = &self.w0.layout
        cdef int64_t feature, n_weights, size = 0, stride = w0.stride
        for feature in range(self.w0.n_features):
            n_weights = most_of_token * (self.ends[feature] - self.first_use(feature))
            n_weights += places_in(w0, w0.rows[feature])
            if self.busy_rows[feature]:
                size += stride
            elif n_weights:
                size += min(stride, 4 * (n_weights + GROUP_SIZE))

        size += size // 32 + self.n_workers * SLAB_ROWS * stride  # what slabs leave unused
        for i in range(self.corpus.whole.n_views):
            size += (self.corpus.whole.views[i].width + 1) * stride
        return min(size, MOST_PLACES)

    cdef Table build(self):
        cdef Table w0 = self.w0
        cdef bint has_transitions = w0.edges.weights != NULL
        self.table = Table(w0.n_features, w0.layout.n_labels, has_transitions, self.bound_size())
        if has_transitions:
            copy_transitions(&self.table.edges, &w0.edges)

        cdef int64_t n_tasks = (w0.n_features + FEATURES_PER_TASK - 1) // FEATURES_PER_TASK
        with nogil:
            team_run_once(self.n_workers, build_task, <void*> self, n_tasks)
        if self.n_claimed > <int64_t> self.table.capacity:
            raise MemoryError("the weights need more than 32 GiB")
        self.table.layout.used = self.n_claimed
        return self.table

    cdef inline void build_row(self, int64_t feature, Worker* worker) noexcept nogil:
        cdef const Layout* w0 = &self.w0.layout
        cdef Row row = w0.rows[feature]
        cdef int32_t busy_row = self.busy_rows[feature]
        cdef int64_t j, first = self.first_use(feature), end = self.ends[feature]
        if first == end and not row.size and not busy_row:
            return

        cdef int i, label
        if busy_row:
            for label in range(w0.n_labels):
                add_if_not_zero(worker, label, self.busy_sums[busy_row, label])

        cdef const Term* term
        cdef double value
        for j in range(first, end):
            if j + USES_AHEAD < self.uses.shape[0]:
                prefetch(self.terms.terms + self.uses[j + USES_AHEAD])
            value = 1 if self.values is None else self.values[j]
            term = self.terms.terms + self.uses[j]
            while True:
                worker.sums[term.label] += term.amount * value
                worker.touched[term.label >> 6] |= 1ULL << (term.label & 63)
                if term.is_last:
                    break
                term += 1

        for i in range(places_in(w0, row)):
            value = place_at(w0, row, i, &label)[0]
            add_if_not_zero(worker, label, value)

        cdef int size = 0
        for i in range(n_words(w0)):
            size += count_bits(worker.touched[i])
        if size:
            self.store(feature, size, worker)

    cdef inline void store(self, int64_t feature, int size, Worker* worker) noexcept nogil:
        """Move the worker's sums to a new row of the table, leaving them zero."""
        cdef Layout* layout = &self.table.layout
        cdef int64_t slab = SLAB_ROWS * layout.stride
        if worker.dense_start - worker.sparse_end < layout.stride:
            worker.sparse_end = team_claim(&self.n_claimed, slab)
            worker.dense_start = worker.sparse_end + slab
        if worker.dense_start > <int64_t> self.table.capacity:
            return  # and build raises an error

        cdef Row row = take_row(layout, size, worker)
        cdef Group* groups = <Group*> (layout.pool + row.offset)
        cdef int word, label, at = 0
        cdef uint64_t bits
        for word in range(n_words(layout)):
            bits = worker.touched[word]
            worker.touched[word] = 0
            while bits:
                label = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                if row.size == DENSE_ROW:
                    layout.pool[row.offset + label] = worker.sums[label]
                else:
                    groups[at >> 2].labels[at & 3] = <uint16_t> label
                    groups[at >> 2].weights[at & 3] = worker.sums[label]
                worker.sums[label] = 0
                at += 1
        layout.rows[feature] = row


cdef inline int n_words(const Layout* layout) noexcept nogil:
    """Return the number of 64-bit words that hold a bit for each label."""
    return (layout.n_labels + 63) >> 6


cdef inline void add_if_not_zero(Worker* worker, int label, double amount) noexcept nogil:
    worker.sums[label] += amount
    worker.touched[label >> 6] |= <uint64_t> (amount != 0) << (label & 63)


cdef inline Row take_row(Layout* layout, int size, Worker* worker) noexcept nogil:
    """Take room for so many weights from the worker's slab."""
    if is_kept_dense(layout, size):
        worker.dense_start -= layout.stride
        return Row(<uint32_t> worker.dense_start, DENSE_ROW, 0)

    cdef int i, n_groups = groups_for(size)
    cdef Row row = Row(<uint32_t> worker.sparse_end, size, n_groups * GROUP_SIZE)
    worker.sparse_end += n_groups * GROUP_WORDS

    cdef Group* last = <Group*> (layout.pool + row.offset) + (n_groups - 1)
    for i in range(GROUP_SIZE):  # distinct idle labels keep their additions independent
        last.labels[i] = i
    return row


cdef void sort_or_sum_task(void* builder, int64_t task, int worker) noexcept nogil:
    if task == 0:
        (<RowBuilder> builder).sum_busy()
    else:
        (<RowBuilder> builder).sort_uses()


cdef void build_task(void* builder, int64_t task, int worker) noexcept nogil:
    cdef int64_t feature, first = task * FEATURES_PER_TASK
    cdef int64_t end = min(first + FEATURES_PER_TASK, (<RowBuilder> builder).w0.n_features)
    for feature in range(first, end):
        (<RowBuilder> builder).build_row(feature, (<RowBuilder> builder).workers + worker)
