"""The n-slack solver's own copy of the features and weights, laid out by how each is used.

    common   in many tokens: a full row of weights, found by a 16-bit id
    rare     in a few: a short row in a Table
    unique   in one token, and not in w0: no weights at all, since they are that token's
             features times its part of the dual
    dense    a row of weights for each label, so that a step runs along memory

A corpus that streams has no packed copy: its tokens are packed as they are loaded, a few at a time.
Positions count from the start of the example, except in load and prefetch.
"""

cimport cython
from libc.string cimport memcmp, memset

from .corpus cimport dense_row, prefetch_tokens
from .memory cimport prefetch, prefetch_range, release, zeroed
from .table cimport add_weight, place_at, places_in
from .vector cimport DENSE_ROW, Layout, Row, add_groups, vector_path

import numpy as np

ctypedef fused real:
    float
    double

cdef enum:
    UNIQUE = -1  # as a code; a common feature has its id, and a rare one MOST_COMMON + its id
    MOST_COMMON = 65536
    COUNTED = 4096  # features with more tokens than this are not told apart


cdef inline int64_t padded_width(const View* view) noexcept nogil:
    return (view.width + 15) // 16 * 16


@cython.final
@cython.no_gc_clear
cdef class Packed:
    def __cinit__(self, Corpus corpus not None, Table w0 not None, bint narrow, bint streams,
                  Packed twin=None):
        """Each further thread has a twin of the first, which shares all but the scratch."""
        corpus.check_fits(w0, True)
        self.corpus, self.w0, self.narrow, self.streams = corpus, w0, narrow, streams
        self.loops = &vector_path.narrow if narrow else &vector_path.wide
        self.real_size = sizeof(float) if narrow else sizeof(double)
        self.n_labels, self.stride = w0.layout.n_labels, w0.layout.stride
        self.twin = twin
        if twin is None:
            sort_features(self)
        else:
            self.codes, self.as_view = twin.codes, twin.as_view
            self.common_features, self.rare_features = twin.common_features, twin.rare_features
        self.n_views = corpus.whole.n_views + self.as_view
        self.views = <View*> zeroed(self.n_views * sizeof(View))
        cdef int i
        for i in range(self.n_views):
            self.views[i] = corpus.whole.views[i] if i < corpus.whole.n_views else View(
                NULL, &self.common_features[0], self.common_features.shape[0], 0, 1)
            self.pitch += padded_width(self.views + i)
        open_arrays(self, None if twin is None or streams else twin.arrays)
        if twin is None:
            self.common = <char*> zeroed(n_common(self) * self.stride * self.real_size)
            self.dense = <char*> zeroed(self.n_labels * self.pitch * self.real_size)
        else:
            self.common, self.dense = twin.common, twin.dense
        self.sparse_sum = <double*> zeroed((n_common(self) + self.rare_features.shape[0])
                                           * sizeof(double))
        self.dense_sum = <char*> zeroed(self.pitch * self.real_size)
        self.by_label = <double*> zeroed(self.stride * sizeof(double))
        if not streams:
            self.end = corpus.gold.shape[0]
            if twin is None:
                with nogil:
                    pack(self)

    def __dealloc__(self):
        release(self.views)
        if self.twin is None:
            release(self.common)
            release(self.dense)
        release(self.sparse_sum)
        release(self.dense_sum)
        release(self.by_label)

    cdef void load(self, int64_t first, int64_t end) noexcept nogil:
        """The other methods need these tokens, which lie in one example, to be loaded."""
        if first < self.first or end > self.end:
            self.tokens -= first - self.first
            if self.as_view:
                self.views[self.n_views - 1].rows -= (
                    (first - self.first) * self.common_features.shape[0])
            self.first, self.end = first, end
            pack(self)

    cdef int reset(self, bint with_w0) except -1:
        """Return the weights to w0. The twins must follow."""
        cdef int64_t f, at = 0
        cdef const Layout* w0 = &self.w0.layout
        cdef double weight
        cdef int i, label
        cdef Row row
        if self.twin is not None:
            self.rare = self.twin.rare
            return 0
        self.rare = None
        self.rare = Table(self.rare_features.shape[0], self.n_labels, False,
                          1024 + 16 * self.rare_features.shape[0])
        with nogil:
            memset(self.common, 0, n_common(self) * self.stride * self.real_size)
            memset(self.dense, 0, self.n_labels * self.pitch * self.real_size)
            if not (with_w0 and w0.used):
                return 0
            for f in range(n_common(self)):
                copy_row(self, self.common_features[f], self.common, f * self.stride, 1)
            for i in range(self.n_views):
                for f in range(self.views[i].width):
                    copy_row(self, self.views[i].ids[f], self.dense, at + f, self.pitch)
                at += padded_width(self.views + i)
            for f in range(self.rare_features.shape[0]):
                row = w0.rows[self.rare_features[f]]
                for i in range(places_in(w0, row)):
                    weight = place_at(w0, row, i, &label)[0]
                    if weight != 0:
                        add_weight(self.rare, f, label, weight)
        return 0

    cdef void score(self, const Example* example, int64_t first, int64_t end,
                    double* scores) noexcept nogil:
        """Fill scores[t − first, label], leaving out the unique features. It loads the tokens."""
        self.load(example.first + first, example.first + end)
        cdef const PackedToken* tokens = self.tokens + example.first
        cdef const Layout* rare = &self.rare.layout
        cdef const View* view
        cdef const double* weights
        cdef double* out
        cdef int64_t t, j, low, high, at = 0
        cdef double value
        cdef Row row
        cdef int k
        prefetch_rare(self, example.first + first, example.first + end)
        self.loops.sum_rows(self.common, self.stride, tokens + first, end - first, self.common_ids,
                            self.common_values, self.tokens[self.end].common if not self.narrow else tokens[end].common, scores)
        for k in range(self.n_views):
            view = self.views + k
            low, high = max(first, -view.offset), min(end, example.n_tokens - view.offset)
            if low < high:
                self.loops.multiply(dense_row(example, view, low), high - low, view.width,
                                    self.dense + at * self.real_size, self.pitch, self.n_labels,
                                    view.scale, scores + (low - first) * self.stride, self.stride)
            at += padded_width(view)
        for t in range(first, end):
            out = scores + (t - first) * self.stride
            for j in range(tokens[t].rare, tokens[t + 1].rare):
                row, value = rare.rows[self.rare_ids[j]], value_at(self.rare_values, j)
                if row.size != DENSE_ROW:
                    add_groups(rare.pool, row, value, out)
                    continue
                weights = rare.pool + row.offset
                for k in range(self.stride):
                    out[k] += value * weights[k]

    cdef int64_t read(self, const Example* example, int64_t t, const int32_t* labels, int n,
                      double* scores) noexcept nogil:
        """Add one token's scores for some labels, as score would. Returns the work done."""
        cdef const PackedToken* token = self.tokens + example.first + t
        cdef const Layout* rare = &self.rare.layout
        cdef const float* x
        cdef double value
        cdef Row row
        cdef int64_t j, at = 0
        cdef int i, v
        if self.narrow:
            read_common(self, <float*> self.common, token, labels, n, scores)
        else:
            read_common(self, <double*> self.common, token, labels, n, scores)
        for i in range(n):
            self.by_label[labels[i]] = scores[i]
        for j in range(token.rare, token[1].rare):
            row, value = rare.rows[self.rare_ids[j]], value_at(self.rare_values, j)
            if row.size != DENSE_ROW:
                add_groups(rare.pool, row, value, self.by_label)
                continue
            for i in range(n):
                self.by_label[labels[i]] += value * rare.pool[row.offset + labels[i]]
        for i in range(n):
            scores[i] = self.by_label[labels[i]]
        for v in range(self.n_views):
            x = dense_row(example, self.views + v, t)
            for i in range(n if x != NULL else 0):
                scores[i] += self.views[v].scale * self.loops.dot(
                    x, self.dense + (labels[i] * self.pitch + at) * self.real_size,
                    self.views[v].width)
            at += padded_width(self.views + v)
        return n * (token[1].common - token.common + 4 * (token[1].rare - token.rare) + at // 16)

    cdef int write(self, const Example* example, int64_t t, const int32_t* labels, int n,
                   const double* amounts) except -1 nogil:
        """w[:, labels[i]] += amounts[i] × the token's features."""
        cdef const PackedToken* token = self.tokens + example.first + t
        cdef const float* x
        cdef int64_t j, at
        cdef int i, v
        cdef bint whole = not self.narrow and 12 * n >= self.stride
        if whole:
            memset(self.by_label, 0, self.stride * sizeof(double))
            for i in range(n):
                self.by_label[labels[i]] = amounts[i]
            self.loops.add_to_rows(self.common, self.stride, token, self.common_ids,
                                   self.common_values, self.tokens[self.end].common, self.by_label)
        for i in range(n):
            if amounts[i] == 0:
                continue
            if whole:
                pass
            elif self.narrow:
                write_common(self, <float*> self.common + labels[i], token, amounts[i])
            else:
                write_common(self, <double*> self.common + labels[i], token, amounts[i])
            for j in range(token.rare, token[1].rare):
                add_weight(self.rare, self.rare_ids[j], labels[i],
                           amounts[i] * value_at(self.rare_values, j))
            at = labels[i] * self.pitch
            for v in range(self.n_views):
                x = dense_row(example, self.views + v, t)
                if x != NULL:
                    self.loops.add_scaled(x, amounts[i] * self.views[v].scale,
                                          self.dense + at * self.real_size, self.views[v].width)
                at += padded_width(self.views + v)
        return 0

    cdef void gram(self, const Example* example, int64_t first, int n,
                   double* products) noexcept nogil:
        """The n × n products between the features of the tokens from first on."""
        cdef int i, j
        for i in range(n):
            spread(self, example, first + i, 1)
            for j in range(i + 1):
                products[i * n + j] = products[j * n + i] = dot(self, example, first + j)
            products[i * n + i] += self.tokens[example.first + first + i].unique
            wipe(self, example.first + first + i)

    cdef double square_norm(self, const Example* example, const int64_t* positions,
                            const double* signs, int64_t n) noexcept nogil:
        """‖Σ sign × features‖², over distinct tokens."""
        cdef double total = 0
        cdef int64_t i
        for i in range(n):
            spread(self, example, positions[i], signs[i])
        for i in range(n):
            total += signs[i] * dot(self, example, positions[i])
            total += self.tokens[example.first + positions[i]].unique
        for i in range(n):
            wipe(self, example.first + positions[i])
        return total

    cdef void prefetch_labels(self, int64_t token, const int32_t* labels, int n) noexcept nogil:
        """The common weights that read will want, once level 1 has been fetched."""
        cdef const uint16_t* ids = self.common_ids
        cdef const char* column
        cdef int64_t j, size = self.stride * self.real_size
        cdef int i
        for i in range(0 if self.streams else n):
            column = self.common + labels[i] * self.real_size
            for j in range(self.tokens[token].common, self.tokens[token + 1].common):
                prefetch(column + ids[j] * size)

    cdef void prefetch(self, int64_t first, int64_t end, int level) noexcept nogil:
        """Reaching these tokens' weights takes four dependent loads. Start one of them."""
        cdef const Layout* rare = &self.rare.layout
        cdef int64_t j, n
        if self.streams:
            prefetch_unpacked(self, first, end, level)
        elif level == 0:
            prefetch_range(self.tokens + first, (end - first + 1) * sizeof(PackedToken))
        elif level == 1:
            j, n = self.tokens[first].common, self.tokens[end].common - self.tokens[first].common
            prefetch_range(self.common_ids + j, n * sizeof(uint16_t))
            if self.common_values != NULL:
                prefetch_range(self.common_values + j, n * sizeof(double))
            j, n = self.tokens[first].rare, self.tokens[end].rare - self.tokens[first].rare
            prefetch_range(self.rare_ids + j, n * sizeof(int32_t))
            if self.n_views:
                prefetch_range(self.views[0].rows + first * self.views[0].width,
                               min(1024, self.views[0].width * <int64_t> sizeof(float)))
        elif level == 2:
            for j in range(self.tokens[first].rare, self.tokens[end].rare):
                prefetch(rare.rows + self.rare_ids[j])
        else:
            prefetch_rare(self, first, end)


cdef inline void prefetch_rare(Packed self, int64_t first, int64_t end) noexcept nogil:
    cdef const Layout* rare = &self.rare.layout
    cdef int64_t j
    cdef Row row
    for j in range(self.tokens[first].rare, self.tokens[end].rare):
        row = rare.rows[self.rare_ids[j]]
        prefetch(rare.pool + row.offset)
        prefetch(rare.pool + row.offset + (row.capacity + 1))
        if row.capacity > 12:
            prefetch_range(rare.pool + row.offset, 10 * row.size if row.size != DENSE_ROW else 0)


cdef inline void prefetch_unpacked(Packed self, int64_t first, int64_t end,
                                   int level) noexcept nogil:
    cdef const Example* whole = &self.corpus.whole
    cdef int64_t j
    if level == 0:
        prefetch_range(whole.starts + first, (end - first + 1) * sizeof(int64_t))
    elif level == 1:
        prefetch_tokens(whole, first, end - first)
    elif level == 2 and not self.as_view:
        for j in range(whole.starts[first], whole.starts[end]):
            prefetch(&self.codes[whole.ids[j]])


cdef inline int64_t n_common(Packed self) noexcept nogil:
    return 0 if self.as_view else self.common_features.shape[0]


cdef inline double value_at(const double* values, int64_t j) noexcept nogil:
    return 1 if values == NULL else values[j]


cdef int sort_features(Packed self) except -1:
    cdef Corpus corpus = self.corpus
    counts = np.zeros(corpus.n_features, np.uint16)
    cdef uint16_t[::1] count = counts
    cdef int64_t j, n_values = corpus.ids.shape[0]
    with nogil:
        for j in range(n_values):
            count[corpus.ids[j]] += count[corpus.ids[j]] < COUNTED
    # Features that most tokens have are quicker as a dense block, whatever their file was.
    n_used = np.count_nonzero(counts)
    self.as_view = self.narrow and n_used >= 64 and n_values > max(
        500_000, n_used * corpus.gold.shape[0] // 3)
    if self.as_view:
        shared, room = np.flatnonzero(counts).astype(np.int32), n_used
    else:
        for j in range(corpus.n_features if self.w0.layout.used else 0):
            count[j] += count[j] == 1 and self.w0.layout.rows[j].size != 0
        shared = np.flatnonzero(counts > 1).astype(np.int32)
        shared = shared[np.argsort(~counts[shared], kind="stable")]
        # Full rows may take about a third as much memory as the ids do, and more where a list of
        # weights would be as large.
        room = min(MOST_COMMON, max(max(1 << 20, n_values // 3) // self.stride,
                                    np.count_nonzero(counts > 8 + self.stride // 32)))
    self.common_features, self.rare_features = shared[:room], np.sort(shared[room:])
    codes = np.full(corpus.n_features, UNIQUE, np.int32)
    codes[self.common_features] = np.arange(self.common_features.shape[0])
    codes[self.rare_features] = MOST_COMMON + np.arange(self.rare_features.shape[0])
    self.codes = codes
    return 0


cdef void* start_of(unsigned char[::1] array) noexcept:
    return &array[0] if array.shape[0] else NULL


cdef int open_arrays(Packed self, tuple arrays) except -1:
    """With room for the corpus, or for one example. Only what is written takes up memory."""
    cdef Corpus corpus = self.corpus
    if arrays is None:
        n_tokens, n = corpus.gold.shape[0], corpus.ids.shape[0] + 1
        if self.streams:
            n_tokens, n = corpus.longest, np.diff(np.take(corpus.starts, corpus.bounds)).max() + 1
        n_reals = 0 if corpus.values is None else n
        sizes = [(n_tokens + 1) * sizeof(PackedToken), 2 * n, 4 * n, 8 * n_reals, 8 * n_reals,
                 4 * n_tokens * self.common_features.shape[0] * self.as_view]
        arrays = tuple([np.zeros(size, np.uint8) for size in sizes])
    self.arrays, self.tokens = arrays, <PackedToken*> start_of(arrays[0])
    self.common_ids, self.rare_ids = <uint16_t*> start_of(arrays[1]), <int32_t*> start_of(arrays[2])
    self.common_values = <double*> start_of(arrays[3])
    self.rare_values = <double*> start_of(arrays[4])
    if self.as_view:
        self.views[self.n_views - 1].rows = <float*> start_of(arrays[5])
    return 0


cdef void pack(Packed self) noexcept nogil:
    """Fill the arrays with the tokens from first to end."""
    cdef const int64_t* starts = self.corpus.whole.starts
    cdef const int32_t* ids = self.corpus.whole.ids
    cdef const double* values = self.corpus.whole.values
    cdef const int32_t* codes = &self.codes[0]
    cdef uint16_t* common_ids = self.common_ids
    cdef int32_t* rare_ids = self.rare_ids
    cdef int64_t t, j, n_unique, n_common = 0, n_rare = 0, width = self.common_features.shape[0]
    cdef int32_t code
    cdef double unique
    cdef float* row
    for t in range(self.first, self.end):
        if self.as_view:
            row = <float*> self.views[self.n_views - 1].rows + t * width
            if starts[t + 1] - starts[t] == width and not memcmp(
                    ids + starts[t], &self.common_features[0], width * sizeof(int32_t)):
                for j in range(width):  # a full row in order, which vectorises
                    row[j] = <float> value_at(values, starts[t] + j)
                continue
            memset(row, 0, width * sizeof(float))
            for j in range(starts[t], starts[t + 1]):
                row[codes[ids[j]]] += <float> value_at(values, j)
            continue
        n_unique, unique = 0, 0
        for j in range(starts[t], starts[t + 1]):  # without a branch on the kind
            code = codes[ids[j]]
            common_ids[n_common], rare_ids[n_rare] = <uint16_t> code, code - MOST_COMMON
            if values != NULL:
                self.common_values[n_common] = self.rare_values[n_rare] = values[j]
                unique += (code == UNIQUE) * values[j] * values[j]
            n_common += <unsigned> code < <unsigned> MOST_COMMON
            n_rare += code >= MOST_COMMON
            n_unique += code == UNIQUE
        self.tokens[t].unique = n_unique if values == NULL else unique
        self.tokens[t + 1].common, self.tokens[t + 1].rare = n_common, n_rare


cdef inline void copy_row(Packed self, int64_t feature, char* weights, int64_t at,
                          int64_t step) noexcept nogil:
    cdef Row row = self.w0.layout.rows[feature]
    cdef double weight
    cdef int i, label
    for i in range(places_in(&self.w0.layout, row)):
        weight = place_at(&self.w0.layout, row, i, &label)[0]
        if self.narrow:
            (<float*> weights)[at + label * step] = <float> weight
        else:
            (<double*> weights)[at + label * step] = weight


cdef inline void read_common(Packed self, const real* weights, const PackedToken* token,
                             const int32_t* labels, int n, double* scores) noexcept nogil:
    """Labels go in pairs, since most tokens have two."""
    cdef const double* values = self.common_values
    cdef const real* row
    cdef double first, second
    cdef int64_t j, a, b, stride = self.stride
    cdef int i
    for i in range(0, n, 2):
        a, b, first, second = labels[i], labels[min(i + 1, n - 1)], 0, 0
        for j in range(token.common, token[1].common):
            row = weights + self.common_ids[j] * stride
            first += row[a] * value_at(values, j)
            second += row[b] * value_at(values, j)
        scores[i] += first
        if i + 1 < n:
            scores[i + 1] += second


cdef inline void write_common(Packed self, real* column, const PackedToken* token,
                              double amount) noexcept nogil:
    cdef const double* values = self.common_values
    cdef const uint16_t* ids = self.common_ids
    cdef int64_t j, stride = self.stride
    for j in range(token.common, token[1].common):
        column[ids[j] * stride] += <real> (amount * value_at(values, j))


cdef inline void spread(Packed self, const Example* example, int64_t t,
                        double sign) noexcept nogil:
    cdef const PackedToken* token = self.tokens + example.first + t
    cdef double* rare = self.sparse_sum + n_common(self)
    cdef const float* x
    cdef int64_t j, at = 0
    for j in range(token.common, token[1].common):
        self.sparse_sum[self.common_ids[j]] += sign * value_at(self.common_values, j)
    for j in range(token.rare, token[1].rare):
        rare[self.rare_ids[j]] += sign * value_at(self.rare_values, j)
    for j in range(self.n_views):
        x = dense_row(example, self.views + j, t)
        if x != NULL:
            self.loops.add_scaled(x, sign * self.views[j].scale,
                                  self.dense_sum + at * self.real_size, self.views[j].width)
        at += padded_width(self.views + j)


cdef inline double dot(Packed self, const Example* example,
                       int64_t t) noexcept nogil:
    cdef const PackedToken* token = self.tokens + example.first + t
    cdef const double* rare = self.sparse_sum + n_common(self)
    cdef const float* x
    cdef int64_t j, at = 0
    cdef double product = 0
    for j in range(token.common, token[1].common):
        product += self.sparse_sum[self.common_ids[j]] * value_at(self.common_values, j)
    for j in range(token.rare, token[1].rare):
        product += rare[self.rare_ids[j]] * value_at(self.rare_values, j)
    for j in range(self.n_views):
        x = dense_row(example, self.views + j, t)
        if x != NULL:
            product += self.views[j].scale * self.loops.dot(x, self.dense_sum + at * self.real_size,
                                                            self.views[j].width)
        at += padded_width(self.views + j)
    return product


cdef inline void wipe(Packed self, int64_t token) noexcept nogil:
    cdef double* rare = self.sparse_sum + n_common(self)
    cdef int64_t j
    for j in range(self.tokens[token].common, self.tokens[token + 1].common):
        self.sparse_sum[self.common_ids[j]] = 0
    for j in range(self.tokens[token].rare, self.tokens[token + 1].rare):
        rare[self.rare_ids[j]] = 0
    if self.pitch:
        memset(self.dense_sum, 0, self.pitch * self.real_size)
