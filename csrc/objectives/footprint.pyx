"""The weights that some labellings of one example touch: found once, to be read and added to.

Use: mark and score if the scores are wanted; then add and flush, or clear.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.stdlib cimport free

from .corpus cimport dense_row, emit_dense
from .labelling cimport changed_edges
from .memory cimport prefetch, release, reserve, zeroed
from .table cimport add_weight, lowest_bit
from .vector cimport DENSE_ROW, Row, View, add_groups, prefetch_groups, vector_path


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
        cdef int64_t i
        for i in range(n):
            credit(self, example, changes[i], 0)

    cdef void add(self, Table table, const Example* example, const Change* changes, int64_t n,
                  double amount) noexcept nogil:
        """Add amount × δΨ. Transitions change at once, leaving their bounds stale."""
        cdef int64_t gold[2]
        cdef int64_t taken[2]
        cdef int64_t i
        cdef int e
        for i in range(n):
            credit(self, example, changes[i], amount)
            if table.edges.weights != NULL:
                for e in range(changed_edges(example, changes, n, i, self.stride, gold, taken)):
                    table.edges.weights[gold[e]] += amount
                    table.edges.weights[taken[e]] -= amount

    cdef int64_t locate(self, Table table, const Example* example) except -1 nogil:
        """Sort each token's rows by kind, and prefetch them. Returns their number."""
        cdef const Row* rows = table.layout.rows
        cdef const double* pool = table.layout.pool
        cdef const int32_t* ids
        cdef const uint16_t* labels
        cdef int64_t i, j, t, n, first, size, low, high, total = 0
        cdef Place* places
        cdef uint64_t dense, sparse
        cdef int c
        for i in range(self.n_tokens):
            t = self.tokens[i].position
            self.tokens[i].places = total
            total += example.starts[t + 1] - example.starts[t]
            for j in range(example.starts[t], example.starts[t + 1]):
                prefetch(rows + example.ids[j])
        reserve(&self.places, total * sizeof(Place))
        for i in range(self.n_tokens):
            t = self.tokens[i].position
            ids, n = example.ids + example.starts[t], example.starts[t + 1] - example.starts[t]
            places, low, high = <Place*> self.places.data + self.tokens[i].places, 0, n
            for first in range(0, n, 64):  # by bits, since a branch on the kind is unpredictable
                size, dense = min(64, n - first), 0
                for j in range(first + size - 1, first - 1, -1):
                    dense = 2 * dense + (rows[ids[j]].size == DENSE_ROW)
                sparse = ~dense & (<uint64_t> -1 >> (64 - size))
                while dense:
                    j, dense = first + lowest_bit(dense), dense & (dense - 1)
                    places[low] = Place(rows[ids[j]].offset, <uint32_t> j)
                    low += 1
                while sparse:
                    j, sparse, high = first + lowest_bit(sparse), sparse & (sparse - 1), high - 1
                    places[high] = Place(ids[j], <uint32_t> j)
                    prefetch_groups(pool, rows[ids[j]])
            self.tokens[i].n_dense = <int32_t> low
            labels = self.labels + t * self.stride
            for c in range(self.counts[t]):
                for j in range(low):
                    prefetch(pool + places[j].where + labels[c])
        self.located = True
        return total

    cdef int64_t score(self, Table table, const Example* example, double* scores) except -1 nogil:
        """Fill scores[token, label] where marked, spoiling the rest. Returns the rows read."""
        if table.layout.plain:
            return score_directly(self, table, example, scores) + score_dense(self, table, example,
                                                                              scores)
        cdef int64_t i, j, t, n, total = self.locate(table, example)
        cdef const double* pool = table.layout.pool
        cdef const double* values
        cdef const Place* places
        cdef double* out
        cdef double score
        cdef int c, label
        for i in range(self.n_tokens):
            t = self.tokens[i].position
            places = <Place*> self.places.data + self.tokens[i].places
            out = scores + t * self.stride
            values, n = values_of(example, t), self.tokens[i].n_dense
            for c in range(self.counts[t]):
                label, score = self.labels[t * self.stride + c], 0
                for j in range(n):
                    score += pool[places[j].where + label] * value_at(values, places[j])
                out[label] = score
            for j in range(n, example.starts[t + 1] - example.starts[t]):
                add_groups(pool, table.layout.rows[places[j].where], value_at(values, places[j]),
                           out)
        return total + self.n_tokens + score_dense(self, table, example, scores)

    cdef int flush(self, Table table, const Example* example) except -1 nogil:
        cdef int64_t i, j, t, n
        cdef const double* values
        cdef const Place* places
        cdef double* weight
        cdef double amount
        cdef int c, label
        if example.n_views:
            flush_dense(self, table, example)
        if not self.located:
            if table.layout.plain:
                return flush_directly(self, table, example)
            self.locate(table, example)
        for i in range(self.n_tokens):
            t = self.tokens[i].position
            places = <Place*> self.places.data + self.tokens[i].places
            values, n = values_of(example, t), self.tokens[i].n_dense
            for c in range(self.counts[t]):
                label, amount = self.labels[t * self.stride + c], self.amounts[t * self.stride + c]
                if amount == 0:
                    continue
                weight = table.layout.pool + label
                for j in range(n):
                    weight[places[j].where] += amount * value_at(values, places[j])
                for j in range(n, example.starts[t + 1] - example.starts[t]):
                    add_weight(table, places[j].where, label, amount * value_at(values, places[j]))
        self.clear()
        return 0

    cdef void clear(self) noexcept nogil:
        cdef int64_t i
        for i in range(self.n_tokens):
            self.counts[self.tokens[i].position] = 0
        self.n_tokens, self.located = 0, False


