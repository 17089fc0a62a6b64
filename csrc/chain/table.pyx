"""Weights that grow with use: short lists for rare features, dense rows for the busy ones."""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from .memory cimport prefetch, release, zeroed
from .numbers cimport round_to_digits
from .team cimport team_run_once
from .vector cimport GROUP_WORDS, MANY_LABELS, ROW_ALIGNMENT, Peaks, vector_path

import numpy as np

cdef enum:
    PLAIN_WORDS = 65536
    N_PARTS = 64  # sums are formed part by part, so that threads cannot reorder them


cdef inline int padded(int n_labels) noexcept nogil:
    return (n_labels + ROW_ALIGNMENT - 1) // ROW_ALIGNMENT * ROW_ALIGNMENT


cdef int open_transitions(Transitions* edges, int n_labels) except -1 nogil:
    """Allocate zero transitions in one block, which starts at edges.weights."""
    edges.n_labels, edges.stride = n_labels, padded(n_labels)
    edges.weights = <double*> zeroed(<size_t> (2 * n_labels + 3) * edges.stride * sizeof(double)
                                     + n_labels * sizeof(Peaks))
    edges.columns = edges.weights + <size_t> n_labels * edges.stride
    edges.highest = edges.columns + <size_t> n_labels * edges.stride
    edges.lowest = edges.highest + edges.stride
    edges.bulk = edges.lowest + edges.stride
    edges.peaks = <Peaks*> (edges.bulk + edges.stride) if n_labels >= MANY_LABELS else NULL
    cdef int k
    for k in range(n_labels, edges.stride):
        edges.bulk[k] = -INFINITY
    vector_path.bound_rows(edges)
    return 0


cdef inline double weight_of(const Layout* layout, int64_t feature, int label) noexcept nogil:
    cdef double* weight = find_weight(layout, feature, label)
    return 0 if weight == NULL else weight[0]


cdef inline Row next_row(Table table, int64_t feature) noexcept nogil:
    """For walks in feature order, which jump about the pool."""
    if feature + 24 < table.n_features:
        prefetch(table.layout.pool + table.layout.rows[feature + 24].offset)
        prefetch(table.layout.pool + table.layout.rows[feature + 24].offset + 4)
    return table.layout.rows[feature]


cdef struct Comparison:
    double distance, drift, largest


cdef inline void compare(Comparison* sums, double weight, double origin) noexcept nogil:
    sums.distance += (weight - origin) * (weight - origin)
    sums.drift += origin * (weight - origin)
    sums.largest = max(sums.largest, fabs(weight))


# A walk over a table's weights beside those of its origin.
cdef struct Walk:
    void* table
    const Layout* origin
    int digits  # to round changed weights to, or 0
    Comparison sums[N_PARTS]


