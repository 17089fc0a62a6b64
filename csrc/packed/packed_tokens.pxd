from libc.stdint cimport int32_t, int64_t, uint16_t

from .corpus cimport Corpus, Example, dense_row
from .vector cimport PackedToken, RowLoops, View


cdef class FeatureKinds:
    cdef Corpus corpus
    cdef readonly bint narrow  # whether common and dense weights are floats
    cdef const int32_t[::1] codes  # by feature: its kind, and its id or column among that kind
    cdef const int32_t[::1] common_features, rare_features  # their ids in the corpus
    cdef bint as_view  # whether the sparse features are packed as one more dense view
    cdef int64_t n_common  # 0 in that case


cdef class PackedTokens:
    cdef FeatureKinds kinds
    cdef Corpus corpus
    cdef bint streams
    cdef const RowLoops* loops
    cdef size_t real_size  # of a common or dense weight
    cdef View* views
    cdef int n_views
    cdef int64_t pitch  # the sum of the views' padded widths

    # The tokens that are loaded, from first to end.
    cdef int64_t first, end
    cdef tuple arrays  # which own the memory
    cdef PackedToken* tokens
    cdef uint16_t* common_ids
    cdef int32_t* rare_ids
    cdef double* common_values  # NULL if all are 1
    cdef double* rare_values
    cdef float* view_rows

    # A sum of some tokens' features, which is zero between uses.
    cdef double* common_sum
    cdef double* rare_sum
    cdef char* dense_sum

    cdef void pack(self, int64_t first, int64_t end) noexcept nogil
    cdef void gram(self, const Example* example, int64_t first, int n,
                   double* products) noexcept nogil
    cdef double square_norm(self, const Example* example, const int64_t* tokens,
                            const double* signs, int64_t n) noexcept nogil


cdef inline void load(PackedTokens packed, int64_t first, int64_t end) noexcept nogil:
    """Make some tokens of one example ready for use."""
    if first < packed.first or end > packed.end:
        packed.pack(first, end)


cdef inline PackedToken* token_at(PackedTokens packed, int64_t token) noexcept nogil:
    """Return a loaded token. Its features end where those of the next one start."""
    return packed.tokens + (token - packed.first)


cdef inline const float* view_row(const Example* example, const View* view,
                                  int64_t token) noexcept nogil:
    """Return what a token sees through a view, or NULL if that lies outside its example."""
    return dense_row(example, view, token - example.first)


cdef inline int64_t padded_width(const View* view) noexcept nogil:
    return (view.width + 15) // 16 * 16
