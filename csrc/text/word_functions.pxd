# The functions of a feature template, on valid UTF-8. Models depend on their meaning: never
# change one. out must hold twice the input, and may not overlap it.
from libc.stdint cimport uint32_t

cdef extern from "Python.h" nogil:
    # These only read the Unicode tables, so they need no GIL.
    uint32_t Py_UNICODE_TOLOWER(uint32_t)
    bint Py_UNICODE_ISUPPER(uint32_t)
    bint Py_UNICODE_ISDIGIT(uint32_t)
    bint Py_UNICODE_ISALPHA(uint32_t)


cdef inline bint continues(char byte) noexcept nogil:
    """Tell whether a byte is part of a character that began before it."""
    return (byte & 0xC0) == 0x80


cdef inline uint32_t read_character(const char* text, Py_ssize_t size,
                                    Py_ssize_t* at) noexcept nogil:
    """Return the code point at text[at], and move `at` past it."""
    cdef uint32_t code = <unsigned char> text[at[0]]
    at[0] += 1
    if code >= 0x80:
        # The first of two, three or four bytes holds five, four or three of the bits.
        if code < 0xE0:
            code &= 0x1F
        elif code < 0xF0:
            code &= 0x0F
        else:
            code &= 0x07
        while at[0] < size and continues(text[at[0]]):
            code = code << 6 | (text[at[0]] & 0x3F)
            at[0] += 1
    return code


cdef inline int write_character(char* out, uint32_t code) noexcept nogil:
    """Write a code point as UTF-8, and return its size."""
    if code < 0x80:
        out[0] = <char> code
        return 1
    cdef int i, size = 2 + (code >= 0x800) + (code >= 0x10000)
    for i in range(size - 1, 0, -1):
        out[i] = <char> (0x80 | code & 0x3F)
        code >>= 6
    out[0] = <char> (0xF00 >> size | code)
    return size


cdef inline Py_ssize_t to_lower(const char* text, Py_ssize_t size, char* out) noexcept nogil:
    cdef Py_ssize_t at = 0, n = 0
    cdef uint32_t code
    while at < size:
        code = read_character(text, size, &at)
        if code < 0x80:
            code += 32 * (code - 65u < 26u)  # A to Z, without a branch
        else:
            code = Py_UNICODE_TOLOWER(code)
        n += write_character(out + n, code)
    return n


cdef inline Py_ssize_t to_shape(const char* text, Py_ssize_t size, char* out) noexcept nogil:
    """Capitals become A, digits 0 and other letters a; then each run shrinks to one character."""
    cdef Py_ssize_t at = 0, n = 0
    cdef uint32_t code, previous = 0xFFFFFFFFu
    while at < size:
        code = read_character(text, size, &at)
        if Py_UNICODE_ISUPPER(code):
            code = c'A'
        elif Py_UNICODE_ISDIGIT(code):
            code = c'0'
        elif Py_UNICODE_ISALPHA(code):
            code = c'a'
        if code != previous:
            n += write_character(out + n, code)
        previous = code
    return n


cdef inline Py_ssize_t prefix_size(const char* text, Py_ssize_t size, int count) noexcept nogil:
    """Return the bytes that the first `count` characters take."""
    cdef Py_ssize_t at = 0
    while at < size and count > 0:
        at += 1
        count -= at == size or not continues(text[at])
    return at


cdef inline Py_ssize_t suffix_start(const char* text, Py_ssize_t size, int count) noexcept nogil:
    """Return where the last `count` characters begin."""
    while size > 0 and count > 0:
        size -= 1
        count -= not continues(text[size])
    return size
