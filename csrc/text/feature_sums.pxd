from libc.stdint cimport int32_t, int64_t, uint64_t

from .names cimport Names
from .table cimport Table


cdef class FeatureSums:
    cdef Names features
    cdef Table table
    cdef uint64_t* filter
    cdef uint64_t filter_mask

    cdef void add_weights(self, uint64_t* fingerprints, int32_t* owners, int64_t count,
                          int32_t* scratch, double* out) noexcept nogil
    cdef int64_t keep_likely(self, uint64_t* digests, int32_t* owners, int64_t count,
                             int32_t* passes) noexcept nogil
    cdef void find_ids(self, const uint64_t* digests, int64_t count, int32_t* ids) noexcept nogil
    cdef void add_rows(self, int32_t* ids, int32_t* owners, int64_t count, int32_t* scratch,
                       double* out) noexcept nogil
