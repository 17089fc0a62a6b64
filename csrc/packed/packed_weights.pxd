from libc.stdint cimport int64_t, uint16_t

from .corpus cimport Example, prefetch_tokens
from .memory cimport prefetch, prefetch_range
from .packed_tokens cimport FeatureKinds, PackedTokens, token_at
from .table cimport Table
from .team cimport MAX_THREADS
from .vector cimport DENSE_ROW, Layout, PackedToken, Row, View


cdef class PackedWeights:
    cdef FeatureKinds kinds
    cdef Table w0
    cdef int n_labels, stride

    # A PackedTokens for each worker. The first is also the one that reads and writes.
    cdef list twins
    cdef void* twin_of[MAX_THREADS]
    cdef PackedTokens tokens

    cdef char* common  # [feature * stride + label]
    cdef Table rare
    cdef char* dense  # [label * pitch + column]
    cdef double* by_label  # scratch

    cdef int reset(self, bint to_w0) except -1
    cdef void score(self, PackedTokens tokens, const Example* example, int64_t first, int64_t end,
                    double* scores) noexcept nogil
    cdef int64_t read(self, const Example* example, int64_t t, const uint16_t* labels, int n,
                      double* scores) noexcept nogil
    cdef int write(self, const Example* example, int64_t t, const uint16_t* labels, int n,
                   const double* amounts) except -1 nogil
    cdef void write_common(self, PackedTokens tokens, int64_t t, const uint16_t* labels, int n,
                           const double* amounts) noexcept nogil
    cdef int write_others(self, PackedTokens tokens, const Example* example, int64_t t,
                          const uint16_t* labels, int n, const double* amounts) except -1 nogil


# Reaching the weights of the tokens from first to end takes four loads, each of which needs the one
# before. A caller starts them in this order, with other work in between.

cdef inline void prefetch_starts(PackedTokens tokens, int64_t first, int64_t end) noexcept nogil:
    if tokens.streams:
        prefetch_range(tokens.corpus.whole.starts + first, (end - first + 1) * sizeof(int64_t))
    else:
        prefetch_range(token_at(tokens, first), (end - first + 1) * sizeof(PackedToken))


cdef inline void prefetch_ids(PackedTokens tokens, int64_t first, int64_t end) noexcept nogil:
    if tokens.streams:
        prefetch_tokens(&tokens.corpus.whole, first, end - first)
        return

    cdef int64_t start = token_at(tokens, first).common
    cdef int64_t count = token_at(tokens, end).common - start
    prefetch_range(tokens.common_ids + start, count * sizeof(uint16_t))
    if tokens.common_values != NULL:
        prefetch_range(tokens.common_values + start, count * sizeof(double))

    start = token_at(tokens, first).rare
    count = token_at(tokens, end).rare - start
    prefetch_range(tokens.rare_ids + start, count * sizeof(tokens.rare_ids[0]))

    cdef const View* view = tokens.views
    if tokens.n_views:
        prefetch_range(view.rows + first * view.width, min(256, view.width) * sizeof(float))


cdef inline void prefetch_rows(PackedWeights weights, int64_t first, int64_t end) noexcept nogil:
    """Fetch where the rare rows are or, if the corpus streams, the kind of each feature."""
    cdef const Example* whole = &weights.kinds.corpus.whole
    cdef int64_t j
    if not weights.tokens.streams:
        for j in range(token_at(weights.tokens, first).rare, token_at(weights.tokens, end).rare):
            prefetch(weights.rare.layout.rows + weights.tokens.rare_ids[j])
    elif not weights.kinds.as_view:
        for j in range(whole.starts[first], whole.starts[end]):
            prefetch(&weights.kinds.codes[whole.ids[j]])


cdef inline void prefetch_rare_weights(PackedWeights weights, PackedTokens tokens, int64_t first,
                                       int64_t end) noexcept nogil:
    """Fetch the rare rows themselves. The tokens must be loaded."""
    cdef const Layout* rare = &weights.rare.layout
    cdef int64_t j
    cdef Row row
    for j in range(token_at(tokens, first).rare, token_at(tokens, end).rare):
        row = rare.rows[tokens.rare_ids[j]]
        prefetch(rare.pool + row.offset)
        prefetch(rare.pool + row.offset + (row.capacity + 1))
        if row.capacity > 12 and row.size != DENSE_ROW:
            prefetch_range(rare.pool + row.offset, 10 * row.size)


cdef inline void prefetch_common_weights(PackedWeights weights, int64_t t, const uint16_t* labels,
                                         int n) noexcept nogil:
    """Fetch a loaded token's common weights for some labels."""
    cdef const PackedToken* token = token_at(weights.tokens, t)
    cdef const uint16_t* ids = weights.tokens.common_ids
    cdef int64_t j, row_size = weights.stride * weights.tokens.real_size
    cdef const char* column
    cdef int i
    for i in range(n):
        column = weights.common + labels[i] * weights.tokens.real_size
        for j in range(token[0].common, token[1].common):
            prefetch(column + ids[j] * row_size)
