from libc.stdint cimport int32_t, int64_t, uint16_t

from .corpus cimport Corpus, Example
from .table cimport Table
from .vector cimport PackedToken, RowLoops, View


cdef class Packed:
    cdef Corpus corpus
    cdef Table w0
    cdef readonly bint narrow  # whether common and dense weights are floats
    cdef const RowLoops* loops
    cdef size_t real_size
    cdef int n_labels, stride

    cdef const int32_t[::1] codes  # by feature: its id here, or its column
    cdef int32_t[::1] common_features, rare_features  # their ids in the corpus
    cdef bint as_view  # whether the sparse features are packed as the last dense view
    cdef View* views
    cdef int n_views
    cdef int64_t pitch  # the views' widths, each padded

    # The tokens that are loaded. tokens and the view's rows are indexed by place in the corpus.
    cdef int64_t first, end
    cdef bint streams
    cdef tuple arrays  # which own the memory
    cdef PackedToken* tokens
    cdef uint16_t* common_ids
    cdef int32_t* rare_ids
    cdef double* common_values  # NULL if all are 1
    cdef double* rare_values

    # The weights, which belong to the first twin.
    cdef Packed twin
    cdef char* common  # [feature * stride + label]
    cdef Table rare
    cdef char* dense  # [label * pitch + column]

    # A sum of some tokens' features, which is zero between uses.
    cdef double* sparse_sum  # the common features, then the rare ones
    cdef char* dense_sum
    cdef double* by_label  # scratch

    cdef void load(self, int64_t first, int64_t end) noexcept nogil
    cdef int reset(self, bint with_w0) except -1
    cdef void score(self, const Example* example, int64_t first, int64_t end,
                    double* scores) noexcept nogil
    cdef int64_t read(self, const Example* example, int64_t t, const int32_t* labels, int n,
                      double* scores) noexcept nogil
    cdef int write(self, const Example* example, int64_t t, const int32_t* labels, int n,
                   const double* amounts) except -1 nogil
    cdef void gram(self, const Example* example, int64_t first, int n,
                   double* products) noexcept nogil
    cdef double square_norm(self, const Example* example, const int64_t* positions,
                            const double* signs, int64_t n) noexcept nogil
    cdef void prefetch_labels(self, int64_t token, const int32_t* labels, int n) noexcept nogil
    cdef void prefetch(self, int64_t first, int64_t end, int level) noexcept nogil
