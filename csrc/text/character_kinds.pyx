"""The kind and the place of each code point of a text. data/characters.py fills the table."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from .memory cimport append, append_byte
from .word_functions cimport read_character

cpdef enum:
    IRREGULAR = 128  # a flag beside a kind in the table

cdef enum:
    N_CODES = 0x110000


@cython.final
cdef class Characters:
    """The table has a kind for each code point, or 0 if that is not yet known."""

    def __cinit__(self, bytes text not None, const unsigned char[::1] table not None):
        cdef Py_ssize_t size = len(text)
        if table.shape[0] != N_CODES or size >= 1 << 30:
            raise ValueError("the table must be whole, and the text under 1 GiB")
        cdef const char* data = text
        if size and (<unsigned char> data[size - 1] >= 0x80 or table[data[size - 1]] != SPACE):
            raise ValueError("the text must end in a space")

        self.text = text
        self.kinds = <unsigned char*> malloc(size + 1)
        self.offsets = <int32_t*> malloc((size + 1) * sizeof(int32_t))
        if self.kinds == NULL or self.offsets == NULL:
            raise MemoryError()
        with nogil:
            self.classify(data, size, &table[0])

    def __dealloc__(self):
        free(self.kinds)
        free(self.offsets)
        free(self.unknown.data)
        free(self.irregular.data)

    cdef int classify(self, const char* text, int32_t size,
                      const unsigned char* table) except -1 nogil:
        cdef unsigned char* kinds = self.kinds
        cdef int32_t* offsets = self.offsets
        cdef Py_ssize_t at = 0
        cdef int32_t i, n = 0
        cdef uint64_t eight = 0
        cdef uint32_t code
        while at < size:
            if at + 8 <= size:
                memcpy(&eight, text + at, 8)
                if not eight & 0x8080808080808080ULL:  # all ASCII
                    for i in range(8):
                        kinds[n + i] = table[text[at + i]]
                    for i in range(8):
                        offsets[n + i] = at + i
                    at += 8
                    n += 8
                    continue

            offsets[n] = at
            code = min(read_character(text, size, &at), <uint32_t> N_CODES - 1)
            kinds[n] = table[code] & ~IRREGULAR
            if not kinds[n]:
                append(&self.unknown, &code, sizeof(uint32_t))
                kinds[n] = SPACE
            elif table[code] & IRREGULAR and kinds[n] != SPACE:
                append(&self.irregular, &n, sizeof(int32_t))
            n += 1

        kinds[n] = SPACE
        offsets[n] = size
        self.count = n
        return 0

    def unknown_codes(self):
        cdef const uint32_t* codes = <uint32_t*> self.unknown.data
        return {codes[i] for i in range(self.unknown.size // sizeof(uint32_t))}

    def kind_bytes(self):
        return (<char*> self.kinds)[:self.count]

    cdef int32_t word_start(self, int32_t p) noexcept nogil:
        while p > 0 and self.kinds[p - 1] != SPACE:
            p -= 1
        return p

    def irregular_words(self):
        """Return the runs between spaces that hold an irregular character, one on each line."""
        cdef const int32_t* places = <int32_t*> self.irregular.data
        cdef const char* text = self.text
        cdef Buffer out = Buffer(NULL, 0, 0)
        cdef int32_t start, end = 0
        cdef size_t i
        try:
            for i in range(self.irregular.size // sizeof(int32_t)):
                if places[i] < end:
                    continue
                start = end = self.word_start(places[i])
                while self.kinds[end] != SPACE:
                    end += 1
                append(&out, text + self.offsets[start], self.offsets[end] - self.offsets[start])
                append_byte(&out, c'\n')
            return out.data[:out.size] if out.size else b""
        finally:
            free(out.data)

    def mark_clusters(self, const int32_t[::1] lengths not None):
        """Take the length of each cluster of the irregular words, and of each line feed there."""
        cdef const int32_t* places = <int32_t*> self.irregular.data
        cdef Py_ssize_t cluster = 0
        cdef int32_t p = 0, left
        cdef size_t i
        for i in range(self.irregular.size // sizeof(int32_t)):
            if places[i] < p:
                continue
            p = self.word_start(places[i])
            while self.kinds[p] != SPACE:
                if cluster >= lengths.shape[0]:
                    raise ValueError("the clusters must cover the words")
                left = lengths[cluster] - 1
                cluster += 1
                p += 1
                while left > 0 and self.kinds[p] != SPACE:
                    self.kinds[p] = WITHIN
                    left -= 1
                    p += 1
            cluster += 1