cdef int64_t score_dense(Footprint self, Table table, const Example* example,
                         double* scores) noexcept nogil:
    cdef int64_t i, t, total = 0
    for i in range(self.n_tokens if example.n_views else 0):
        t = self.tokens[i].position
        emit_dense(&table.layout, example, t, t + 1, scores)
    for i in range(example.n_views):
        total += example.views[i].width * self.n_tokens
    return total


cdef int flush_dense(Footprint self, Table table, const Example* example) except -1 nogil:
    """Columns go in chunks, whose weights stay in the nearest cache for all the tokens."""
    cdef const View* view
    cdef const float* row
    cdef int64_t v, first, i, t, d
    cdef double amount
    cdef int c, label
    for v in range(example.n_views):
        view = example.views + v
        for first in range(0, view.width, 64):
            for i in range(self.n_tokens):
                t = self.tokens[i].position
                row = dense_row(example, view, t)
                for c in range(self.counts[t] if row != NULL else 0):
                    label = self.labels[t * self.stride + c]
                    amount = self.amounts[t * self.stride + c] * view.scale
                    if amount != 0:
                        for d in range(first, min(first + 64, view.width)):
                            add_weight(table, view.ids[d], label, amount * row[d])
    return 0


# A plain table's rows need no sorting and no prefetching.
cdef int64_t score_directly(Footprint self, Table table, const Example* example,
                            double* scores) noexcept nogil:
    cdef int64_t i, t, total = self.n_tokens
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        vector_path.emit(&table.layout, example.starts + t, example.ids, example.values, 1,
                         scores + t * self.stride)
        total += example.starts[t + 1] - example.starts[t]
    return total


cdef int flush_directly(Footprint self, Table table, const Example* example) noexcept nogil:
    cdef const double* values = example.values
    cdef const int32_t* ids = example.ids
    cdef int64_t i, j, t, stride = self.stride
    cdef double* column
    cdef double amount
    cdef int c
    for i in range(self.n_tokens):
        t = self.tokens[i].position
        for c in range(self.counts[t]):
            column = table.layout.pool + self.labels[t * stride + c]
            amount = self.amounts[t * stride + c]
            if amount != 0:
                for j in range(example.starts[t], example.starts[t + 1]):
                    column[ids[j] * stride] += amount if values == NULL else amount * values[j]
    self.clear()
    return 0


cdef inline const double* values_of(const Example* example, int64_t t) noexcept nogil:
    if example.values == NULL:
        return NULL
    return example.values + example.starts[t]


cdef inline double value_at(const double* values, Place place) noexcept nogil:
    return 1 if values == NULL else values[place.item]


cdef inline void credit(Footprint self, const Example* example, Change change,
                        double amount) noexcept nogil:
    """Move an amount from the change's label to the gold label, which is listed first."""
    cdef int64_t t = change.position
    cdef uint16_t* labels = self.labels + t * self.stride
    cdef double* amounts = self.amounts + t * self.stride
    cdef int c = 1
    if self.counts[t] == 0:
        self.tokens[self.n_tokens].position = <int32_t> t
        self.n_tokens += 1
        labels[0], amounts[0], self.counts[t] = example.gold[t], 0, 1
    while c < self.counts[t] and labels[c] != change.label:
        c += 1
    if c == self.counts[t]:
        labels[c], amounts[c], self.counts[t] = change.label, 0, c + 1
    amounts[0] += amount
    amounts[c] -= amount
