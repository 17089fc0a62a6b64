from libc.stdint cimport int64_t

from .drafting cimport Draft
from .flows cimport Flows
from .packed_tokens cimport PackedTokens
from .schedule cimport Stretch
from .scratch cimport Lattices
from .stop cimport Stop
from .table cimport Table
from .vector cimport Transitions


cdef class Proposer:
    cdef Flows flows
    cdef Table w0
    cdef Stop stop
    cdef int n_labels
    cdef int64_t stride
    cdef Transitions edges  # a copy of the working ones
    cdef Lattices lattices
    cdef Draft** drafts  # by worker
    cdef int n_drafts

    cdef void set_transitions(self, const double* weights) noexcept nogil
    cdef double propose(self, const Stretch* stretch, double* scores, PackedTokens tokens,
                        int worker) noexcept nogil
    cdef int check_memory(self) except -1
