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
    cdef int64_t padded_size  # a whole number of panels
    cdef int64_t n_panels, n_features, n_values
    cdef double[::1] norms

    # The dense features.
    cdef int64_t n_dense
    cdef int32_t[::1] column_of  # by feature, or −1
    cdef double* panels  # [panel, column, example]

    # The others, in a list for each.
    cdef int64_t[::1] list_starts
    cdef int32_t[::1] list_examples
    cdef double[::1] list_values

    cdef int open_batch(self, Batch* batch) except -1
    cdef void load(self, Batch* batch, Corpus corpus) noexcept nogil
    cdef void multiply(self, Batch* batch, int64_t first_panel, int64_t end_panel) noexcept nogil
    cdef void finish_row(self, Batch* batch, int row, Corpus corpus) noexcept nogil
