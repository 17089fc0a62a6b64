# What the parsers share. Each takes a block of whole lines of valid UTF-8. The closing line
# feed is the sentinel that ends every scan.
from libc.stdint cimport int64_t
from libc.string cimport memchr


cdef int64_t count_lines(bytes block) except -1
cdef int refuse(int64_t line, str cause, const char* start, const char* end) except -1 with gil


cdef inline bint is_blank(char c) noexcept nogil:
    return c == c' ' or c == c'\t' or c == c'\f' or c == c'\v'


cdef inline bint ends_word(char c) noexcept nogil:
    return c == c' ' or <unsigned char> (c - 9) < 4  # a tab, a line feed, \v or \f


cdef inline const char* skip_blanks(const char* p) noexcept nogil:
    while is_blank(p[0]):
        p += 1
    return p


cdef inline const char* trim_end(const char* start, const char* end) noexcept nogil:
    while end > start and is_blank((end - 1)[0]):
        end -= 1
    return end


cdef inline const char* word_end(const char* p) noexcept nogil:
    while not ends_word(p[0]):
        p += 1
    return p


cdef inline const char* find_byte(const char* p, const char* end, char byte) noexcept nogil:
    """Return the first such byte before `end`, or else `end`."""
    cdef const char* found = <const char*> memchr(p, byte, end - p)
    return end if found == NULL else found


cdef inline bint starts_with(const char* p, const char* prefix) noexcept nogil:
    while prefix[0] and p[0] == prefix[0]:
        p += 1
        prefix += 1
    return prefix[0] == 0
