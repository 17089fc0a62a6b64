"""The solvers' working weights, for the kinds of features in packed_tokens.

Any number of threads may score at once, each through its own PackedTokens. The unique features are
left out of every score, for the solver to add.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memset

from .corpus cimport Corpus
from .memory cimport release, zeroed
from .packed_tokens cimport load, padded_width, view_row
from .table cimport add_weight, place_at, places_in
from .vector cimport add_groups, value_at

ctypedef fused real:
    float
    double

cdef enum:
    LABELS_PER_TERM = 12  # with no more labels than this for each term, whole rows are quicker


@cython.final
cdef class PackedWeights:
    """Holds floats if `narrow`, or else doubles. It must be reset before its first use."""

    def __cinit__(self, Corpus corpus not None, Table w0 not None, bint narrow, bint streams,
                  int n_workers):
        if not 1 <= n_workers <= MAX_THREADS:
            raise ValueError("the number of workers is out of range")
        self.kinds = FeatureKinds(corpus, w0, narrow)
        self.w0 = w0
        self.n_labels = w0.layout.n_labels
        self.stride = w0.layout.stride

        self.tokens = PackedTokens(self.kinds, streams)
        self.twins = [self.tokens]
        cdef int worker
        for worker in range(1, n_workers):
            self.twins.append(PackedTokens(self.kinds, streams, self.tokens))
        for worker in range(n_workers):
            self.twin_of[worker] = <void*> self.twins[worker]

        self.common = <char*> zeroed(common_size(self))
        self.dense = <char*> zeroed(dense_size(self))
        self.by_label = <double*> zeroed(self.stride * sizeof(double))

    def __dealloc__(self):
        release(self.common)
        release(self.dense)
        release(self.by_label)

    cdef int reset(self, bint to_w0) except -1:
        """Set the weights to w0, or to zero."""
        cdef int64_t n_rare = self.kinds.rare_features.shape[0]
        self.rare = None  # so that its memory can serve the new one
        self.rare = Table(n_rare, self.n_labels, False, 1024 + 16 * n_rare)
        with nogil:
            memset(self.common, 0, common_size(self))
            memset(self.dense, 0, dense_size(self))
            if to_w0 and self.w0.layout.used:
                copy_w0(self)
        return 0

    cdef void score(self, PackedTokens tokens, const Example* example, int64_t first, int64_t end,
                    double* scores) noexcept nogil:
        """Load some tokens of an example, and fill scores[token − first, label]."""
        load(tokens, first, end)
        prefetch_rare_weights(self, tokens, first, end)
        tokens.loops.sum_rows(self.common, self.stride, token_at(tokens, first), end - first,
                              tokens.common_ids, tokens.common_values, scores)
        score_dense(self, tokens, example, first, end, scores)

        cdef int64_t t
        for t in range(first, end):
            score_rare(self, tokens, token_at(tokens, t), scores + (t - first) * self.stride)

    cdef int64_t read(self, const Example* example, int64_t t, const uint16_t* labels, int n,
                      double* scores) noexcept nogil:
        """Add a loaded token's scores for some labels to `scores`, and return the work done."""
        cdef const PackedToken* token = token_at(self.tokens, t)
        if self.kinds.narrow:
            read_common(self, <float*> self.common, token, labels, n, scores)
        else:
            read_common(self, <double*> self.common, token, labels, n, scores)

        cdef int64_t n_common = token[1].common - token[0].common
        cdef int64_t n_rare = token[1].rare - token[0].rare
        if n_rare:
            read_rare(self, token, labels, n, scores)
        read_dense(self, example, t, labels, n, scores)
        return n * (n_common + 4 * n_rare + self.tokens.pitch // 16)

    cdef int write(self, const Example* example, int64_t t, const uint16_t* labels, int n,
                   const double* amounts) except -1 nogil:
        """Add amounts[i] × a loaded token's features to the weights of labels[i]."""
        write_columns(self, self.tokens, token_at(self.tokens, t), labels, n, amounts)
        return self.write_others(self.tokens, example, t, labels, n, amounts)

    cdef void write_common(self, PackedTokens tokens, int64_t t, const uint16_t* labels, int n,
                           const double* amounts) noexcept nogil:
        """Do the common features' part of `write`, for a caller that takes the tokens in order."""
        if n * LABELS_PER_TERM < self.stride:
            write_columns(self, tokens, token_at(tokens, t), labels, n, amounts)
            return

        memset(self.by_label, 0, self.stride * sizeof(double))
        cdef int i
        for i in range(n):
            self.by_label[labels[i]] = amounts[i]
        tokens.loops.add_to_rows(self.common, self.stride, token_at(tokens, t), tokens.common_ids,
                                 tokens.common_values, token_at(tokens, tokens.end).common,
                                 self.by_label)

    cdef int write_others(self, PackedTokens tokens, const Example* example, int64_t t,
                          const uint16_t* labels, int n, const double* amounts) except -1 nogil:
        """Do the rest of `write`. One thread may do this while another is in `write_common`."""
        cdef const PackedToken* token = token_at(tokens, t)
        cdef int64_t j
        cdef int i
        for j in range(token[0].rare, token[1].rare):
            for i in range(n):
                if amounts[i] != 0:
                    add_weight(self.rare, tokens.rare_ids[j], labels[i],
                               amounts[i] * value_at(tokens.rare_values, j))

        cdef int64_t column = 0
        cdef const View* view
        cdef const float* x
        for j in range(tokens.n_views):
            view = tokens.views + j
            x = view_row(example, view, t)
            for i in range(n):
                if x != NULL and amounts[i] != 0:
                    tokens.loops.add_scaled(x, amounts[i] * view.scale,
                                            dense_at(self, labels[i], column), view.width)
            column += padded_width(view)
        return 0


cdef inline size_t common_size(PackedWeights self) noexcept nogil:
    return self.kinds.n_common * self.stride * self.tokens.real_size


cdef inline size_t dense_size(PackedWeights self) noexcept nogil:
    return self.n_labels * self.tokens.pitch * self.tokens.real_size


cdef inline char* dense_at(PackedWeights self, int label, int64_t column) noexcept nogil:
    return self.dense + (label * self.tokens.pitch + column) * self.tokens.real_size


cdef int copy_w0(PackedWeights self) except -1 nogil:
    cdef int64_t f
    for f in range(self.kinds.n_common):
        copy_row(self, self.kinds.common_features[f], self.common, f * self.stride, 1)

    cdef int64_t column = 0
    cdef const View* view
    cdef int v
    for v in range(self.tokens.n_views):
        view = self.tokens.views + v
        for f in range(view.width):
            copy_row(self, view.ids[f], self.dense, column + f, self.tokens.pitch)
        column += padded_width(view)

    cdef const Layout* w0 = &self.w0.layout
    cdef double weight
    cdef int i, label
    cdef Row row
    for f in range(self.kinds.rare_features.shape[0]):
        row = w0.rows[self.kinds.rare_features[f]]
        for i in range(places_in(w0, row)):
            weight = place_at(w0, row, i, &label)[0]
            if weight != 0:
                add_weight(self.rare, <int32_t> f, label, weight)
    return 0


cdef inline void copy_row(PackedWeights self, int64_t feature, char* weights, int64_t start,
                          int64_t step) noexcept nogil:
    """Copy a feature's row of w0 to weights[start + label * step]."""
    cdef const Layout* w0 = &self.w0.layout
    cdef Row row = w0.rows[feature]
    cdef double weight
    cdef int i, label
    for i in range(places_in(w0, row)):
        weight = place_at(w0, row, i, &label)[0]
        if self.kinds.narrow:
            (<float*> weights)[start + label * step] = <float> weight
        else:
            (<double*> weights)[start + label * step] = weight


cdef inline void score_dense(PackedWeights self, PackedTokens tokens, const Example* example,
                             int64_t first, int64_t end, double* scores) noexcept nogil:
    cdef int64_t low, high, column = 0
    cdef const View* view
    cdef int v
    for v in range(tokens.n_views):
        view = tokens.views + v
        low = max(first, example.first - view.offset)
        high = min(end, example.first + example.n_tokens - view.offset)
        if low < high:
            tokens.loops.multiply(view_row(example, view, low), high - low, view.width,
                                  dense_at(self, 0, column), tokens.pitch, self.n_labels,
                                  view.scale, scores + (low - first) * self.stride, self.stride)
        column += padded_width(view)


cdef inline void score_rare(PackedWeights self, PackedTokens tokens, const PackedToken* token,
                            double* scores) noexcept nogil:
    cdef const Layout* rare = &self.rare.layout
    cdef const double* weights
    cdef double value
    cdef int64_t j
    cdef int label
    cdef Row row
    for j in range(token[0].rare, token[1].rare):
        row = rare.rows[tokens.rare_ids[j]]
        value = value_at(tokens.rare_values, j)
        if row.size == DENSE_ROW:
            weights = rare.pool + row.offset
            for label in range(self.stride):
                scores[label] += value * weights[label]
        else:
            add_groups(rare.pool, row, value, scores)


cdef inline void read_common(PackedWeights self, const real* weights, const PackedToken* token,
                             const uint16_t* labels, int n, double* scores) noexcept nogil:
    """Read the labels in pairs, since most tokens have two. An odd one out is read twice."""
    cdef const uint16_t* ids = self.tokens.common_ids
    cdef const double* values = self.tokens.common_values
    cdef int64_t j, one, other, stride = self.stride
    cdef double one_score, other_score
    cdef const real* row
    cdef int i
    for i in range(0, n, 2):
        one = labels[i]
        other = labels[min(i + 1, n - 1)]
        one_score = 0
        other_score = 0
        for j in range(token[0].common, token[1].common):
            row = weights + ids[j] * stride
            one_score += row[one] * value_at(values, j)
            other_score += row[other] * value_at(values, j)

        scores[i] += one_score
        if i + 1 < n:
            scores[i + 1] += other_score


cdef inline void read_rare(PackedWeights self, const PackedToken* token, const uint16_t* labels,
                           int n, double* scores) noexcept nogil:
    """Add short rows whole, which is quicker than searching them for the labels."""
    cdef double* by_label = self.by_label
    cdef int i
    for i in range(n):
        by_label[labels[i]] = scores[i]

    cdef const Layout* rare = &self.rare.layout
    cdef double value
    cdef int64_t j
    cdef Row row
    for j in range(token[0].rare, token[1].rare):
        row = rare.rows[self.tokens.rare_ids[j]]
        value = value_at(self.tokens.rare_values, j)
        if row.size == DENSE_ROW:
            for i in range(n):
                by_label[labels[i]] += value * rare.pool[row.offset + labels[i]]
        else:
            add_groups(rare.pool, row, value, by_label)

    for i in range(n):
        scores[i] = by_label[labels[i]]


cdef inline void read_dense(PackedWeights self, const Example* example, int64_t t,
                            const uint16_t* labels, int n, double* scores) noexcept nogil:
    cdef int64_t column = 0
    cdef const View* view
    cdef const float* x
    cdef int v, i
    for v in range(self.tokens.n_views):
        view = self.tokens.views + v
        x = view_row(example, view, t)
        if x != NULL:
            for i in range(n):
                scores[i] += view.scale * self.tokens.loops.dot(
                    x, dense_at(self, labels[i], column), view.width)
        column += padded_width(view)


cdef inline void write_columns(PackedWeights self, PackedTokens tokens, const PackedToken* token,
                               const uint16_t* labels, int n, const double* amounts) noexcept nogil:
    """Write a token's common features one label at a time."""
    cdef int i
    for i in range(n):
        if amounts[i] == 0:
            continue
        if self.kinds.narrow:
            write_column(<float*> self.common + labels[i], self.stride, tokens, token, amounts[i])
        else:
            write_column(<double*> self.common + labels[i], self.stride, tokens, token, amounts[i])


cdef inline void write_column(real* column, int64_t stride, PackedTokens tokens,
                              const PackedToken* token, double amount) noexcept nogil:
    cdef const uint16_t* ids = tokens.common_ids
    cdef const double* values = tokens.common_values
    cdef int64_t j
    for j in range(token[0].common, token[1].common):
        column[ids[j] * stride] += <real> (amount * value_at(values, j))
