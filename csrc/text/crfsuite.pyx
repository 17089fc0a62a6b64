"""Parses CRFsuite's `label TAB attribute[:value] TAB ...`."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from .names cimport Names, number_of
from .numbers cimport read_double
from .text cimport count_lines, find_byte, refuse, starts_with, trim_end

import numpy as np

cdef double LARGEST_VALUE = 1e38


cdef const char* unescape(const char* p, const char* end, char* name, Py_ssize_t* size,
                          bint stop_at_colon) noexcept nogil:
    """Copy a name, undoing the escapes of colon and backslash. Return where it stopped."""
    size[0] = 0
    while p < end and not (stop_at_colon and p[0] == c':'):
        if p[0] == c'\\' and (p[1] == c':' or p[1] == c'\\'):
            p += 1
        name[size[0]] = p[0]
        size[0] += 1
        p += 1
    return p


def parse(bytes text, Names features not None, bint grow, Names label_names not None):
    """Return (starts, ids, values, labels, lines, opens, costs).

    The block starts between sequences. A missing label gives −1, and so does a new attribute if
    the features may not grow.
    """
    cdef int64_t line, n_lines = count_lines(text), n = 0, n_pairs = 0
    most_pairs = text.count(b"\t")
    cdef int64_t[::1] starts = np.zeros(n_lines + 1, np.int64)
    cdef int32_t[::1] ids = np.empty(most_pairs, np.int32)
    cdef double[::1] values = np.empty(most_pairs)
    cdef int32_t[::1] labels = np.empty(n_lines, np.int32)
    cdef int64_t[::1] lines = np.empty(n_lines, np.int64)
    cdef unsigned char[::1] opens = np.empty(n_lines, np.uint8)
    cdef double[::1] costs = np.ones(n_lines)

    cdef char[::1] name = np.empty(len(text), np.byte)
    cdef const char* following = text
    cdef const char* block_end = following + len(text)
    cdef const char* p
    cdef const char* end
    cdef const char* stop
    cdef const char* colon
    cdef Py_ssize_t size
    cdef int64_t first = 0  # the present sequence's first token
    cdef double value, cost = 1
    with nogil:
        for line in range(n_lines):
            p = following
            following = find_byte(p, block_end, c'\n') + 1
            end = trim_end(p, following - 1)
            if p == end:
                costs[first:n] = cost
                first = n
                cost = 1
                continue

            stop = find_byte(p, end, c'\t')
            while starts_with(p, b"@weight:"):  # a token may follow on the same line
                if read_double(p + 8, &cost) != stop or not 0 <= cost <= LARGEST_VALUE:
                    refuse(line, "{} needs a number of 0 or more", p, stop)
                p = stop + 1 if stop < end else end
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
                colon = unescape(p, stop, &name[0], &size, True)
                value = 1
                if colon + 1 < stop and (
                        read_double(colon + 1, &value) != stop or fabs(value) > LARGEST_VALUE):
                    refuse(line, "the value of {} is not a number; write a colon in a name as \\:",
                           p, stop)
                if p < stop and value != 0:
                    ids[n_pairs] = number_of(features, &name[0], size, grow)
                    values[n_pairs] = value
                    n_pairs += 1

            lines[n] = line
            opens[n] = n == first
            starts[n + 1] = n_pairs
            n += 1
        costs[first:n] = cost

    return (starts.base[:n + 1], ids.base[:n_pairs], values.base[:n_pairs], labels.base[:n],
            lines.base[:n], opens.base[:n].view(bool), costs.base[:n])
