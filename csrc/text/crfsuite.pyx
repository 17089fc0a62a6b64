"""Parses CRFsuite's `label TAB attribute[:value] TAB ...`."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from .names cimport Names, number_of
from .numbers cimport read_double
from .text cimport count_lines, find_byte, refuse, starts_with, trim_end

import numpy as np


cdef const char* unescape(const char* p, const char* end, char* name, Py_ssize_t* size,
                          bint stop_at_colon) noexcept nogil:
    """Copy a name, undoing the escapes of colon and backslash. Returns where it stopped."""
    size[0] = 0
    while p < end and not (stop_at_colon and p[0] == c':'):
        if p[0] == c'\\' and (p[1] == c':' or p[1] == c'\\'):
            p += 1
        name[size[0]] = p[0]
        size[0] += 1
        p += 1
    return p


def parse(bytes text, Names features not None, bint grow, Names label_names not None):
    """(starts, ids, values, labels, lines, opens, costs) of a block that starts between sequences.

    A missing label gives −1, and so does a new attribute if features may not grow.
    """
    cdef int64_t line, n_lines = count_lines(text), n = 0, n_pairs = 0
    room = text.count(b"\t")
    arrays = (np.zeros(n_lines + 1, np.int64), np.empty(room, np.int32), np.empty(room),
              np.empty(n_lines, np.int32), np.empty(n_lines, np.int64), np.empty(n_lines, np.uint8),
              np.ones(n_lines))
    cdef int64_t[::1] starts = arrays[0], lines = arrays[4]
    cdef int32_t[::1] ids = arrays[1], labels = arrays[3]
    cdef double[::1] values = arrays[2], costs = arrays[6]
    cdef unsigned char[::1] opens = arrays[5]
    cdef char[::1] name = np.empty(len(text), np.byte)
    cdef const char* following = text
    cdef const char* block_end = following + len(text)
    cdef const char* p
    cdef const char* end
    cdef const char* stop
    cdef const char* colon
    cdef Py_ssize_t size
    cdef int64_t first = 0
    cdef double value, cost = 1
    with nogil:
        for line in range(n_lines):
            p = following
            following = find_byte(p, block_end, c'\n') + 1
            end = trim_end(p, following - 1)
            if p == end:
                costs[first:n] = cost
                first, cost = n, 1
                continue
            stop = find_byte(p, end, c'\t')
            while starts_with(p, b"@weight:"):  # a token may follow on the same line
                if read_double(p + 8, &cost) != stop or not 0 <= cost <= 1e38:
                    refuse(line, "{} needs a number of 0 or more", p, stop)
                p = stop + (stop < end)
                stop = find_byte(p, end, c'\t')
            if p == end:
                continue
            if p[0] == c'@' and (stop == end or find_byte(p, stop, c':') < stop) and stop > p + 1:
                refuse(line, "{} is an unrecognised declaration; the only one is @weight:NUMBER",
                       p, stop)
            unescape(p, stop, &name[0], &size, False)
            labels[n] = number_of(label_names, &name[0], size, True) if size else -1
            while stop < end:
                p = stop + 1
                stop = find_byte(p, end, c'\t')
                colon, value = unescape(p, stop, &name[0], &size, True), 1
                if colon + 1 < stop and (
                        read_double(colon + 1, &value) != stop or fabs(value) > 1e38):
                    refuse(line, "the value of {} is not a number; write a colon in a name as \\:",
                           p, stop)
                if p < stop and value != 0:
                    ids[n_pairs], values[n_pairs] = number_of(features, &name[0], size, grow), value
                    n_pairs += 1
            lines[n], opens[n], starts[n + 1] = line, n == first, n_pairs
            n += 1
        costs[first:n] = cost
    return (arrays[0][:n + 1], arrays[1][:n_pairs], arrays[2][:n_pairs], arrays[3][:n],
            arrays[4][:n], arrays[5][:n].view(bool), arrays[6][:n])
