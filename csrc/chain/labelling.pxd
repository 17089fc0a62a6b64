# A labelling is kept as its changes from the gold labels, in order of position. δΨ is never
# stored: it follows from the changes and the example's own features.
from libc.stdint cimport int32_t, int64_t

from .corpus cimport Example
from .vector cimport Transitions


cdef struct Change:
    int32_t position
    int32_t label


cdef inline int64_t list_changes(const Example* example, const int32_t* path,
                                 Change* changes) noexcept nogil:
    cdef int64_t t, n = 0
    for t in range(example.n_tokens):
        if path[t] != example.gold[t]:
            changes[n] = Change(<int32_t> t, path[t])
            n += 1
    return n


cdef inline int changed_edges(const Example* example, const Change* changes, int64_t n, int64_t i,
                              int64_t stride, int64_t* gold, int64_t* taken) noexcept nogil:
    """The transitions that change i replaces, as offsets: gold[e] by taken[e]. Returns 0 to 2.

    An edge between two changes belongs to the later one.
    """
    cdef int64_t t = changes[i].position, before
    cdef const int32_t* y = example.gold
    cdef int count = 0
    if t > 0:
        before = changes[i - 1].label if i > 0 and changes[i - 1].position == t - 1 else y[t - 1]
        gold[0], taken[0] = y[t - 1] * stride + y[t], before * stride + changes[i].label
        count = 1
    if t + 1 < example.n_tokens and (i + 1 == n or changes[i + 1].position != t + 1):
        gold[count], taken[count] = y[t] * stride + y[t + 1], changes[i].label * stride + y[t + 1]
        count += 1
    return count


cdef inline double margin(const Example* example, const Change* changes, int64_t n,
                          const double* scores, int64_t stride,
                          const Transitions* edges) noexcept nogil:
    """w·δΨ, from the scores of the changed tokens. With loss-augmented scores it is −g."""
    cdef int64_t gold[2]
    cdef int64_t taken[2]
    cdef int64_t i, t
    cdef int e
    cdef double total = 0
    for i in range(n):
        t = changes[i].position
        total += scores[t * stride + example.gold[t]] - scores[t * stride + changes[i].label]
        if edges.weights != NULL:
            for e in range(changed_edges(example, changes, n, i, stride, gold, taken)):
                total += edges.weights[gold[e]] - edges.weights[taken[e]]
    return total
