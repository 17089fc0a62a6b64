"""The weights that some labellings of one example touch: found once, to be read and added to.

If their scores are wanted, mark the labellings and score. Then add and flush, or else clear.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free

from .corpus cimport dense_row, emit_dense
from .labelling cimport changed_edges
from .memory cimport prefetch, release, reserve, zeroed
from .table cimport add_weight, lowest_bit
from .vector cimport (DENSE_ROW, Layout, Row, View, add_groups, prefetch_groups, value_at,
                      vector_path)

cdef enum:
    CHUNK_COLUMNS = 64  # of a dense view, whose weights stay in the nearest cache for all tokens


# The row of one feature of a token.
cdef struct Place:
    uint32_t where  # the offset of a dense row, or the feature of a sparse one
    uint32_t item  # which of the token's features it is


@cython.final
cdef class Footprint:
    def __cinit__(self, int64_t longest, int64_t stride):
        self.stride = stride
        self.counts = <uint16_t*> zeroed(longest * sizeof(uint16_t))
        self.labels = <uint16_t*> zeroed(longest * stride * sizeof(uint16_t))
        self.amounts = <double*> zeroed(longest * stride * sizeof(double))
        self.tokens = <Token*> zeroed(longest * sizeof(Token))

    def __dealloc__(self):
        release(self.counts)
        release(self.labels)
        release(self.amounts)
        release(self.tokens)
        free(self.places.data)

    cdef void mark(self, const Example* example, const Change* changes, int64_t n) noexcept nogil:
        """Mark the gold and the taken label of each change."""
        cdef int64_t i
        for i in range(n):
            move_to_gold(self, example, changes[i], 0)

    cdef int64_t score(self, Table table, const Example* example, double* scores) except -1 nogil:
        """Fill scores[token, label] where marked, spoiling the rest. Returns the rows read."""
        cdef int64_t n_rows
        if table.layout.plain:
            n_rows = score_plain(self, &table.layout, example, scores)
        else:
            n_rows = locate(self, &table.layout, example)
            score_located(self, &table.layout, example, scores)
        return self.n_tokens + n_rows + score_dense(self, &table.layout, example, scores)

    cdef void add(self, Table table, const Example* example, const Change* changes, int64_t n,
                  double amount) noexcept nogil:
        """Add amount × δΨ. Transitions change at once, leaving their bounds stale."""
        cdef int64_t gold[2]
        cdef int64_t taken[2]
        cdef int64_t i
        cdef int e
        for i in range(n):
            move_to_gold(self, example, changes[i], amount)
            if table.edges.weights != NULL:
                for e in range(changed_edges(example, changes, n, i, self.stride, gold, taken)):
                    table.edges.weights[gold[e]] += amount
                    table.edges.weights[taken[e]] -= amount

    cdef int flush(self, Table table, const Example* example) except -1 nogil:
        """Write what was added to the table's rows, and clear."""
        cdef int v
        for v in range(example.n_views):
            flush_view(self, table, example, example.views + v)

        if table.layout.plain:
            flush_plain(self, &table.layout, example)
        else:
            if not self.is_located:
                locate(self, &table.layout, example)
            flush_located(self, table, example)
        self.clear()
        return 0

    cdef void clear(self) noexcept nogil:
        cdef int64_t i
        for i in range(self.n_tokens):
            self.counts[self.tokens[i].position] = 0
        self.n_tokens = 0
        self.is_located = False


cdef inline void move_to_gold(Footprint self, const Example* example, Change change,
                              double amount) noexcept nogil:
    """Move an amount from the change's label to the gold label, marking both."""
    cdef int64_t t = change.position
    cdef uint16_t* labels = self.labels + t * self.stride
    cdef double* amounts = self.amounts + t * self.stride
    if self.counts[t] == 0:
        self.tokens[self.n_tokens].position = <int32_t> t
        self.n_tokens += 1
        labels[0] = example.gold[t]
        amounts[0] = 0
        self.counts[t] = 1

    cdef int c = 1
    while c < self.counts[t] and labels[c] != change.label:
        c += 1
    if c == self.counts[t]:
        labels[c] = change.label
        amounts[c] = 0
        self.counts[t] += 1

    amounts[0] += amount
    amounts[c] -= amount


cdef inline int64_t n_features_of(const Example* example, int64_t t) noexcept nogil:
    return example.starts[t + 1] - example.starts[t]


cdef inline const double* values_of(const Example* example, int64_t t) noexcept nogil:
    if example.values == NULL:
        return NULL
    return example.values + example.starts[t]


cdef inline Place* places_of(Footprint self, const Token* token) noexcept nogil:
    return <Place*> self.places.data + token.first_place


cdef int64_t locate(Footprint self, const Layout* layout, const Example* example) except -1 nogil:
    """List the places of the marked tokens' rows, and return their number."""
    cdef int64_t i, j, t, n_places = 0
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        self.tokens[i].first_place = n_places
        n_places += n_features_of(example, t)
        for j in range(example.starts[t], example.starts[t + 1]):
            prefetch(layout.rows + example.ids[j])

    reserve(&self.places, n_places * sizeof(Place))
    for i in range(self.n_tokens):
        locate_token(self, layout, example, self.tokens + i)
    self.is_located = True
    return n_places


