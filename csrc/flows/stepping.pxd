from libc.stdint cimport int32_t, int64_t

from .cluster cimport Cluster, Parts
from .corpus cimport Example
from .flows cimport Flows
from .memory cimport Buffer
from .packed_weights cimport PackedWeights


# The best path to a node, and the worst of those that have flow: their scores and last edges.
cdef struct Reach:
    double high, low
    int32_t high_edge, low_edge


cdef class Stepper:
    cdef Flows flows
    cdef int n_labels
    cdef bint chained
    cdef PackedWeights weights
    cdef double[:, ::1] transitions  # with a row and a column of zeros, for label n_labels
    cdef int32_t[:, ::1] tally  # of the same shape, and zero between uses

    cdef double clock  # steps since the averaging window opened
    cdef double gain
    cdef int64_t work
    cdef bint unsettled  # whether the last cluster is worth another step

    # The cluster in hand.
    cdef Cluster* cluster
    cdef Parts parts
    cdef double unit
    cdef Example example  # only where there are dense views
    cdef Buffer memory  # of the arrays below

    # By node.
    cdef double* scores  # with the loss
    cdef double* amounts  # its part of w − w0
    cdef double* pending  # the change in that which is not yet written
    cdef int32_t* tokens  # its token in the cluster
    cdef Reach* reach

    # By token.
    cdef int32_t* rising  # the edge into it, on the path that gains flow
    cdef int32_t* falling
    cdef int64_t* signed_tokens  # with signs, a sum of tokens whose norm is wanted
    cdef double* signs

    cdef int rebuild(self, PackedWeights weights) except -1
    cdef double step(self, Cluster* cluster, double tolerance) except -1 nogil
