from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .stop cimport volatile_int
from .vector cimport Transitions, vector_path


cdef inline int32_t best_label(const double* scores, int n_labels) noexcept nogil:
    """Return the lowest label with the highest score."""
    cdef int k, winner = 0
    cdef double top = scores[0]
    for k in range(1, n_labels):
        if scores[k] > top:
            top = scores[k]
            winner = k
    return winner


cdef inline bint forward(const Transitions* edges, const double* scores, int64_t n_tokens,
                         double* best, const volatile_int* stop) noexcept nogil:
    """Score the best path to each label k at each token t as best[t, k]. False if stopped."""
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
    """Run Viterbi, with best as scratch. Ties go to the lowest label, last token first."""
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


cdef inline void chain_margins(const Transitions* reversed_edges, const double* scores,
                               const double* best, int64_t best_stride, const int32_t* path,
                               int64_t n_tokens, double* suffixes, double* margins) noexcept nogil:
    """Find how much worse than the best path the best with another label at each token is.

    Viterbi runs backward, in the two rows of suffixes. The best path through a label joins its
    best prefix and its best suffix, which share that token's score.
    """
    cdef int64_t t = n_tokens - 1, stride = reversed_edges.stride
    cdef double* suffix = suffixes
    cdef double* later = suffixes + stride
    cdef double top = best[t * best_stride + path[t]], rival, through, own
    cdef int k
    memcpy(suffix, scores + t * stride, stride * sizeof(double))
    for t in range(n_tokens - 1, -1, -1):
        if t < n_tokens - 1:
            suffix, later = later, suffix
            vector_path.advance(reversed_edges, later, scores + t * stride, suffix)

        # A barred label gives −∞ + ∞, which fails the comparison.
        rival = -INFINITY
        for k in range(reversed_edges.n_labels):
            own = -INFINITY if k == path[t] else suffix[k]
            through = best[t * best_stride + k] + own - scores[t * stride + k]
            rival = through if through > rival else rival
        margins[t] = max(0.0, top - rival)
