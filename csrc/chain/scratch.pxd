from libc.stdint cimport int32_t, int64_t

from .labelling cimport Change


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
