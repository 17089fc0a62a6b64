"""Reads and writes the `row TAB column TAB weight` lines of a model file."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memset

from .digest cimport DIGEST_SIZE, digest_of, is_digest, store_digest
from .memory cimport Buffer, append, append_byte, reserve
from .names cimport NameList, Names, name_bytes, name_size, name_text, number_of
from .numbers cimport NUMBER_ROOM, read_double, write_double
from .text cimport count_lines, find_byte, refuse, skip_blanks

import numpy as np

cdef enum:
    SPELT_DIGEST = 13  # bytes: a backslash, # and eleven digits
    NO_DIGIT = 0xFF

cdef const char* HEX = b"0123456789abcdef"
cdef const char* BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
cdef unsigned char BASE64_VALUES[256]

memset(BASE64_VALUES, NO_DIGIT, 256)
for value, digit in enumerate(BASE64[:64]):
    BASE64_VALUES[digit] = value


cdef inline void spell_digest(char* out, uint64_t digest) noexcept nogil:
    cdef int i
    out[0] = c'\\'
    out[1] = c'#'
    for i in range(2, SPELT_DIGEST):
        out[i] = BASE64[digest >> 58]
        digest <<= 6


cdef inline bint read_digest(const char* p, uint64_t* out) noexcept nogil:
    """Tell whether the text spells a digest, and read it. Its last digit holds four bits."""
    cdef uint64_t digest = 0
    cdef unsigned char value, seen = 0
    cdef int i
    for i in range(2, SPELT_DIGEST - 1):
        value = BASE64_VALUES[<unsigned char> p[i]]
        digest = digest << 6 | value
        seen |= value
    value = BASE64_VALUES[<unsigned char> p[SPELT_DIGEST - 1]]
    out[0] = digest << 4 | value >> 2
    return p[1] == c'#' and seen != NO_DIGIT and value & 3 == 0


cdef int append_escaped(Buffer* out, const char* name, Py_ssize_t size) except -1 nogil:
    """Write control characters, and a first [, which would open a section, as \\xHH."""
    reserve(out, 4 * size)
    cdef char* p = out.data + out.size
    cdef Py_ssize_t i, n_plain = size - DIGEST_SIZE if is_digest(name, size) else size
    cdef unsigned char byte
    for i in range(n_plain):
        byte = name[i]
        if byte < 32 or byte == 127 or (i == 0 and byte == c'['):
            p[0] = c'\\'
            p[1] = c'x'
            p[2] = HEX[byte >> 4]
            p[3] = HEX[byte & 15]
            p += 4
        else:
            p[0] = p[1] = byte
            p += 2 if byte == c'\\' else 1
    if n_plain < size:
        spell_digest(p, digest_of(name, size))
        p += SPELT_DIGEST
    out.size = p - out.data
    return 0


cdef inline int hex_digit(char c) noexcept nogil:
    """Return the digit's value, or 256 for any other character."""
    if c'0' <= c <= c'9':
        return c - 48
    if c'a' <= (c | 32) <= c'f':
        return (c | 32) - 87
    return 256


cdef int read_name(const char* start, const char* end, Buffer* out, int64_t line) except -1 nogil:
    """Put the name that is spelt from start to end in out."""
    reserve(out, end - start)
    cdef const char* p = start
    cdef char* name = out.data
    cdef uint64_t digest = 0
    while p < end:
        if p[0] != c'\\':
            name[0] = p[0]
            p += 1
        elif end - p == SPELT_DIGEST and read_digest(p, &digest):
            store_digest(name, digest)
            name += DIGEST_SIZE
            break
        elif end - p > 1 and p[1] == c'\\':
            name[0] = c'\\'
            p += 2
        elif end - p > 3 and p[1] == c'x' and 16 * hex_digit(p[2]) + hex_digit(p[3]) < 128:
            name[0] = <char> (16 * hex_digit(p[2]) + hex_digit(p[3]))
            p += 4
        else:
            refuse(line, "{} has an escape other than \\\\, \\x00 to \\x7f and a closing digest",
                   start, end)
        name += 1
    out.size = name - out.data
    return 0


def escape(name):
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef bytes text = name_bytes(name)
    try:
        append_escaped(&out, text, len(text))
        return out.data[:out.size].decode()
    finally:
        free(out.data)


def unescape(str name not None):
    cdef bytes text = name.encode()
    cdef Buffer out = Buffer(NULL, 0, 0)
    try:
        read_name(text, <const char*> text + len(text), &out, 0)
        if is_digest(out.data, out.size):
            refuse(0, "{} ends in a digest, which only a feature may", text,
                   <const char*> text + len(text))
        return out.data[:out.size].decode()
    finally:
        free(out.data)


def write(Names rows not None, Names columns not None, const int64_t[::1] starts not None,
          const int32_t[::1] indices not None, const double[::1] values not None, int64_t first,
          int64_t end):
    """Return the lines of rows first to end of a compressed-row matrix."""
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


def read(bytes text, Names columns not None, bint grow_columns):
    """Return (row names, rows, columns, values, lines), with an item of each array for a weight.

    Rows are not looked up here: each run of lines with one name adds it to the row names.
    """
    cdef int64_t line, n_lines = count_lines(text), n = 0
    arrays = (np.empty(n_lines, np.int32), np.empty(n_lines, np.int32), np.empty(n_lines),
              np.empty(n_lines, np.int32))
    cdef int32_t[::1] row_ids = arrays[0], column_ids = arrays[1], lines = arrays[3]
    cdef double[::1] values = arrays[2]
    cdef NameList rows = NameList()
    cdef const char* p = text
    cdef const char* text_end = p + len(text)
    cdef const char* previous = NULL  # the last row's name and its tab
    cdef Py_ssize_t previous_size = 0
    cdef bint is_same_row
    cdef const char* row_end
    cdef const char* column_end
    cdef const char* end
    cdef Buffer name = Buffer(NULL, 0, 0)
    try:
        with nogil:
            for line in range(n_lines):
                if skip_blanks(p)[0] == c'\n':
                    p = skip_blanks(p) + 1
                    continue

                is_same_row = (0 < previous_size <= text_end - p
                               and memcmp(p, previous, previous_size) == 0)
                row_end = p + previous_size - 1 if is_same_row else field_end(p)
                column_end = field_end(row_end + 1) if row_end[0] == c'\t' else row_end
                end = read_double(column_end + 1, &values[n]) if column_end[0] == c'\t' else NULL
                if end == NULL or skip_blanks(end)[0] != c'\n':
                    refuse(line, "expected two names and a finite number, separated by tabs; "
                           "found {}", p, find_byte(p, text_end, c'\n'))

                if not is_same_row:
                    read_name(p, row_end, &name, line)
                    rows.push(name.data, name.size)
                    previous = p
                    previous_size = row_end + 1 - p
                row_ids[n] = rows.count - 1
                column_ids[n] = number_column(columns, row_end + 1, column_end, grow_columns,
                                              &name, line)
                if column_ids[n] < 0:
                    refuse(line, "{} names a label that the model does not list", p, column_end)
                lines[n] = <int32_t> line
                n += 1
                p = skip_blanks(end) + 1
    finally:
        free(name.data)
    return (rows, *[array[:n] for array in arrays])


cdef inline int32_t number_column(Names columns, const char* start, const char* end, bint grow,
                                  Buffer* name, int64_t line) except -2 nogil:
    cdef const char* p = start
    while p < end and p[0] != c'\\':
        p += 1
    if p == end:
        return number_of(columns, start, end - start, grow)
    read_name(start, end, name, line)
    return number_of(columns, name.data, name.size, grow)


cdef inline const char* field_end(const char* p) noexcept nogil:
    while p[0] != c'\t' and p[0] != c'\n':
        p += 1
    return p


def next_heading(bytes text not None, Py_ssize_t start):
    """Return the offset of the next line after start that opens with [, or the text's size."""
    if not 0 <= start < len(text):
        raise ValueError("the start lies outside the text")
    cdef const char* base = text
    cdef const char* end = base + len(text)
    cdef const char* p = find_byte(base + start + 1, end, c'[')
    while p < end and (p - 1)[0] != c'\n':
        p = find_byte(p + 1, end, c'[')
    return p - base
