from libc.stdint cimport int32_t, int64_t

from .cluster cimport Cluster, Parts
from .corpus cimport Example
from .memory cimport Buffer
from .packed cimport Packed


cdef struct Reach:
    double high, low  # the best score of a path to a node, and the worst of one that has flow
    int32_t high_edge, low_edge


cdef class Stepper:
    cdef Packed packed
    cdef int n_labels
    cdef bint chained
    cdef double[:, ::1] transitions  # with a row and a column of zeros, for label n_labels
    cdef int32_t[:, ::1] tally  # of the same shape, and zero between uses
    cdef double clock  # steps since the averaging window opened
    cdef int32_t window
    cdef double gain
    cdef int64_t work
    cdef bint unsettled  # whether the last cluster is worth another step

    # The cluster in hand.
    cdef Cluster* cluster
    cdef Parts parts
    cdef Example example
    cdef Buffer memory
    cdef double* scores  # by node, with the loss
    cdef double* amounts  # by node: its part of w − w0
    cdef double* pending  # by node: the part of that which is not yet written
    cdef int32_t* tokens  # by node
    cdef Reach* reach
    cdef int32_t* rising  # by token: edges into it, on the path that gains flow
    cdef int32_t* falling
    cdef int64_t* positions
    cdef double* signs

    cdef double step(self, Cluster* cluster, double tolerance) except -1 nogil
    cdef int add(self, Cluster* cluster) except -1 nogil
