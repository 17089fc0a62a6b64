"""Per-thread working memory."""

cimport cython

from .memory cimport release, zeroed
from .team cimport MAX_THREADS

cdef enum:
    VALUES_PER_THREAD = 50000  # starting a thread costs about as much as scoring so many


cdef int useful_threads(int threads, int64_t n_feature_values) noexcept:
    """Return how many of the threads are worth starting."""
    return max(1, min(threads, <int> MAX_THREADS, n_feature_values // VALUES_PER_THREAD))


@cython.final
cdef class Lattices:
    def __cinit__(self, int count, int64_t longest, int64_t stride):
        self.of_worker = <Lattice*> zeroed(count * sizeof(Lattice))
        self.count = count

        cdef int i
        for i in range(count):
            self.of_worker[i].scores = <double*> zeroed(longest * stride * sizeof(double))
            self.of_worker[i].best = <double*> zeroed(longest * stride * sizeof(double))
            self.of_worker[i].path = <int32_t*> zeroed(longest * sizeof(int32_t))
            self.of_worker[i].changes = <Change*> zeroed(longest * sizeof(Change))

    def __dealloc__(self):
        cdef int i
        for i in range(self.count):
            release(self.of_worker[i].scores)
            release(self.of_worker[i].best)
            release(self.of_worker[i].path)
            release(self.of_worker[i].changes)
        release(self.of_worker)
