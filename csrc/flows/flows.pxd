from libc.stdint cimport int64_t, uint16_t

from .cluster cimport Budget, Cluster
from .corpus cimport Corpus, Example
from .table cimport Table


cdef struct Slots:
    int64_t first, end


cdef class Flows:
    cdef Corpus corpus
    cdef bint chained  # whether there are transitions
    cdef int64_t n_tokens, n_slots
    cdef Budget* budgets  # by example
    cdef Cluster** clusters  # by the slot of their first token, or NULL
    cdef uint16_t window  # of averaging. It may wrap, since every sweep renews every cluster
    cdef double weighted_loss  # Σ α L, for the α of the last call to weights

    cdef void rescale(self, double factor, double scale, double usual_step,
                      bint is_empty) noexcept nogil
    cdef Table weights(self, Table w0, double lag_share, int threads)
    cdef int64_t n_support_vectors(self) noexcept nogil


cdef inline int64_t slot_of(Flows flows, int64_t example, int64_t token) noexcept nogil:
    """Return where a cluster that starts at this token is kept.

    In a chain, a token in no cluster lies between any two, so two tokens can share a slot. Counting
    the examples too puts the same gap between those.
    """
    return (token + example) >> 1 if flows.chained else token


cdef inline Slots slots_of(Flows flows, int64_t example, int64_t first, int64_t end) noexcept nogil:
    """Return the slots of an example's tokens from first to end, which no other stretch shares."""
    return Slots(slot_of(flows, example, first), slot_of(flows, example, end - 1) + 1)


cdef inline Slots slots_of_example(Flows flows, int64_t i) noexcept nogil:
    return slots_of(flows, i, flows.corpus.bounds[i], flows.corpus.bounds[i + 1])


cdef inline double loss_of(const Example* whole, int64_t token, int gold, int label) noexcept nogil:
    """Return what corpus.loss_at would, without waiting for the gold label to come from memory."""
    if whole.unknown != NULL and whole.unknown[token]:
        return whole.unknown_loss[label]
    if whole.losses != NULL:
        return whole.losses[<int64_t> gold * whole.n_labels + label]
    return whole.loss * (label != gold)
