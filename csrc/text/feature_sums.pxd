from libc.stdint cimport int32_t, int64_t, uint64_t

from .names cimport Names
from .table cimport Table


cdef class FeatureSums:
    cdef Names features
    cdef Table table
    cdef uint64_t* filter
    cdef uint64_t filter_mask

    cdef void sum_rows(self, uint64_t* fingerprints, int64_t* starts, int64_t n_rows, int32_t* ids,
                       double* out) noexcept nogil
    cdef int64_t keep_likely(self, uint64_t* digests, int64_t* starts, int64_t n_rows,
                             int32_t* places) noexcept nogil
    cdef void find_weights(self, const uint64_t* digests, int64_t count,
                           int32_t* ids) noexcept nogil
