"""Folds the characters that keyboards vary to their plain forms. Models depend on these rules.

Curly quotes and apostrophes become straight, and full-width letters, digits and signs become
ASCII. A skin tone goes, and so does the selector that an emoji has in its place when it has none.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from .word_functions cimport read_character

cdef enum:
    WIDE_SHIFT = 0xFF01 - 0x21


cdef inline char plain_form(uint32_t code) noexcept nogil:
    """Return the ASCII character that a code point stands for, or 0."""
    if 0x2018 <= code <= 0x201B or code == 0x02BC:
        return c"'"
    if 0x201C <= code <= 0x201F:
        return c'"'
    if 0xFF01 <= code <= 0xFF5E:
        return <char> (code - WIDE_SHIFT)
    return 0


cdef inline bint is_emoji_modifier(uint32_t code) noexcept nogil:
    return 0x1F3FB <= code <= 0x1F3FF or 0xFE0E <= code <= 0xFE0F


cdef Py_ssize_t fold(const char* text, Py_ssize_t size, char* out) noexcept nogil:
    """Write folded UTF-8, and return its size. It is never longer, and never becomes empty."""
    cdef Py_ssize_t start, at = 0, n = 0
    cdef uint32_t code
    while at < size:
        start = at
        code = read_character(text, size, &at)
        out[n] = <char> code if code < 0x80 else plain_form(code)
        if out[n]:
            n += 1
        elif start == 0 or not is_emoji_modifier(code):
            memcpy(out + n, text + start, at - start)
            n += at - start
    return n


def folded(str text not None):
    if text.isascii():
        return text
    cdef bytes given = text.encode(errors="surrogatepass")
    cdef bytearray out = bytearray(len(given))
    return out[:fold(given, len(given), out)].decode(errors="surrogatepass")
