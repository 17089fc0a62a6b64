from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .stop cimport volatile_int
from .vector cimport Transitions, vector_path


cdef inline int32_t best_label(const double* scores, int n_labels) noexcept nogil:
    cdef int k, winner = 0
    cdef double top = scores[0]
    for k in range(1, n_labels):
        if scores[k] > top:
            top, winner = scores[k], k
    return winner


cdef inline bint forward(const Transitions* edges, const double* scores, int64_t n_tokens,
                         double* best, const volatile_int* stop) noexcept nogil:
    """best[t, k] = the score of the best path to label k at token t. False if stopped."""
    cdef int64_t t, stride = edges.stride
    memcpy(best, scores, stride * sizeof(double))
    for t in range(1, n_tokens):
        if stop[0]:
            return False
        vector_path.advance(edges, best + (t - 1) * stride, scores + t * stride, best + t * stride)
    return True


cdef inline bint best_path(const Transitions* edges, int n_labels, int64_t stride,
                           const double* scores, int64_t n_tokens, double* best, int32_t* path,
                           const volatile_int* stop) noexcept nogil:
    """Viterbi, with best as scratch. Ties go to the lowest label, last token first."""
    cdef int64_t t
    if edges.weights == NULL:
        for t in range(n_tokens):
            path[t] = best_label(scores + t * stride, n_labels)
        return not stop[0]
    if not forward(edges, scores, n_tokens, best, stop):
        return False
    # Redoing one argmax a token is cheaper than storing a pointer for every label.
    path[n_tokens - 1] = best_label(best + (n_tokens - 1) * stride, n_labels)
    for t in range(n_tokens - 2, -1, -1):
        path[t] = vector_path.predecessor(edges, best + t * stride, path[t + 1])
    return not stop[0]
