from libc.stdint cimport int32_t, int64_t

from .corpus cimport Corpus

cdef enum:
    BATCH = 8  # rows that share one reading of the basis; a multiple of QUERIES


cdef struct KernelFunction:
    int kind, degree
    double gamma, scale, offset


# Kernel rows in the making. The caller owns the memory, so that threads can share a Basis.
cdef struct Batch:
    int size
    int64_t examples[8]
    double norms[8]
    double* dense  # the examples' dense features, [group of QUERIES, feature, example]
    double* rows  # [example in the batch, padded basis]


cdef class Basis:
    cdef KernelFunction function
    cdef readonly int64_t size
    cdef int64_t padded, n_dense, n_features, work
    cdef int32_t[::1] column_of  # by feature: its dense column, or −1
    cdef double* panels  # [panel, dense column, example]
    cdef int64_t[::1] list_starts  # by feature, for the sparse ones
    cdef int32_t[::1] list_examples
    cdef double[::1] list_values, norms

    cdef int open_batch(self, Batch* batch) except -1
    cdef void load(self, Batch* batch, Corpus corpus) noexcept nogil
    cdef void multiply(self, Batch* batch, int64_t first_panel, int64_t end_panel) noexcept nogil
    cdef void finish_row(self, Batch* batch, int row, Corpus corpus) noexcept nogil


cdef double kernel_value(const KernelFunction* function, double product, double norm,
                         double other_norm) noexcept nogil