cdef inline void locate_token(Footprint self, const Layout* layout, const Example* example,
                              Token* token) noexcept nogil:
    """List a token's dense rows from the front and its sparse ones from the back, and fetch them.

    They are told apart by bits, 64 at a time, since a branch on the kind would be unpredictable.
    """
    cdef const Row* rows = layout.rows
    cdef const int32_t* ids = example.ids + example.starts[token.position]
    cdef Place* places = places_of(self, token)
    cdef int64_t n = n_features_of(example, token.position)
    cdef int64_t j, first, size, front = 0, back = n
    cdef uint64_t dense, sparse
    for first in range(0, n, 64):
        size = min(64, n - first)
        dense = 0
        for j in range(first + size - 1, first - 1, -1):
            dense = 2 * dense + (rows[ids[j]].size == DENSE_ROW)
        sparse = ~dense & (<uint64_t> -1 >> (64 - size))

        while dense:
            j = first + lowest_bit(dense)
            dense &= dense - 1
            places[front] = Place(rows[ids[j]].offset, <uint32_t> j)
            front += 1
        while sparse:
            j = first + lowest_bit(sparse)
            sparse &= sparse - 1
            back -= 1
            places[back] = Place(ids[j], <uint32_t> j)
            prefetch_groups(layout.pool, rows[ids[j]])
    token.n_dense = <int32_t> front

    cdef const uint16_t* labels = self.labels + token.position * self.stride
    cdef int c
    for c in range(self.counts[token.position]):
        for j in range(front):
            prefetch(layout.pool + places[j].where + labels[c])


cdef void score_located(Footprint self, const Layout* layout, const Example* example,
                        double* scores) noexcept nogil:
    cdef const double* pool = layout.pool
    cdef const double* values
    cdef const Place* places
    cdef int64_t i, j, t, n_dense
    cdef double score
    cdef int c, label
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        n_dense = self.tokens[i].n_dense
        places = places_of(self, self.tokens + i)
        values = values_of(example, t)

        for c in range(self.counts[t]):
            label = self.labels[t * self.stride + c]
            score = 0
            for j in range(n_dense):
                score += pool[places[j].where + label] * value_at(values, places[j].item)
            scores[t * self.stride + label] = score

        for j in range(n_dense, n_features_of(example, t)):
            add_groups(pool, layout.rows[places[j].where], value_at(values, places[j].item),
                       scores + t * self.stride)


cdef int flush_located(Footprint self, Table table, const Example* example) except -1 nogil:
    cdef const double* values
    cdef const Place* places
    cdef int64_t i, j, t, n_dense
    cdef double* column
    cdef double amount
    cdef int c, label
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        n_dense = self.tokens[i].n_dense
        places = places_of(self, self.tokens + i)
        values = values_of(example, t)

        for c in range(self.counts[t]):
            label = self.labels[t * self.stride + c]
            amount = self.amounts[t * self.stride + c]
            if amount == 0:
                continue

            column = table.layout.pool + label  # anew, since adding a weight may move the pool
            for j in range(n_dense):
                column[places[j].where] += amount * value_at(values, places[j].item)
            for j in range(n_dense, n_features_of(example, t)):
                add_weight(table, places[j].where, label, amount * value_at(values, places[j].item))
    return 0


# A plain table's rows need no sorting and no prefetching.

cdef int64_t score_plain(Footprint self, const Layout* layout, const Example* example,
                         double* scores) noexcept nogil:
    cdef int64_t i, t, n_rows = 0
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        vector_path.emit(layout, example.starts + t, example.ids, example.values, 1,
                         scores + t * self.stride)
        n_rows += n_features_of(example, t)
    return n_rows


cdef void flush_plain(Footprint self, Layout* layout, const Example* example) noexcept nogil:
    cdef const double* values = example.values
    cdef const int32_t* ids = example.ids
    cdef int64_t i, j, t, stride = self.stride
    cdef double* column
    cdef double amount
    cdef int c
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        for c in range(self.counts[t]):
            column = layout.pool + self.labels[t * stride + c]
            amount = self.amounts[t * stride + c]
            if amount != 0:
                for j in range(example.starts[t], example.starts[t + 1]):
                    column[ids[j] * stride] += amount * value_at(values, j)


# Dense views.

cdef int64_t score_dense(Footprint self, const Layout* layout, const Example* example,
                         double* scores) noexcept nogil:
    if example.n_views == 0:
        return 0

    cdef int64_t i, t, n_rows = 0
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        emit_dense(layout, example, t, t + 1, scores)
    for i in range(example.n_views):
        n_rows += example.views[i].width * self.n_tokens
    return n_rows


cdef int flush_view(Footprint self, Table table, const Example* example,
                    const View* view) except -1 nogil:
    cdef const float* row
    cdef int64_t chunk, first, i, t, d
    cdef double amount
    cdef int c, label
    for chunk in range((view.width + CHUNK_COLUMNS - 1) // CHUNK_COLUMNS):
        first = chunk * CHUNK_COLUMNS
        for i in range(self.n_tokens):
            t = self.tokens[i].position
            row = dense_row(example, view, t)
            if row == NULL:
                continue

            for c in range(self.counts[t]):
                label = self.labels[t * self.stride + c]
                amount = self.amounts[t * self.stride + c] * view.scale
                if amount != 0:
                    for d in range(first, min(first + CHUNK_COLUMNS, view.width)):
                        add_weight(table, view.ids[d], label, amount * row[d])
    return 0
