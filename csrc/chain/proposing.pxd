from libc.stdint cimport int32_t, int64_t

from .cluster cimport Cluster, Draft
from .corpus cimport Corpus
from .packed cimport Packed
from .scratch cimport Lattices
from .stop cimport Stop
from .vector cimport Transitions


# Tokens first to end of an example. The tokens on either side are in no cluster.
cdef struct Stretch:
    int64_t example
    int32_t first, end
    int64_t offset  # of its first token in its batch
    double gap


cdef struct Budget:
    double alpha  # the most that the example's labellings may have together
    double unit  # of flow, as α
    int64_t capacity  # the whole flow


cdef class Proposer:
    cdef Corpus corpus
    cdef Stop stop
    cdef bint chained
    cdef int32_t window
    cdef int64_t stride
    cdef Transitions edges
    cdef Lattices lattices
    cdef Draft** drafts

    cdef void set_transitions(self, const double* weights) noexcept nogil
    cdef double propose(self, const Stretch* stretch, const Budget* budget, Cluster** clusters,
                        double* scores, Packed packed, int worker) noexcept nogil
    cdef int check_memory(self) except -1
