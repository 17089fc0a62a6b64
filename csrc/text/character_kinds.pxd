from libc.stdint cimport int32_t

from .memory cimport Buffer

# WITHIN is any but the first code point of a cluster. UNSPACED scripts put no space between words.
cpdef enum Kind:
    SPACE = 1, LOWER, UPPER, CASELESS, DIGIT, UNSPACED, APOSTROPHE, TERMINAL, CLOSING, SYMBOL, WITHIN


cdef class Characters:
    cdef bytes text
    cdef int32_t count
    cdef unsigned char* kinds
    cdef int32_t* offsets  # the byte at which each code point starts, and then the text's size
    cdef Buffer unknown  # uint32: the code points that the table lacks
    cdef Buffer irregular  # int32: the places of those that it flags

    cdef int classify(self, const char* text, int32_t size,
                      const unsigned char* table) except -1 nogil
    cdef int32_t word_start(self, int32_t p) noexcept nogil
