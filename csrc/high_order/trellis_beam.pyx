"""A forward pass that keeps only the best few states at each token."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free

from .memory cimport append, release, zeroed


@cython.final
cdef class Beam:
    def __cinit__(self, Trellis trellis not None, int64_t width):
        if width < 1:
            raise ValueError("a beam must keep at least one state")
        self.trellis = trellis
        self.width = width
        self.heap = <double*> zeroed(width * sizeof(double))
        self.row = <double*> zeroed(trellis.stride * sizeof(double))

    def __dealloc__(self):
        free(self.kept.data)
        release(self.heap)
        release(self.row)

    cdef int forward(self) except -1 nogil:
        """Fill the trellis as its own `forward` does, with −∞ for every state that is dropped."""
        clear(self)
        cdef int64_t place
        for place in range(self.trellis.n_labels):
            self.trellis.best[place] = self.trellis.scores[place]
            append(&self.kept, &place, sizeof(int64_t))

        cdef int64_t t, j, end, first = 0
        for t in range(1, self.trellis.n_tokens):
            if self.trellis.stop.requested:
                return False
            prune(self, first)
            end = n_kept(self)
            for j in range(first, end):
                extend(self, t, places(self)[j])
            first = end
        return True


cdef inline int64_t* places(Beam self) noexcept nogil:
    return <int64_t*> self.kept.data


cdef inline int64_t n_kept(Beam self) noexcept nogil:
    return self.kept.size // sizeof(int64_t)


cdef void clear(Beam self) noexcept nogil:
    """Set every state to −∞. After another pass of this beam, only the kept ones are not."""
    cdef double* best = self.trellis.best
    cdef int64_t j
    if self.trellis.is_pruned:
        for j in range(n_kept(self)):
            best[places(self)[j]] = -INFINITY
    else:
        for j in range(self.trellis.longest * self.trellis.layer):
            best[j] = -INFINITY
    self.trellis.is_pruned = True
    self.kept.size = 0


cdef inline int extend(Beam self, int64_t t, int64_t place) except -1 nogil:
    """Go on from a kept state at token t − 1 with each label."""
    cdef double* best = self.trellis.best
    cdef int64_t state = place - (t - 1) * self.trellis.layer
    self.trellis.score_step(t, state, min(t, self.trellis.order), self.trellis.scores, best[place],
                            self.row)

    cdef int label, n_labels = self.trellis.n_labels
    cdef int64_t first = t * self.trellis.layer + state % self.trellis.n_groups * n_labels
    for label in range(n_labels):
        place = first + label
        if self.row[label] > best[place]:
            if best[place] == -INFINITY:
                append(&self.kept, &place, sizeof(int64_t))
            best[place] = self.row[label]
    return 0


cdef void prune(Beam self, int64_t first) noexcept nogil:
    """Keep the best of the places from `first` on. The earlier one wins a tie."""
    cdef int64_t j, end = n_kept(self)
    if end - first <= self.width:
        return

    cdef double* best = self.trellis.best
    for j in range(self.width):
        self.heap[j] = -INFINITY
    for j in range(first, end):
        if best[places(self)[j]] > self.heap[0]:
            replace_least(self.heap, self.width, best[places(self)[j]])

    cdef double least = self.heap[0]
    cdef int64_t n_ties = 0  # that there is room for
    for j in range(self.width):
        n_ties += self.heap[j] == least

    cdef int64_t place, at = first
    for j in range(first, end):
        place = places(self)[j]
        if best[place] > least or (best[place] == least and n_ties):
            n_ties -= best[place] == least
            places(self)[at] = place
            at += 1
        else:
            best[place] = -INFINITY
    self.kept.size = at * sizeof(int64_t)


cdef inline void replace_least(double* heap, int64_t size, double score) noexcept nogil:
    cdef int64_t child, at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = score
