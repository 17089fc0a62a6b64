"""Reads and writes the `row TAB column TAB weight` lines of a model file."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcmp

from .memory cimport Buffer, append, append_byte, reserve
from .names cimport Names, name_size, name_text, number_of
from .numbers cimport NUMBER_ROOM, read_double, write_double
from .text cimport count_lines, refuse, skip_blanks

import numpy as np

cdef const char* HEX = b"0123456789abcdef"


cdef int append_escaped(Buffer* out, const char* name, Py_ssize_t size) except -1 nogil:
    """Control characters, and a first [, which would open a section, become \\xHH."""
    reserve(out, 4 * size)
    cdef char* p = out.data + out.size
    cdef Py_ssize_t i
    cdef unsigned char byte
    for i in range(size):
        byte = name[i]
        if byte < 32 or byte == 127 or (i == 0 and byte == c'['):
            p[0], p[1], p[2], p[3] = c'\\', c'x', HEX[byte >> 4], HEX[byte & 15]
            p += 4
        else:
            p[0] = p[1] = byte
            p += 1 + (byte == c'\\')
    out.size = p - out.data
    return 0


cdef inline int hex_digit(char c) noexcept nogil:
    return c - 48 if c'0' <= c <= c'9' else (c | 32) - 87 if c'a' <= (c | 32) <= c'f' else 256


cdef int32_t number_escaped(Names names, const char* start, const char* end, bint grow,
                            Buffer* scratch, int64_t line) except -2 nogil:
    cdef const char* p = start
    while p < end and p[0] != c'\\':
        p += 1
    if p == end:
        return number_of(names, start, end - start, grow)
    scratch.size, p = 0, start
    while p < end:
        if p[0] != c'\\':
            append_byte(scratch, p[0])
            p += 1
        elif end - p > 1 and p[1] == c'\\':
            append_byte(scratch, c'\\')
            p += 2
        elif end - p > 3 and p[1] == c'x' and 16 * hex_digit(p[2]) + hex_digit(p[3]) < 128:
            append_byte(scratch, <char> (16 * hex_digit(p[2]) + hex_digit(p[3])))
            p += 4
        else:
            refuse(line, "{} has an escape other than \\\\ and \\x00 to \\x7f", start, end)
    return number_of(names, scratch.data, scratch.size, grow)


def escape(str name not None):
    cdef bytes text = name.encode()
    cdef Buffer out = Buffer(NULL, 0, 0)
    try:
        append_escaped(&out, text, len(text))
        return out.data[:out.size].decode()
    finally:
        free(out.data)


def unescape(str name not None):
    cdef bytes text = name.encode()
    cdef Buffer scratch = Buffer(NULL, 0, 0)
    cdef Names names = Names()
    try:
        return names[number_escaped(names, text, <const char*> text + len(text), True, &scratch, 0)]
    finally:
        free(scratch.data)


def write(Names rows not None, Names columns not None, const int64_t[::1] starts not None,
          const int32_t[::1] indices not None, const double[::1] values not None, int64_t first,
          int64_t end):
    """The lines of rows first to end of a compressed-row matrix."""
    cdef Buffer out = Buffer(NULL, 0, 0), head = Buffer(NULL, 0, 0)
    cdef int64_t row, j, n_values = min(indices.shape[0], values.shape[0])
    if not 0 <= first <= end <= min(rows.count, starts.shape[0] - 1):
        raise ValueError("the rows are out of range")
    try:
        with nogil:
            reserve(&out, 32 * max(0, min(n_values, starts[end] - starts[first])))
            for row in range(first, end):
                if not 0 <= starts[row] <= starts[row + 1] <= n_values:
                    raise ValueError("row starts are out of order")
                if starts[row] == starts[row + 1]:
                    continue
                head.size = 0
                append_escaped(&head, name_text(rows, row), name_size(rows, row))
                append_byte(&head, c'\t')
                for j in range(starts[row], starts[row + 1]):
                    if not 0 <= indices[j] < columns.count or not isfinite(values[j]):
                        raise ValueError("a weight is not finite, or its column is out of range")
                    append(&out, head.data, head.size)
                    append_escaped(&out, name_text(columns, indices[j]),
                                   name_size(columns, indices[j]))
                    reserve(&out, NUMBER_ROOM + 2)
                    out.data[out.size] = c'\t'
                    out.size = write_double(out.data + out.size + 1, values[j]) - out.data + 1
                    out.data[out.size - 1] = c'\n'
        return out.data[:out.size]
    finally:
        free(out.data)
        free(head.data)


def read(bytes text, Names rows not None, bint grow_rows, Names columns not None,
         bint grow_columns):
    """(row ids, column ids, values, lines). A name that may not be added is an error."""
    cdef int64_t line, n_lines = count_lines(text), n = 0
    arrays = (np.empty(n_lines, np.int32), np.empty(n_lines, np.int32), np.empty(n_lines),
              np.empty(n_lines, np.int32))
    cdef int32_t[::1] row_ids = arrays[0], column_ids = arrays[1], lines = arrays[3]
    cdef double[::1] values = arrays[2]
    cdef const char* p = text
    cdef const char* previous = NULL
    cdef Py_ssize_t previous_size = -1
    cdef const char* row_end
    cdef const char* column_end
    cdef const char* end
    cdef Buffer scratch = Buffer(NULL, 0, 0)
    try:
        with nogil:
            for line in range(n_lines):
                if skip_blanks(p)[0] == c'\n':
                    p = skip_blanks(p) + 1
                    continue
                row_end = field_end(p)
                column_end = field_end(row_end + (row_end[0] == c'\t'))
                end = NULL
                if column_end[0] == c'\t':
                    end = read_double(column_end + 1, &values[n])
                if end == NULL or skip_blanks(end)[0] != c'\n':
                    refuse(line, "expected two names and a finite number, separated by tabs; "
                           "found {}", p, line_end(p))
                if row_end - p == previous_size and memcmp(p, previous, previous_size) == 0:
                    row_ids[n] = row_ids[n - 1]
                else:
                    row_ids[n] = number_escaped(rows, p, row_end, grow_rows, &scratch, line)
                    previous, previous_size = p, row_end - p
                column_ids[n] = number_escaped(columns, row_end + 1, column_end, grow_columns,
                                               &scratch, line)
                if row_ids[n] < 0 or column_ids[n] < 0:
                    refuse(line, "{} names a label that the model does not list", p, column_end)
                lines[n], p = <int32_t> line, skip_blanks(end) + 1
                n += 1
    finally:
        free(scratch.data)
    return tuple(array[:n] for array in arrays)


cdef inline const char* field_end(const char* p) noexcept nogil:
    while p[0] != c'\t' and p[0] != c'\n':
        p += 1
    return p


cdef const char* line_end(const char* p) noexcept nogil:
    while p[0] != c'\n':
        p += 1
    return p
