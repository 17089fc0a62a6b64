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
    PLAIN_WORDS = 65536  # a table that is no larger with every row dense is kept so
    N_PARTS = 64  # sums are formed part by part, so that threads cannot reorder them
    WORDS_PER_THREAD = 100000  # of a walk
    ROWS_AHEAD = 24  # at which a walk fetches them


cdef inline int padded(int n_labels) noexcept nogil:
    return (n_labels + ROW_ALIGNMENT - 1) // ROW_ALIGNMENT * ROW_ALIGNMENT


@cython.final
cdef class Table:
    """Starts with all weights zero, and with `room` for so many doubles before it must move."""

    def __cinit__(self, int64_t n_features, int n_labels, bint transitions, size_t room=1024):
        if n_features < 0 or not 0 < n_labels < DENSE_ROW:
            raise ValueError(f"no table has {n_features} features and {n_labels} labels")
        self.n_features = n_features
        self.layout.n_labels = n_labels
        self.layout.stride = padded(n_labels)
        self.layout.rows = <Row*> zeroed(n_features * sizeof(Row))

        cdef int64_t feature
        self.layout.plain = n_features * self.layout.stride <= PLAIN_WORDS
        if self.layout.plain:
            for feature in range(n_features):
                self.layout.rows[feature] = Row(feature * self.layout.stride, DENSE_ROW, 0)
            self.layout.used = n_features * self.layout.stride
            room = self.layout.used

        self.layout.pool = <double*> zeroed(room * sizeof(double))
        self.capacity = room
        if transitions:
            open_transitions(&self.edges, n_labels)

    def __dealloc__(self):
        release(self.layout.rows)
        release(self.layout.pool)
        release(self.edges.weights)

    @property
    def n_labels(self):
        return self.layout.n_labels

    @property
    def stride(self):
        """Return the width to which a row of scores is padded."""
        return self.layout.stride

    @staticmethod
    def from_rows(const int64_t[::1] starts, const int32_t[::1] labels, const double[::1] values,
                  int n_labels, const double[:, ::1] transitions):
        """Build a table from compressed rows, one for each feature. `transitions` may be None."""
        cdef Table table = Table(starts.shape[0] - 1, n_labels, transitions is not None,
                                 1024 + 4 * values.shape[0])
        if transitions is not None:
            if transitions.shape[0] != n_labels or transitions.shape[1] != n_labels:
                raise ValueError("transitions must be labels × labels")
            transition_matrix(&table.edges)[:] = transitions
            vector_path.bound_rows(&table.edges)

        cdef int64_t feature, first, end, n_values = min(labels.shape[0], values.shape[0])
        with nogil:
            for feature in range(table.n_features):
                first = starts[feature]
                end = starts[feature + 1]
                if not 0 <= first <= end <= n_values:
                    raise ValueError("row starts are out of order")
                if first < end:
                    fill_row(table, feature, &labels[first], &values[first], end - first)
        return table

    def to_rows(self):
        """Return the non-zero weights as (starts, labels, values, transitions), labels rising."""
        cdef int64_t[::1] starts = np.zeros(self.n_features + 1, np.int64)
        cdef int32_t[::1] labels = np.empty(self.layout.used + 1, np.int32)
        cdef double[::1] values = np.empty(self.layout.used + 1)
        cdef int64_t feature, n = 0
        with nogil:
            for feature in range(self.n_features):
                n += list_row(&self.layout, next_row(self, feature), &labels[n], &values[n])
                starts[feature + 1] = n

        transitions = None
        if self.edges.weights != NULL:
            transitions = transition_matrix(&self.edges).copy()
        return np.asarray(starts), np.asarray(labels)[:n], np.asarray(values)[:n], transitions

    def copy(self, size_t room=0):
        """Return an equal table, whose pool can reach `room` bytes without moving."""
        cdef bint has_transitions = self.edges.weights != NULL
        cdef Table twin = Table(self.n_features, self.layout.n_labels, has_transitions,
                                max(2 * self.layout.used + 1024, room // sizeof(double)))
        twin.layout.used = self.layout.used
        with nogil:
            if self.layout.used:
                memcpy(twin.layout.rows, self.layout.rows, self.n_features * sizeof(Row))
                memcpy(twin.layout.pool, self.layout.pool, self.layout.used * sizeof(double))
            if has_transitions:
                copy_transitions(&twin.edges, &self.edges)
        return twin

    def compare(self, Table origin not None, int threads=1):
        """Return ‖w − w0‖², w0·(w − w0) and max |w|, for a table that grew from a copy of w0."""
        check_alike(self, origin)
        cdef Comparison sums
        cdef int64_t j
        with nogil:
            sums = walk_rows(self, origin, 0, threads)
            for j in range(n_places(&self.edges)):
                add_to_comparison(&sums, self.edges.weights[j], origin.edges.weights[j])
        return sums.distance, sums.drift, sums.largest

    def round_changed(self, Table origin not None, int digits, int threads=1):
        """Round each weight that differs from the origin's to so many significant digits."""
        check_alike(self, origin)
        if not 1 <= digits <= 15:
            raise ValueError("digits must be from 1 to 15")

        cdef int64_t j
        with nogil:
            walk_rows(self, origin, digits, threads)
            if self.edges.weights != NULL:
                for j in range(n_places(&self.edges)):
                    if self.edges.weights[j] != origin.edges.weights[j]:
                        self.edges.weights[j] = round_to_digits(self.edges.weights[j], digits)
                vector_path.bound_rows(&self.edges)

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

    cdef int widen(self, int32_t feature, int size) except -1 nogil:
        """Move a sparse row to where so many weights fit."""
        cdef Row old = self.layout.rows[feature]
        if is_kept_dense(&self.layout, size):
            make_dense(self, feature, old)
        else:
            make_wider(self, feature, old, groups_for(size))

        # Outgrown rows of one size are linked through their first word.
        cdef int n_groups = old.capacity // GROUP_SIZE
        if 0 < n_groups <= REUSED_GROUPS:
            memcpy(self.layout.pool + old.offset, &self.spare[n_groups], sizeof(uint32_t))
            self.spare[n_groups] = old.offset + 1
        return 0


# Room for rows.

cdef int64_t claim_words(Table self, size_t n_words, size_t alignment) except -1 nogil:
    """Take zeroed words from the pool, which may move, and return their offset."""
    cdef size_t start = (self.layout.used + alignment - 1) & ~(alignment - 1)
    cdef size_t end = start + n_words
    if end > 0xFFFFFFFFUL:
        with gil:
            raise MemoryError("the weights need more than 32 GiB")

    cdef double* pool
    if end > self.capacity:
        pool = <double*> zeroed(3 * end * sizeof(double))
        memcpy(pool, self.layout.pool, self.layout.used * sizeof(double))
        release(self.layout.pool)
        self.layout.pool = pool
        self.capacity = 3 * end
    self.layout.used = end
    return start


cdef int64_t claim_groups(Table self, int n_groups) except -1 nogil:
    """Take zeroed groups, from an outgrown row if there is one of that size."""
    if n_groups > REUSED_GROUPS or self.spare[n_groups] == 0:
        return claim_words(self, n_groups * GROUP_WORDS, 1)

    cdef int64_t start = self.spare[n_groups] - 1
    memcpy(&self.spare[n_groups], self.layout.pool + start, sizeof(uint32_t))
    memset(self.layout.pool + start, 0, n_groups * sizeof(Group))
    return start


cdef inline int make_dense(Table self, int32_t feature, Row old) except -1 nogil:
    cdef int64_t offset = claim_words(self, self.layout.stride, ROW_ALIGNMENT)
    cdef double weight
    cdef int i, label
    for i in range(old.size):
        weight = place_at(&self.layout, old, i, &label)[0]
        self.layout.pool[offset + label] = weight
    self.layout.rows[feature] = Row(<uint32_t> offset, DENSE_ROW, 0)
    return 0


cdef inline int make_wider(Table self, int32_t feature, Row old, int n_groups) except -1 nogil:
    cdef int64_t offset = claim_groups(self, n_groups)
    cdef Group* groups = <Group*> (self.layout.pool + offset)
    cdef int i
    for i in range(n_groups * GROUP_SIZE):  # distinct idle labels keep their additions independent
        groups[i >> 2].labels[i & 3] = i
    memcpy(groups, self.layout.pool + old.offset, old.capacity // GROUP_SIZE * sizeof(Group))
    self.layout.rows[feature] = Row(<uint32_t> offset, old.size, n_groups * GROUP_SIZE)
    return 0


# To and from compressed rows.

cdef inline int fill_row(Table self, int64_t feature, const int32_t* labels, const double* values,
                         int64_t size) except -1 nogil:
    """Check the labels of an empty row's weights, and store them."""
    cdef int64_t j, previous = -1
    for j in range(size):
        if not previous < labels[j] < self.layout.n_labels:
            with gil:
                raise ValueError("a row's labels must rise, and be in range")
        previous = labels[j]

    if not self.layout.plain:
        self.widen(feature, size)
    for j in range(size):
        self.insert(feature, labels[j])[0] = values[j]
    return 0


cdef inline int list_row(const Layout* layout, Row row, int32_t* labels,
                         double* values) noexcept nogil:
    """List a row's non-zero weights by rising label, and return their number.

    A zero is written too, and then written over, so there must be room for one more.
    """
    cdef int i, at, label, n = 0
    cdef double weight
    for i in range(places_in(layout, row)):
        weight = place_at(layout, row, i, &label)[0]
        at = n
        if row.size != DENSE_ROW and weight != 0:
            while at > 0 and labels[at - 1] > label:
                labels[at] = labels[at - 1]
                values[at] = values[at - 1]
                at -= 1
        labels[at] = label
        values[at] = weight
        n += weight != 0
    return n


cdef inline Row next_row(Table table, int64_t feature) noexcept nogil:
    """Return a row for a walk in feature order, which jumps about the pool, and fetch ahead."""
    cdef const double* ahead
    if feature + ROWS_AHEAD < table.n_features:
        ahead = table.layout.pool + table.layout.rows[feature + ROWS_AHEAD].offset
        prefetch(ahead)
        prefetch(ahead + GROUP_WORDS - 1)
    return table.layout.rows[feature]


# Transitions.

cdef inline int64_t n_places(const Transitions* edges) noexcept nogil:
    return <int64_t> edges.n_labels * edges.stride


cdef int open_transitions(Transitions* edges, int n_labels) except -1 nogil:
    """Allocate zero transitions in one block, which is to be released through edges.weights."""
    edges.n_labels = n_labels
    edges.stride = padded(n_labels)
    cdef size_t n_doubles = 2 * n_places(edges) + 3 * edges.stride
    edges.weights = <double*> zeroed(n_doubles * sizeof(double) + n_labels * sizeof(Peaks))
    edges.columns = edges.weights + n_places(edges)
    edges.highest = edges.columns + n_places(edges)
    edges.lowest = edges.highest + edges.stride
    edges.bulk = edges.lowest + edges.stride
    edges.peaks = <Peaks*> (edges.bulk + edges.stride) if n_labels >= MANY_LABELS else NULL

    cdef int k
    for k in range(n_labels, edges.stride):
        edges.bulk[k] = -INFINITY
    vector_path.bound_rows(edges)
    return 0


cdef int open_limited_transitions(Transitions* edges, Table table, follows) except -1:
    """Allocate a copy of the table's transitions, with −∞ where `follows[from, to]` is False.

    The table may have none, and `follows` may be None.
    """
    open_transitions(edges, table.layout.n_labels)
    if table.edges.weights != NULL:
        memcpy(edges.weights, table.edges.weights, n_places(edges) * sizeof(double))
    if follows is not None:
        transition_matrix(edges)[~follows] = -np.inf
    vector_path.bound_rows(edges)
    return 0


cdef int open_reversed_transitions(Transitions* edges, const Transitions* origin) except -1:
    """Allocate the transitions of the same chain read backward."""
    open_transitions(edges, origin.n_labels)
    cdef int64_t a, b, stride = edges.stride
    for a in range(edges.n_labels):
        for b in range(edges.n_labels):
            edges.weights[b * stride + a] = origin.weights[a * stride + b]
    vector_path.bound_rows(edges)
    return 0


cdef void copy_transitions(Transitions* edges, const Transitions* origin) noexcept nogil:
    memcpy(edges.weights, origin.weights, n_places(edges) * sizeof(double))
    vector_path.bound_rows(edges)


cdef object transition_matrix(Transitions* edges):
    """Return the weights as an array [from, to] that shares their memory."""
    cdef double[:, ::1] rows = <double[:edges.n_labels, :edges.stride]> edges.weights
    return np.asarray(rows)[:, :edges.n_labels]


# Walks over a table's weights beside those of its origin.

cdef struct Comparison:
    double distance, drift, largest


cdef struct Walk:
    void* table
    const Layout* origin
    int digits  # to round changed weights to, or 0 to compare them
    Comparison sums[N_PARTS]


cdef int check_alike(Table one, Table other) except -1:
    if (one.n_features != other.n_features or one.layout.n_labels != other.layout.n_labels
            or one.edges.n_labels != other.edges.n_labels):
        raise ValueError("the tables differ in shape")
    return 0


cdef inline void add_to_comparison(Comparison* sums, double weight, double origin) noexcept nogil:
    sums.distance += (weight - origin) * (weight - origin)
    sums.drift += origin * (weight - origin)
    sums.largest = max(sums.largest, fabs(weight))


cdef inline double weight_of(const Layout* layout, int64_t feature, int label) noexcept nogil:
    cdef double* weight = find_weight(layout, feature, label)
    return 0 if weight == NULL else weight[0]


cdef Comparison walk_rows(Table table, Table origin, int digits, int threads) noexcept nogil:
    cdef Walk walk
    walk.table = <void*> table
    walk.origin = &origin.layout
    walk.digits = digits
    threads = min(threads, 1 + <int64_t> table.layout.used // WORDS_PER_THREAD)
    team_run_once(threads, walk_task, &walk, N_PARTS)

    cdef Comparison total = Comparison(0, 0, 0)
    cdef int part
    for part in range(N_PARTS):
        total.distance += walk.sums[part].distance
        total.drift += walk.sums[part].drift
        total.largest = max(total.largest, walk.sums[part].largest)
    return total


cdef void walk_task(void* context, int64_t part, int worker) noexcept nogil:
    cdef Walk* walk = <Walk*> context
    cdef const Layout* layout = &(<Table> walk.table).layout
    cdef int64_t feature, n_features = (<Table> walk.table).n_features
    cdef Comparison sums = Comparison(0, 0, 0)
    cdef bint is_in_origin
    cdef double* weight
    cdef double origin
    cdef int i, label
    cdef Row row
    for feature in range(n_features * part // N_PARTS, n_features * (part + 1) // N_PARTS):
        row = next_row(<Table> walk.table, feature)
        is_in_origin = walk.origin.used != 0 and walk.origin.rows[feature].size != 0
        for i in range(places_in(layout, row)):
            weight = place_at(layout, row, i, &label)
            origin = weight_of(walk.origin, feature, label) if is_in_origin else 0
            if walk.digits == 0:
                add_to_comparison(&sums, weight[0], origin)
            elif weight[0] != 0 and weight[0] != origin:
                weight[0] = round_to_digits(weight[0], walk.digits)
    walk.sums[part] = sums
