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
    """List where a path leaves the gold labels, and return how often it does."""
    cdef int64_t t, n = 0
    for t in range(example.n_tokens):
        if path[t] != example.gold[t]:
            changes[n] = Change(<int32_t> t, path[t])
            n += 1
    return n


cdef inline int changed_edges(const Example* example, const Change* changes, int64_t n, int64_t i,
                              int64_t stride, int64_t* gold, int64_t* taken) noexcept nogil:
    """List the transitions that change i replaces, gold[e] by taken[e], and return their number.

    They are at most two, given as offsets. An edge between two changes belongs to the later one.
    """
    cdef const int32_t* y = example.gold
    cdef int64_t before, t = changes[i].position, label = changes[i].label
    cdef bint follows_change = i > 0 and changes[i - 1].position == t - 1
    cdef bint precedes_change = i + 1 < n and changes[i + 1].position == t + 1

    cdef int count = 0
    if t > 0:
        before = changes[i - 1].label if follows_change else y[t - 1]
        gold[count] = y[t - 1] * stride + y[t]
        taken[count] = before * stride + label
        count += 1
    if t + 1 < example.n_tokens and not precedes_change:
        gold[count] = y[t] * stride + y[t + 1]
        taken[count] = label * stride + y[t + 1]
        count += 1
    return count


cdef inline double margin(const Example* example, const Change* changes, int64_t n,
                          const double* scores, int64_t stride,
                          const Transitions* edges) noexcept nogil:
    """Return w·δΨ from the scores of the changed tokens, or w·δΨ − L if those include the loss."""
    cdef int64_t gold[2]
    cdef int64_t taken[2]
    cdef double total = 0
    cdef int64_t i, t
    cdef int e
    for i in range(n):
        t = changes[i].position
        total += scores[t * stride + example.gold[t]] - scores[t * stride + changes[i].label]
        if edges.weights != NULL:
            for e in range(changed_edges(example, changes, n, i, stride, gold, taken)):
                total += edges.weights[gold[e]] - edges.weights[taken[e]]
    return total
