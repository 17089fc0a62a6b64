"""Numbers the k-mers that strings really have, so that no 20^k vector is ever built."""

from libc.stdint cimport int32_t, int64_t

from .names cimport Names, number_of
from .word_functions cimport prefix_size

import numpy as np


def number_kmers(bytes text not None, int k, Names names not None):
    """Return the line, and the id in `names`, of every run of k characters within a line."""
    if k < 1:
        raise ValueError("k must be at least 1")

    cdef int64_t[::1] lines = np.empty(len(text), np.int64)
    cdef int32_t[::1] ids = np.empty(len(text), np.int32)
    cdef const char* p = text
    cdef Py_ssize_t size = len(text), start = 0, end = 0, n = 0, line = 0
    cdef int held = 0  # characters from start to end
    with nogil:
        while end < size:
            if p[end] == c'\n':
                start = end = end + 1
                held = 0
                line += 1
                continue

            end += prefix_size(p + end, size - end, 1)
            held += 1
            if held > k:
                start += prefix_size(p + start, size - start, 1)
                held = k
            if held == k:
                lines[n] = line
                ids[n] = number_of(names, p + start, end - start, True)
                n += 1
    return lines.base[:n], ids.base[:n]
