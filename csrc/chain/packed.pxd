from libc.stdint cimport int32_t, int64_t, uint16_t

from .corpus cimport Corpus, Example
from .table cimport Table
from .vector cimport PackedToken, RowLoops, View


# One thread's sum of some tokens' features. It is zero between uses.
cdef struct Sum:
    double* sparse  # the common features, then the rare ones
    char* dense


cdef class Packed:
    cdef Corpus corpus
    cdef Table prior
    cdef readonly bint narrow  # whether common and dense weights are floats
    cdef const RowLoops* loops
    cdef size_t real_size
    cdef int n_labels, stride

    cdef PackedToken* tokens
    cdef uint16_t* common_ids
    cdef int32_t* rare_ids
    cdef double* common_values  # NULL if all are 1
    cdef double* rare_values
    cdef int32_t[::1] common_features, rare_features  # their ids in the corpus
    cdef View* views
    cdef int n_views
    cdef int64_t pitch  # the views' widths, each padded
    cdef object arrays  # which own the memory of a view made here

    cdef char* common  # [feature * stride + label]
    cdef Table rare
    cdef char* dense  # [label * pitch + column]
    cdef Sum* sums
    cdef int n_sums

    cdef int reset(self) except -1
    cdef void score(self, const Example* example, int64_t first, int64_t end,
                    double* scores) noexcept nogil
    cdef int64_t read(self, const Example* example, int64_t t, const int32_t* labels, int n,
                      double* scores) noexcept nogil
    cdef int write(self, const Example* example, int64_t t, const int32_t* labels, int n,
                   const double* amounts) except -1 nogil
    cdef void gram(self, const Example* example, int64_t first, int n, double* products,
                   int worker) noexcept nogil
    cdef double square_norm(self, const Example* example, const int64_t* positions,
                            const double* signs, int64_t n) noexcept nogil
    cdef void prefetch_labels(self, int64_t token, const int32_t* labels, int n) noexcept nogil
    cdef void prefetch(self, int64_t first, int64_t end, int level) noexcept nogil
