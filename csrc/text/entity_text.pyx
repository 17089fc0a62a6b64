"""Writes entities as JSON."""

from libc.math cimport rint
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free

from .memory cimport Buffer, append, append_byte, reserve
from .names cimport Names, name_size, name_text
from .numbers cimport NUMBER_ROOM, write_decimal

import numpy as np


cdef inline int append_number(Buffer* out, uint64_t digits, int decimals) except -1 nogil:
    reserve(out, NUMBER_ROOM)
    out.size = write_decimal(out.data + out.size, digits, decimals) - out.data
    return 0


cdef int append_string(Buffer* out, const char* text, Py_ssize_t size) except -1 nogil:
    cdef Py_ssize_t i
    cdef unsigned char byte
    cdef const char* digits = b"0123456789abcdef"
    append_byte(out, c'"')
    for i in range(size):
        byte = text[i]
        if byte < 32:
            append(out, b"\\u00", 4)
            append_byte(out, digits[byte >> 4])
            byte = digits[byte & 15]
        elif byte == c'"' or byte == c'\\':
            append_byte(out, c'\\')
        append_byte(out, byte)
    return append_byte(out, c'"')


cdef bint within(values, high) except -1:
    return 0 <= np.min(values, initial=0) <= np.max(values, initial=0) <= high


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
                                      byte_spans[e, 1] - byte_spans[e, 0])
                    if confidences is not None:
                        append(&out, b', "confidence": ', 16)
                        append_number(&out, <uint64_t> rint(confidences[e] * 1000), 3)
                    append_byte(&out, c'}')
                append(&out, b"]\n", 2)
        return out.data[:out.size]
    finally:
        free(out.data)
