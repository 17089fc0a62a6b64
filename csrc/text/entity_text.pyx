"""Writes entities as JSON."""

from libc.math cimport rint
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free

from .memory cimport Buffer, append, append_byte, reserve
from .names cimport Names, name_size, name_text
from .numbers cimport NUMBER_ROOM, write_decimal
from .word_functions cimport read_character, write_character

import numpy as np


cdef inline int append_number(Buffer* out, uint64_t digits, int decimals) except -1 nogil:
    reserve(out, NUMBER_ROOM)
    out.size = write_decimal(out.data + out.size, digits, decimals) - out.data
    return 0


cdef int append_string(Buffer* out, const char* text, Py_ssize_t size) except -1 nogil:
    """JSON allows DEL, C1 controls, line separators and the marks that reorder a line as they
    are, but terminals and Python's splitlines() act on them, so they are escaped too."""
    cdef Py_ssize_t at = 0
    cdef uint32_t code
    cdef const char* digits = b"0123456789abcdef"
    cdef int i
    reserve(out, 6 * size + 2)
    cdef char* p = out.data + out.size
    p[0], p = c'"', p + 1
    while at < size:
        code = read_character(text, size, &at)
        if code == c'"' or code == c'\\':
            p[0], p[1], p = c'\\', <char> code, p + 2
        elif code < 0x20 or 0x7F <= code < 0xA0 or 0x2028 <= code <= 0x202E or (
                0x2066 <= code <= 0x2069 or 0xD800 <= code <= 0xDFFF):
            p[0], p[1] = c'\\', c'u'
            for i in range(4):
                p[2 + i] = digits[(code >> (12 - 4 * i)) & 15]
            p += 6
        else:
            p += write_character(p, code)
    p[0] = c'"'
    out.size = p + 1 - out.data
    return 0


cdef bint within(values, high) except -1:
    """Python is quicker than NumPy over one sentence's numbers."""
    flat = np.asarray(values).ravel()
    if len(flat) > 64:
        return 0 <= flat.min() <= flat.max() <= high
    return 0 <= high and all([0 <= value <= high for value in flat.tolist()])


def text_heads(bytes text not None, const int32_t[::1] starts not None):
    """A line for each text, which opens its object. A byte follows each text."""
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef const char* base = text
    cdef Py_ssize_t i
    if not within(starts, len(text)):
        raise ValueError("a start lies outside the text")
    try:
        with nogil:
            reserve(&out, 0)
            for i in range(starts.shape[0] - 1):
                append(&out, b'{"text": ', 9)
                append_string(&out, base + starts[i], max(0, starts[i + 1] - 1 - starts[i]))
                append(&out, b", \n", 3)
        return out.data[:out.size]
    finally:
        free(out.data)


def entity_lists(const int64_t[::1] firsts not None, const int32_t[:, ::1] spans not None,
                 Names names not None, const int32_t[::1] labels not None, bytes text,
                 const int32_t[:, ::1] byte_spans, const double[::1] confidences):
    """A line for each i, with the list of the entities from firsts[i] to firsts[i + 1].

    text and confidences may be None, which leaves their fields out.
    """
    cdef Py_ssize_t i, e, n = labels.shape[0]
    cdef bint quotes = text is not None
    cdef const char* base = text if quotes else b""
    cdef Buffer out = Buffer(NULL, 0, 0)
    fits = within(firsts, n) and within(labels, len(names) - 1 if n else 0)
    fits = fits and np.shape(spans) == (n, 2) and within(spans, 1 << 31)
    if quotes:
        fits = fits and np.shape(byte_spans) == (n, 2) and within(byte_spans, len(text))
    if confidences is not None:
        fits = fits and confidences.shape[0] == n and within(confidences, 1)
    if not fits:
        raise ValueError("the entities do not fit the text")
    try:
        with nogil:
            reserve(&out, 0)
            for i in range(firsts.shape[0] - 1):
                append_byte(&out, c'[')
                for e in range(firsts[i], firsts[i + 1]):
                    if e > firsts[i]:
                        append(&out, b", ", 2)
                    append(&out, b'{"start": ', 10)
                    append_number(&out, spans[e, 0], 0)
                    append(&out, b', "end": ', 9)
                    append_number(&out, spans[e, 1], 0)
                    append(&out, b', "label": ', 11)
                    append_string(&out, name_text(names, labels[e]), name_size(names, labels[e]))
                    if quotes:
                        append(&out, b', "text": ', 10)
                        append_string(&out, base + byte_spans[e, 0],
                                      max(0, byte_spans[e, 1] - byte_spans[e, 0]))
                    if confidences is not None:
                        append(&out, b', "confidence": ', 16)
                        append_number(&out, <uint64_t> rint(confidences[e] * 1000), 3)
                    append_byte(&out, c'}')
                append(&out, b"]\n", 2)
        return out.data[:out.size]
    finally:
        free(out.data)
