from libc.stdint cimport int32_t, int64_t

from .cluster cimport Budget, Cluster
from .corpus cimport Corpus, Example
from .table cimport Table


cdef class Flows:
    cdef Corpus corpus
    cdef bint chained  # whether there are transitions
    cdef int64_t n_tokens
    cdef Budget* budgets  # by example
    cdef Cluster** clusters  # by first token
    cdef int32_t window  # the number of the present window of averaging
    cdef double weighted_loss  # Σ α L, for the α of the last call to weights

    cdef void rescale(self, double factor, double scale, double usual_step,
                      bint is_empty) noexcept nogil
    cdef Table weights(self, Table w0, double lag_share, int threads)
    cdef int64_t n_support_vectors(self) noexcept nogil


cdef inline double loss_of(const Example* whole, int64_t token, int gold, int label) noexcept nogil:
    """Return what corpus.loss_at would, without waiting for the gold label to come from memory."""
    if whole.unknown != NULL and whole.unknown[token]:
        return whole.unknown_loss[label]
    if whole.losses != NULL:
        return whole.losses[<int64_t> gold * whole.n_labels + label]
    return whole.loss * (label != gold)
