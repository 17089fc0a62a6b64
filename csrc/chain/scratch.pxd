from libc.stdint cimport int32_t, int64_t

from .corpus cimport Example, add_loss
from .labelling cimport Change, list_changes, margin
from .stop cimport volatile_int
from .vector cimport Layout, Transitions
from .viterbi cimport best_path


# What one thread needs to decode one example.
cdef struct Lattice:
    double* scores  # [position * stride + label]
    double* best
    int32_t* path
    Change* changes


cdef class Lattices:
    cdef Lattice* of_worker
    cdef int count


cdef int useful_threads(int threads, int64_t n_feature_values) noexcept


cdef inline double find_violation(const Layout* layout, const Transitions* edges,
                                  const Example* example, Lattice* lattice, int32_t* path,
                                  const volatile_int* stop) noexcept nogil:
    """Find the path with the greatest L − w·δΨ from the lattice's scores, and return that."""
    add_loss(layout, example, lattice.scores)
    best_path(edges, layout.n_labels, layout.stride, lattice.scores, example.n_tokens, lattice.best,
              path, stop)

    cdef int64_t n_changes = list_changes(example, path, lattice.changes)
    return max(0.0, -margin(example, lattice.changes, n_changes, lattice.scores, layout.stride,
                            edges))