cdef void walk_part(void* context, int64_t part, int worker) noexcept nogil:
    cdef Walk* walk = <Walk*> context
    cdef const Layout* layout = &(<Table> walk.table).layout
    cdef int64_t feature, n = (<Table> walk.table).n_features
    cdef Comparison sums = Comparison(0, 0, 0)
    cdef double* weight
    cdef double origin = 0
    cdef bint known
    cdef int i, label
    cdef Row row
    for feature in range(n * part // N_PARTS, n * (part + 1) // N_PARTS):
        row = next_row(<Table> walk.table, feature)
        known = walk.origin.used and walk.origin.rows[feature].size
        for i in range(places_in(layout, row)):
            weight = place_at(layout, row, i, &label)
            origin = weight_of(walk.origin, feature, label) if known else 0
            if not walk.digits:
                compare(&sums, weight[0], origin)
            elif weight[0] != 0 and weight[0] != origin:
                weight[0] = round_to_digits(weight[0], walk.digits)
    walk.sums[part] = sums


cdef Comparison walk_rows(Table table, Table origin, int digits, int threads) noexcept nogil:
    cdef Walk walk
    cdef Comparison total = Comparison(0, 0, 0)
    cdef int part
    walk.table, walk.origin, walk.digits = <void*> table, &origin.layout, digits
    threads = min(threads, 1 + <int64_t> table.layout.used // 100000)
    team_run_once(threads, walk_part, &walk, N_PARTS)
    for part in range(N_PARTS):
        total.distance += walk.sums[part].distance
        total.drift += walk.sums[part].drift
        total.largest = max(total.largest, walk.sums[part].largest)
    return total


@cython.final
cdef class Table:
    def __cinit__(self, int64_t n_features, int n_labels, bint transitions, size_t room=1024):
        if n_features < 0 or not 0 < n_labels < DENSE_ROW:
            raise ValueError(f"no table has {n_features} features and {n_labels} labels")
        self.layout.plain = n_features * padded(n_labels) <= PLAIN_WORDS
        if self.layout.plain:
            room = self.layout.used = n_features * padded(n_labels)
        self.n_features, self.capacity = n_features, room
        self.layout.n_labels, self.layout.stride = n_labels, padded(n_labels)
        self.layout.rows = <Row*> zeroed(n_features * sizeof(Row))
        self.layout.pool = <double*> zeroed(room * sizeof(double))
        cdef int64_t feature
        for feature in range(n_features if self.layout.plain else 0):
            self.layout.rows[feature] = Row(feature * self.layout.stride, DENSE_ROW, 0)
        if transitions:
            open_transitions(&self.edges, n_labels)

    def __dealloc__(self):
        release(self.layout.rows)
        release(self.layout.pool)
        release(self.edges.weights)

    @property
    def n_labels(self):
        return self.layout.n_labels

    cdef int64_t claim(self, size_t n_words, size_t alignment) except -1 nogil:
        """Take zeroed words from the pool, which may move."""
        cdef size_t start = (self.layout.used + alignment - 1) & ~(alignment - 1)
        cdef double* pool
        if start + n_words > 0xFFFFFFFFUL:
            with gil:
                raise MemoryError("the weights need more than 32 GiB")
        if start + n_words > self.capacity:
            pool = <double*> zeroed(3 * (start + n_words) * sizeof(double))
            memcpy(pool, self.layout.pool, self.layout.used * sizeof(double))
            release(self.layout.pool)
            self.layout.pool, self.capacity = pool, 3 * (start + n_words)
        self.layout.used = start + n_words
        return start

    cdef int64_t claim_groups(self, int n_groups) except -1 nogil:
        if n_groups > REUSED_GROUPS or self.spare[n_groups] == 0:
            return self.claim(n_groups * GROUP_WORDS, 1)
        cdef int64_t start = self.spare[n_groups] - 1
        memcpy(&self.spare[n_groups], self.layout.pool + start, sizeof(uint32_t))
        memset(self.layout.pool + start, 0, n_groups * sizeof(Group))
        return start

    cdef int widen(self, int32_t feature, int size) except -1 nogil:
        """Move a sparse row to where size weights fit."""
        cdef Row old = self.layout.rows[feature], row = old
        cdef int n_groups = (size + GROUP_SIZE - 1) // GROUP_SIZE, i, label
        cdef double weight
        cdef Group* groups
        if is_kept_dense(&self.layout, size):
            row.offset = <uint32_t> self.claim(self.layout.stride, ROW_ALIGNMENT)
            row.size = DENSE_ROW
            for i in range(old.size):
                weight = place_at(&self.layout, old, i, &label)[0]
                self.layout.pool[row.offset + label] = weight
        else:
            row.offset = <uint32_t> self.claim_groups(n_groups)
            row.capacity = n_groups * GROUP_SIZE
            groups = <Group*> (self.layout.pool + row.offset)
            for i in range(row.capacity):  # distinct idle labels keep their additions independent
                groups[i >> 2].labels[i & 3] = i
            memcpy(groups, self.layout.pool + old.offset,
                   old.capacity // GROUP_SIZE * sizeof(Group))
        self.layout.rows[feature] = row
        n_groups = old.capacity // GROUP_SIZE
        if 0 < n_groups <= REUSED_GROUPS:  # outgrown rows are linked through their first word
            memcpy(self.layout.pool + old.offset, &self.spare[n_groups], sizeof(uint32_t))
            self.spare[n_groups] = old.offset + 1
        return 0

    cdef double* insert(self, int32_t feature, int label) except NULL nogil:
        """Make a place for a weight that find_weight did not find."""
        cdef Row* row = self.layout.rows + feature
        if row.size == row.capacity:
            self.widen(feature, max(1, 2 * row.size))
        if row.size == DENSE_ROW:
            return self.layout.pool + row.offset + label
        cdef Group* group = <Group*> (self.layout.pool + row.offset) + (row.size >> 2)
        cdef int at = row.size & 3
        group.labels[at] = <uint16_t> label
        row.size += 1
        return &group.weights[at]

    @staticmethod
    def from_rows(const int64_t[::1] starts, const int32_t[::1] labels, const double[::1] values,
                  int n_labels, const double[:, ::1] transitions):
        """Build from compressed rows, one for each feature. transitions may be None."""
        cdef Table self = Table(starts.shape[0] - 1, n_labels, transitions is not None,
                                1024 + 4 * values.shape[0])
        cdef int64_t feature, first, size, j, n_values = min(labels.shape[0], values.shape[0])
        if transitions is not None:
            if transitions.shape[0] != n_labels or transitions.shape[1] != n_labels:
                raise ValueError("transitions must be labels × labels")
            for j in range(n_labels):
                memcpy(self.edges.weights + j * self.edges.stride, &transitions[j, 0],
                       n_labels * sizeof(double))
            vector_path.bound_rows(&self.edges)
        with nogil:
            for feature in range(self.n_features):
                if not 0 <= starts[feature] <= starts[feature + 1] <= n_values:
                    raise ValueError("row starts are out of order")
                first, size = starts[feature], starts[feature + 1] - starts[feature]
                for j in range(first, first + size):
                    if not (labels[j - 1] if j > first else -1) < labels[j] < n_labels:
                        raise ValueError("a row's labels must rise, and be in range")
                if size and not self.layout.plain:
                    self.widen(feature, size)
                for j in range(first, first + size):
                    self.insert(feature, labels[j])[0] = values[j]
        return self

    def to_rows(self):
        """The non-zero weights as (starts, labels, values, transitions), labels ascending."""
        arrays = (np.zeros(self.n_features + 1, np.int64), np.empty(self.layout.used + 1, np.int32),
                  np.empty(self.layout.used + 1))
        cdef int64_t[::1] starts = arrays[0]
        cdef int32_t[::1] labels = arrays[1]
        cdef double[::1] values = arrays[2]
        cdef int64_t feature, n = 0, at
        cdef int i, label
        cdef double weight
        cdef Row row
        with nogil:
            for feature in range(self.n_features):
                row = next_row(self, feature)
                for i in range(places_in(&self.layout, row)):
                    weight = place_at(&self.layout, row, i, &label)[0]
                    at = n
                    if row.size != DENSE_ROW and weight != 0:
                        while at > starts[feature] and labels[at - 1] > label:
                            labels[at], values[at] = labels[at - 1], values[at - 1]
                            at -= 1
                    labels[at], values[at] = label, weight
                    n += weight != 0
                starts[feature + 1] = n
        transitions = None
        if self.edges.weights != NULL:
            transitions = np.array(<double[:self.edges.n_labels, :self.edges.stride]>
                                   self.edges.weights)[:, :self.edges.n_labels].copy()
        return arrays[0], arrays[1][:n], arrays[2][:n], transitions

    def copy(self, size_t room=0):
        """An equal table, whose pool can reach room bytes without moving."""
        cdef Table twin = Table(self.n_features, self.layout.n_labels, self.edges.weights != NULL,
                                max(2 * self.layout.used + 1024, room // sizeof(double)))
        with nogil:
            if self.layout.used:
                memcpy(twin.layout.rows, self.layout.rows, self.n_features * sizeof(Row))
                memcpy(twin.layout.pool, self.layout.pool, self.layout.used * sizeof(double))
            if self.edges.weights != NULL:
                memcpy(twin.edges.weights, self.edges.weights,
                       <size_t> self.edges.n_labels * self.edges.stride * sizeof(double))
                vector_path.bound_rows(&twin.edges)
        twin.layout.used = self.layout.used
        return twin

    def compare(self, Table origin not None, int threads=1):
        """(‖w − w0‖², w0·(w − w0), max |w|), for a table that grew from a copy of w0."""
        check_alike(self, origin)
        cdef Comparison sums
        cdef int64_t j
        with nogil:
            sums = walk_rows(self, origin, 0, threads)
            for j in range(<int64_t> self.edges.n_labels * self.edges.stride):
                compare(&sums, self.edges.weights[j], origin.edges.weights[j])
        return sums.distance, sums.drift, sums.largest

    def round_changed(self, Table origin not None, int digits, int threads=1):
        """Round each weight that differs from origin's to so many significant digits."""
        check_alike(self, origin)
        if not 1 <= digits <= 15:
            raise ValueError("digits must be from 1 to 15")
        cdef int64_t j
        with nogil:
            walk_rows(self, origin, digits, threads)
            if self.edges.weights != NULL:
                for j in range(<int64_t> self.edges.n_labels * self.edges.stride):
                    if self.edges.weights[j] != origin.edges.weights[j]:
                        self.edges.weights[j] = round_to_digits(self.edges.weights[j], digits)
                vector_path.bound_rows(&self.edges)


cdef int check_alike(Table one, Table other) except -1:
    if (one.n_features != other.n_features or one.layout.n_labels != other.layout.n_labels
            or one.edges.n_labels != other.edges.n_labels):
        raise ValueError("the tables differ in shape")
    return 0
