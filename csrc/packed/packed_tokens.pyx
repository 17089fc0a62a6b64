"""The solvers' own copy of the features, laid out by how each is used.

    common   in many tokens: it has a full row of weights, found by a 16-bit id
    rare     in a few: it has a short row in a Table
    unique   in one token, and not in w0: it has no weights at all, since they are its value
             times that token's part of the dual
    dense    seen through a view: there is a row of weights for each label

A corpus that streams has no packed copy: its tokens are packed as they are loaded, a few at a time.
Tokens are counted from the start of the corpus.
"""

cimport cython
from libc.string cimport memcmp, memset

from .memory cimport release, zeroed
from .table cimport Table
from .vector cimport value_at, vector_path

import numpy as np

cdef enum:
    UNIQUE = -1  # as a code; a common feature has its id, and a rare one MOST_COMMON + its id
    MOST_COMMON = 65536
    MOST_COUNTED = 4096  # features with more tokens than this are not told apart

    # The least that is worth packing as a dense view.
    VIEW_FEATURES = 64
    VIEW_VALUES = 500000


@cython.final
cdef class FeatureKinds:
    """Sorts a corpus's features into common, rare and unique ones."""

    def __cinit__(self, Corpus corpus not None, Table w0 not None, bint narrow):
        corpus.check_fits(w0, True)
        self.corpus = corpus
        self.narrow = narrow

        # Features that most tokens have are quicker as a dense view, whatever their file was.
        counts = count_tokens(corpus)
        n_used = np.count_nonzero(counts)
        n_values = corpus.ids.shape[0]
        is_full = n_values > max(VIEW_VALUES, n_used * corpus.gold.shape[0] // 3)
        self.as_view = narrow and n_used >= VIEW_FEATURES and is_full

        if self.as_view:
            shared = np.flatnonzero(counts).astype(np.int32)
            room = n_used
        else:
            count_w0(counts, w0)
            shared = np.flatnonzero(counts > 1).astype(np.int32)
            shared = shared[np.argsort(~counts[shared], kind="stable")]
            room = room_for_common(counts, n_values, w0.layout.stride)

        self.common_features = shared[:room].copy()
        self.rare_features = np.sort(shared[room:])
        self.n_common = 0 if self.as_view else self.common_features.shape[0]

        codes = np.full(corpus.n_features, UNIQUE, np.int32)
        codes[self.common_features] = np.arange(self.common_features.shape[0])
        codes[self.rare_features] = MOST_COMMON + np.arange(self.rare_features.shape[0])
        self.codes = codes


cdef object count_tokens(Corpus corpus):
    """Return the number of tokens that have each feature."""
    array = np.zeros(corpus.n_features, np.uint16)
    cdef uint16_t[::1] counts = array
    cdef const int32_t* ids = corpus.whole.ids
    cdef int64_t j
    with nogil:
        for j in range(corpus.ids.shape[0]):
            counts[ids[j]] += counts[ids[j]] < MOST_COUNTED
    return array


cdef int count_w0(uint16_t[::1] counts, Table w0) except -1:
    """Count w0 as a second use of a feature of one token, which is then not unique."""
    cdef int64_t feature
    if w0.layout.used:
        for feature in range(w0.n_features):
            if counts[feature] == 1 and w0.layout.rows[feature].size:
                counts[feature] = 2
    return 0


cdef int64_t room_for_common(counts, int64_t n_values, int64_t stride) except -1:
    """Return how many features get a full row of weights.

    Full rows may take about a third as much memory as the ids do, and more where a list of weights
    would be as large.
    """
    affordable = max(1 << 20, n_values // 3) // stride
    no_larger = np.count_nonzero(counts > 8 + stride // 32)
    return min(MOST_COMMON, max(affordable, no_larger))


@cython.final
cdef class PackedTokens:
    """One thread's way to the packed tokens, and to the products between them."""

    def __cinit__(self, FeatureKinds kinds not None, bint streams, PackedTokens twin=None):
        """Pack the corpus, unless it streams or another thread's `twin` has already done so."""
        if twin is not None and (twin.kinds is not kinds or twin.streams != streams):
            raise ValueError("twins must pack the same features alike")
        self.kinds = kinds
        self.corpus = kinds.corpus
        self.streams = streams
        self.loops = &vector_path.narrow if kinds.narrow else &vector_path.wide
        self.real_size = sizeof(float) if kinds.narrow else sizeof(double)

        cdef bint shares_arrays = twin is not None and not streams
        self.arrays = twin.arrays if shares_arrays else new_arrays(kinds, streams)
        self.tokens = <PackedToken*> start_of(self.arrays[0])
        self.common_ids = <uint16_t*> start_of(self.arrays[1])
        self.rare_ids = <int32_t*> start_of(self.arrays[2])
        self.common_values = <double*> start_of(self.arrays[3])
        self.rare_values = <double*> start_of(self.arrays[4])
        self.view_rows = <float*> start_of(self.arrays[5])
        open_views(self)

        self.common_sum = <double*> zeroed(kinds.n_common * sizeof(double))
        self.rare_sum = <double*> zeroed(kinds.rare_features.shape[0] * sizeof(double))
        self.dense_sum = <char*> zeroed(self.pitch * self.real_size)

        if shares_arrays:
            self.end = twin.end
        elif not streams:
            with nogil:
                self.pack(0, self.corpus.gold.shape[0])

    def __dealloc__(self):
        release(self.views)
        release(self.common_sum)
        release(self.rare_sum)
        release(self.dense_sum)

    cdef void pack(self, int64_t first, int64_t end) noexcept nogil:
        """Fill the arrays with these tokens, in place of those that were loaded."""
        self.first = first
        self.end = end
        if self.kinds.as_view:
            pack_as_view(self)
        else:
            pack_by_kind(self)

    cdef void gram(self, const Example* example, int64_t first, int n,
                   double* products) noexcept nogil:
        """Fill in the n × n products between the features of the tokens from `first` on."""
        cdef int i, j
        for i in range(n):
            add_to_sum(self, example, first + i, 1)
            for j in range(i + 1):
                products[i * n + j] = dot_with_sum(self, example, first + j)
                products[j * n + i] = products[i * n + j]
            products[i * n + i] += token_at(self, first + i).unique
            clear_sum(self, first + i)

    cdef double square_norm(self, const Example* example, const int64_t* tokens,
                            const double* signs, int64_t n) noexcept nogil:
        """Return ‖Σ sign × features‖², over distinct tokens."""
        cdef int64_t i
        for i in range(n):
            add_to_sum(self, example, tokens[i], signs[i])

        cdef double total = 0
        for i in range(n):
            total += signs[i] * dot_with_sum(self, example, tokens[i])
            total += token_at(self, tokens[i]).unique

        for i in range(n):
            clear_sum(self, tokens[i])
        return total


cdef tuple new_arrays(FeatureKinds kinds, bint streams):
    """Make room for the corpus, or for one example. Only what is written takes up memory."""
    cdef Corpus corpus = kinds.corpus
    if streams:
        n_tokens = corpus.longest
        n_ids = np.diff(np.take(corpus.starts, corpus.bounds)).max() + 1
    else:
        n_tokens = corpus.gold.shape[0]
        n_ids = corpus.ids.shape[0] + 1
    n_values = 0 if corpus.values is None else n_ids
    n_columns = kinds.common_features.shape[0] if kinds.as_view else 0

    sizes = [
        (n_tokens + 1) * sizeof(PackedToken),
        n_ids * sizeof(uint16_t),
        n_ids * sizeof(int32_t),
        n_values * sizeof(double),
        n_values * sizeof(double),
        n_tokens * n_columns * sizeof(float),
    ]
    return tuple([np.zeros(size, np.uint8) for size in sizes])


cdef void* start_of(unsigned char[::1] array) noexcept:
    return &array[0] if array.shape[0] else NULL


cdef int open_views(PackedTokens self) except -1:
    """List the corpus's views, and last the one that its sparse features are packed as."""
    cdef const Example* whole = &self.corpus.whole
    self.views = <View*> zeroed((whole.n_views + 1) * sizeof(View))

    cdef int v
    for v in range(whole.n_views):
        self.views[v] = whole.views[v]
    self.n_views = whole.n_views
    if self.kinds.as_view:
        self.views[self.n_views] = View(self.view_rows, &self.kinds.common_features[0],
                                        self.kinds.common_features.shape[0], 0, 1)
        self.n_views += 1

    for v in range(self.n_views):
        self.pitch += padded_width(self.views + v)
    return 0


cdef void pack_as_view(PackedTokens self) noexcept nogil:
    cdef const int64_t* starts = self.corpus.whole.starts
    cdef const int32_t* ids = self.corpus.whole.ids
    cdef const double* values = self.corpus.whole.values
    cdef const int32_t* columns = &self.kinds.codes[0]

    # A view's rows are indexed by place in the corpus.
    cdef View* view = self.views + self.n_views - 1
    cdef int64_t width = view.width
    view.rows = self.view_rows - self.first * width

    cdef int64_t t, j
    cdef float* row
    for t in range(self.first, self.end):
        row = self.view_rows + (t - self.first) * width
        if (starts[t + 1] - starts[t] == width
                and memcmp(ids + starts[t], view.ids, width * sizeof(int32_t)) == 0):
            for j in range(width):  # a full row in order, which vectorises
                row[j] = <float> value_at(values, starts[t] + j)
        else:
            memset(row, 0, width * sizeof(float))
            for j in range(starts[t], starts[t + 1]):
                row[columns[ids[j]]] += <float> value_at(values, j)


cdef void pack_by_kind(PackedTokens self) noexcept nogil:
    """Write each feature to both lists, and keep it in its own: a branch would be unpredictable."""
    cdef const int64_t* starts = self.corpus.whole.starts
    cdef const int32_t* ids = self.corpus.whole.ids
    cdef const double* values = self.corpus.whole.values
    cdef const int32_t* codes = &self.kinds.codes[0]
    cdef uint16_t* common_ids = self.common_ids
    cdef int32_t* rare_ids = self.rare_ids

    cdef PackedToken* token = self.tokens
    cdef int64_t t, j, n_unique, n_common = 0, n_rare = 0
    cdef int32_t code
    cdef double unique_norm
    for t in range(self.first, self.end):
        n_unique = 0
        unique_norm = 0
        for j in range(starts[t], starts[t + 1]):
            code = codes[ids[j]]
            common_ids[n_common] = <uint16_t> code
            rare_ids[n_rare] = code - MOST_COMMON
            if values != NULL:
                self.common_values[n_common] = values[j]
                self.rare_values[n_rare] = values[j]
                unique_norm += (code == UNIQUE) * values[j] * values[j]
            n_common += <unsigned> code < <unsigned> MOST_COMMON
            n_rare += code >= MOST_COMMON
            n_unique += code == UNIQUE

        token.unique = n_unique if values == NULL else unique_norm
        token += 1
        token.common = n_common
        token.rare = n_rare


cdef inline void add_to_sum(PackedTokens self, const Example* example, int64_t t,
                            double sign) noexcept nogil:
    cdef const PackedToken* token = token_at(self, t)
    cdef int64_t j
    for j in range(token[0].common, token[1].common):
        self.common_sum[self.common_ids[j]] += sign * value_at(self.common_values, j)
    for j in range(token[0].rare, token[1].rare):
        self.rare_sum[self.rare_ids[j]] += sign * value_at(self.rare_values, j)

    cdef char* sums = self.dense_sum
    cdef const View* view
    cdef const float* x
    for j in range(self.n_views):
        view = self.views + j
        x = view_row(example, view, t)
        if x != NULL:
            self.loops.add_scaled(x, sign * view.scale, sums, view.width)
        sums += padded_width(view) * self.real_size


cdef inline double dot_with_sum(PackedTokens self, const Example* example,
                                int64_t t) noexcept nogil:
    cdef const PackedToken* token = token_at(self, t)
    cdef double product = 0
    cdef int64_t j
    for j in range(token[0].common, token[1].common):
        product += self.common_sum[self.common_ids[j]] * value_at(self.common_values, j)
    for j in range(token[0].rare, token[1].rare):
        product += self.rare_sum[self.rare_ids[j]] * value_at(self.rare_values, j)

    cdef const char* sums = self.dense_sum
    cdef const View* view
    cdef const float* x
    for j in range(self.n_views):
        view = self.views + j
        x = view_row(example, view, t)
        if x != NULL:
            product += view.scale * self.loops.dot(x, sums, view.width)
        sums += padded_width(view) * self.real_size
    return product


cdef inline void clear_sum(PackedTokens self, int64_t t) noexcept nogil:
    """Zero the places of the sum that one token has touched."""
    cdef const PackedToken* token = token_at(self, t)
    cdef int64_t j
    for j in range(token[0].common, token[1].common):
        self.common_sum[self.common_ids[j]] = 0
    for j in range(token[0].rare, token[1].rare):
        self.rare_sum[self.rare_ids[j]] = 0
    if self.pitch:
        memset(self.dense_sum, 0, self.pitch * self.real_size)
