"""Hashes examples by the names in them, so that any numbering gives the same hashes."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .digest cimport digest_of
from .names cimport NameList, mix_bits, name_size, name_text

import numpy as np


def hash_examples(NameList names not None, const int32_t[::1] ids not None,
                  const double[::1] values, const int64_t[::1] starts not None,
                  const int64_t[::1] bounds not None, int32_t skipped):
    """Return a hash of each example's tokens, in their order.

    Token t has ids[starts[t]:starts[t + 1]], in any order, and example i has the tokens from
    bounds[i] to bounds[i + 1]. The id `skipped` does not count, nor does one that has no name.
    Saved models hold these hashes, so they must never change.
    """
    check_edges(starts, ids.shape[0])
    check_edges(bounds, starts.shape[0] - 1)
    cdef bint has_values = values is not None
    if has_values and values.shape[0] != ids.shape[0]:
        raise ValueError("each id needs a value")

    array = np.empty(bounds.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] hashes = array
    cdef uint64_t[::1] digests = np.zeros(names.count, np.uint64)  # made when first needed
    cdef uint64_t state, token
    cdef int64_t i, t, j
    cdef int32_t name
    with nogil:
        for i in range(hashes.shape[0]):
            state = 1
            for t in range(bounds[i], bounds[i + 1]):
                token = 0
                for j in range(starts[t], starts[t + 1]):
                    name = ids[j]
                    if name == skipped or <uint32_t> name >= <uint32_t> names.count:
                        continue
                    if digests[name] == 0:
                        digests[name] = digest_of(name_text(names, name), name_size(names, name))
                    token += mix_bits(digests[name] + float_bits(values[j] if has_values else 1))
                state = mix_bits(state + token)
            hashes[i] = state
    return array


cdef inline uint32_t float_bits(float value) noexcept nogil:
    """Return the bits of a value in single precision, which is all that some files keep."""
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef check_edges(const int64_t[::1] view, Py_ssize_t size):
    edges = np.asarray(view)
    if not len(edges) or edges[0] < 0 or edges[len(edges) - 1] > size or (np.diff(edges) < 0).any():
        raise ValueError("the edges must rise within the array")
