from libc.stdint cimport int32_t, int64_t

from .basis cimport Basis, Batch
from .corpus cimport Corpus
from .team cimport Team


cdef class RowCache:
    cdef Basis basis
    cdef Corpus corpus
    cdef const int64_t[::1] examples  # those of the basis, in the corpus
    cdef bint prefers_batches  # whether several rows cost little more than one
    cdef Batch batch

    cdef double[:, ::1] rows  # by slot
    cdef int32_t[::1] slot_of  # by example of the basis, or −1
    cdef int32_t[::1] owners  # by slot
    cdef int64_t[::1] last_used  # by slot
    cdef int64_t clock
    cdef int n_filled

    cdef void compute(self, const int64_t* wanted, int n, Team* team) noexcept nogil
    cdef const double* row(self, int64_t i) noexcept nogil
