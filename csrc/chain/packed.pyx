"""The n-slack solver's own copy of the features and weights, laid out by how each is used.

    common   in many tokens: a full row of weights, found by a 16-bit id
    rare     in a few: a short row in a Table
    unique   in one token, and not in the prior: no weights at all, since they are that token's
             features times its part of the dual
    dense    a row of weights for each label, so that a step runs along memory

Positions count from the start of the example, except in prefetch.
"""

cimport cython
from libc.string cimport memset

from .corpus cimport dense_row
from .memory cimport prefetch, prefetch_range, release, zeroed
from .table cimport add_weight, find_weight, place_at, places_in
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
cdef class Packed:
    def __cinit__(self, Corpus corpus not None, Table prior not None, bint narrow, int n_workers):
        corpus.check_fits(prior, True)
        self.corpus, self.prior, self.narrow = corpus, prior, narrow
        self.loops = &vector_path.narrow if narrow else &vector_path.wide
        self.real_size = sizeof(float) if narrow else sizeof(double)
        self.n_labels, self.stride = prior.layout.n_labels, prior.layout.stride
        self.tokens = <PackedToken*> zeroed(corpus.starts.shape[0] * sizeof(PackedToken))
        self.views = <View*> zeroed((corpus.whole.n_views + 1) * sizeof(View))
        cdef int i
        for i in range(corpus.whole.n_views):
            self.views[i] = corpus.whole.views[i]
        self.n_views = corpus.whole.n_views
        counts = count_features(corpus)
        n_used, n_values = np.count_nonzero(counts), corpus.ids.shape[0]
        if narrow and n_used >= 64 and n_values > max(500_000, n_used * corpus.gold.shape[0] // 3):
            pack_as_view(self, counts)
        else:
            pack_by_count(self, counts)
        for i in range(self.n_views):
            self.pitch += padded_width(self.views + i)
        self.common = <char*> zeroed(self.common_features.shape[0] * self.stride * self.real_size)
        self.dense = <char*> zeroed(self.n_labels * self.pitch * self.real_size)
        self.sums = <Sum*> zeroed(n_workers * sizeof(Sum))
        self.n_sums = n_workers
        for i in range(n_workers):
            self.sums[i].sparse = <double*> zeroed(
                (self.common_features.shape[0] + self.rare_features.shape[0]) * sizeof(double))
            self.sums[i].dense = <char*> zeroed(self.pitch * self.real_size)

    def __dealloc__(self):
        cdef int i
        for i in range(self.n_sums):
            release(self.sums[i].sparse)
            release(self.sums[i].dense)
        release(self.sums)
        release(self.tokens)
        release(self.common_ids)
        release(self.rare_ids)
        release(self.common_values)
        release(self.rare_values)
        release(self.views)
        release(self.common)
        release(self.dense)

    cdef int reset(self) except -1:
        """Return the weights to the prior."""
        cdef int64_t n_common = self.common_features.shape[0], f, at = 0
        cdef const Layout* prior = &self.prior.layout
        cdef double weight
        cdef int i, label
        cdef Row row
        self.rare = None
        self.rare = Table(self.rare_features.shape[0], self.n_labels, False,
                          1024 + 16 * self.rare_features.shape[0])
        with nogil:
            memset(self.common, 0, n_common * self.stride * self.real_size)
            memset(self.dense, 0, self.n_labels * self.pitch * self.real_size)
            if not prior.used:
                return 0
            for f in range(n_common):
                copy_row(self, self.common_features[f], self.common, f * self.stride, 1)
            for i in range(self.n_views):
                for f in range(self.views[i].width):
                    copy_row(self, self.views[i].ids[f], self.dense, at + f, self.pitch)
                at += padded_width(self.views + i)
            for f in range(self.rare_features.shape[0]):
                row = prior.rows[self.rare_features[f]]
                for i in range(places_in(prior, row)):
                    weight = place_at(prior, row, i, &label)[0]
                    if weight != 0:
                        add_weight(self.rare, f, label, weight)
        return 0

    cdef void score(self, const Example* example, int64_t first, int64_t end,
                    double* scores) noexcept nogil:
        """Fill scores[t − first, label], leaving out the unique features."""
        cdef const PackedToken* tokens = self.tokens + example.first
        cdef const Layout* rare = &self.rare.layout
        cdef const View* view
        cdef const double* weights
        cdef double* out
        cdef int64_t t, j, low, high, at = 0
        cdef double value
        cdef Row row
        cdef int k
        self.prefetch(example.first + first, example.first + end, 3)
        self.loops.sum_rows(self.common, self.stride, tokens + first, end - first, self.common_ids,
                            self.common_values, scores)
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
        cdef const double* weight
        cdef const float* x
        cdef int64_t j, at = 0
        cdef int i, v
        if self.narrow:
            read_common(self, <float*> self.common, token, labels, n, scores)
        else:
            read_common(self, <double*> self.common, token, labels, n, scores)
        for j in range(token.rare, token[1].rare):
            for i in range(n):
                weight = find_weight(rare, self.rare_ids[j], labels[i])
                if weight != NULL:
                    scores[i] += weight[0] * value_at(self.rare_values, j)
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
        for i in range(n):
            if amounts[i] == 0:
                continue
            if self.narrow:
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

    cdef void gram(self, const Example* example, int64_t first, int n, double* products,
                   int worker) noexcept nogil:
        """The n × n products between the features of the tokens from first on."""
        cdef Sum* total = self.sums + worker
        cdef int i, j
        for i in range(n):
            spread(self, total, example, first + i, 1)
            for j in range(i + 1):
                products[i * n + j] = products[j * n + i] = dot(self, total, example, first + j)
            products[i * n + i] += self.tokens[example.first + first + i].unique
            wipe(self, total, example.first + first + i)

    cdef double square_norm(self, const Example* example, const int64_t* positions,
                            const double* signs, int64_t n) noexcept nogil:
        """‖Σ sign × features‖², over distinct tokens."""
        cdef double total = 0
        cdef int64_t i
        for i in range(n):
            spread(self, self.sums, example, positions[i], signs[i])
        for i in range(n):
            total += signs[i] * dot(self, self.sums, example, positions[i])
            total += self.tokens[example.first + positions[i]].unique
        for i in range(n):
            wipe(self, self.sums, example.first + positions[i])
        return total

    cdef void prefetch_labels(self, int64_t token, const int32_t* labels, int n) noexcept nogil:
        """The common weights that read will want, once level 1 has been fetched."""
        cdef const uint16_t* ids = self.common_ids
        cdef const char* column
        cdef int64_t j, size = self.stride * self.real_size
        cdef int i
        for i in range(n):
            column = self.common + labels[i] * self.real_size
            for j in range(self.tokens[token].common, self.tokens[token + 1].common):
                prefetch(column + ids[j] * size)

    cdef void prefetch(self, int64_t first, int64_t end, int level) noexcept nogil:
        """Reaching these tokens' weights takes four dependent loads. Start one of them."""
        cdef const Layout* rare = &self.rare.layout
        cdef int64_t j, n
        cdef Row row
        if level == 0:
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
            for j in range(self.tokens[first].rare, self.tokens[end].rare):
                row = rare.rows[self.rare_ids[j]]
                prefetch(rare.pool + row.offset)
                prefetch(rare.pool + row.offset + (row.capacity + 1))


cdef inline double value_at(const double* values, int64_t j) noexcept nogil:
    return 1 if values == NULL else values[j]


cdef count_features(Corpus corpus):
    counts = np.zeros(corpus.n_features, np.uint16)
    cdef uint16_t[::1] count = counts
    cdef int64_t j
    with nogil:
        for j in range(corpus.ids.shape[0]):
            count[corpus.ids[j]] += count[corpus.ids[j]] < COUNTED
    return counts


cdef int pack_as_view(Packed self, counts) except -1:
    """Features that most tokens have are quicker as a dense block, whatever their file was."""
    cdef Corpus corpus = self.corpus
    cdef int32_t[::1] ids = np.flatnonzero(counts).astype(np.int32)
    cdef int32_t[::1] columns = np.cumsum(counts > 0, dtype=np.int32) - 1
    cdef float[:, ::1] rows = np.zeros((corpus.gold.shape[0], ids.shape[0]), np.float32)
    cdef int64_t t, j
    with nogil:
        for t in range(rows.shape[0]):
            for j in range(corpus.starts[t], corpus.starts[t + 1]):
                rows[t, columns[corpus.ids[j]]] += value_at(corpus.whole.values, j)
    self.arrays = rows, ids
    self.views[self.n_views] = View(&rows[0, 0], &ids[0], ids.shape[0], 0, 1)
    self.n_views += 1
    self.common_features = self.rare_features = np.zeros(0, np.int32)
    return 0


cdef int pack_by_count(Packed self, counts) except -1:
    cdef Corpus corpus = self.corpus
    cdef const double* values = corpus.whole.values
    cdef uint16_t[::1] count = counts
    cdef int64_t f, t, j, n_common = 0, n_rare = 0, n_values = corpus.ids.shape[0]
    for f in range(corpus.n_features if self.prior.layout.used else 0):
        count[f] += count[f] == 1 and self.prior.layout.rows[f].size != 0
    # Full rows may take about a third as much memory as the ids do.
    room = min(MOST_COMMON, max(1 << 20, n_values // 3) // self.stride)
    shared = np.flatnonzero(counts > 1).astype(np.int32)
    shared = shared[np.argsort(~counts[shared], kind="stable")]
    self.common_features, self.rare_features = shared[:room], np.sort(shared[room:])
    numbering = np.full(corpus.n_features, UNIQUE, np.int32)
    numbering[self.common_features] = np.arange(self.common_features.shape[0])
    numbering[self.rare_features] = MOST_COMMON + np.arange(self.rare_features.shape[0])
    cdef const int32_t[::1] codes = numbering
    # Only the part that is written takes up memory.
    self.common_ids = <uint16_t*> zeroed((n_values + 1) * sizeof(uint16_t))
    self.rare_ids = <int32_t*> zeroed((n_values + 1) * sizeof(int32_t))
    if values != NULL:
        self.common_values = <double*> zeroed((n_values + 1) * sizeof(double))
        self.rare_values = <double*> zeroed((n_values + 1) * sizeof(double))
    cdef uint16_t* common_ids = self.common_ids
    cdef int32_t* rare_ids = self.rare_ids
    cdef const int32_t* ids = corpus.whole.ids
    cdef int64_t n_unique
    cdef int32_t code
    cdef double unique
    with nogil:
        for t in range(corpus.gold.shape[0]):
            n_unique, unique = 0, 0
            for j in range(corpus.starts[t], corpus.starts[t + 1]):  # without a branch on the kind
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
    return 0


cdef inline void copy_row(Packed self, int64_t feature, char* weights, int64_t at,
                          int64_t step) noexcept nogil:
    cdef Row row = self.prior.layout.rows[feature]
    cdef double weight
    cdef int i, label
    for i in range(places_in(&self.prior.layout, row)):
        weight = place_at(&self.prior.layout, row, i, &label)[0]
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


cdef inline void spread(Packed self, Sum* total, const Example* example, int64_t t,
                        double sign) noexcept nogil:
    cdef const PackedToken* token = self.tokens + example.first + t
    cdef double* rare = total.sparse + self.common_features.shape[0]
    cdef const float* x
    cdef int64_t j, at = 0
    for j in range(token.common, token[1].common):
        total.sparse[self.common_ids[j]] += sign * value_at(self.common_values, j)
    for j in range(token.rare, token[1].rare):
        rare[self.rare_ids[j]] += sign * value_at(self.rare_values, j)
    for j in range(self.n_views):
        x = dense_row(example, self.views + j, t)
        if x != NULL:
            self.loops.add_scaled(x, sign * self.views[j].scale, total.dense + at * self.real_size,
                                  self.views[j].width)
        at += padded_width(self.views + j)


cdef inline double dot(Packed self, const Sum* total, const Example* example,
                       int64_t t) noexcept nogil:
    cdef const PackedToken* token = self.tokens + example.first + t
    cdef const double* rare = total.sparse + self.common_features.shape[0]
    cdef const float* x
    cdef int64_t j, at = 0
    cdef double product = 0
    for j in range(token.common, token[1].common):
        product += total.sparse[self.common_ids[j]] * value_at(self.common_values, j)
    for j in range(token.rare, token[1].rare):
        product += rare[self.rare_ids[j]] * value_at(self.rare_values, j)
    for j in range(self.n_views):
        x = dense_row(example, self.views + j, t)
        if x != NULL:
            product += self.views[j].scale * self.loops.dot(x, total.dense + at * self.real_size,
                                                            self.views[j].width)
        at += padded_width(self.views + j)
    return product


cdef inline void wipe(Packed self, Sum* total, int64_t token) noexcept nogil:
    cdef double* rare = total.sparse + self.common_features.shape[0]
    cdef int64_t j
    for j in range(self.tokens[token].common, self.tokens[token + 1].common):
        total.sparse[self.common_ids[j]] = 0
    for j in range(self.tokens[token].rare, self.tokens[token + 1].rare):
        rare[self.rare_ids[j]] = 0
    if self.pitch:
        memset(total.dense, 0, self.pitch * self.real_size)
