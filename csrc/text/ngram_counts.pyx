"""Counts the word and character n-grams of documents, and weighs them by tf-idf."""

cimport cython
from libc.math cimport log, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memchr

from .memory cimport Buffer, append, append_byte
from .names cimport Names, name_size, name_text, number_of
from .word_functions cimport prefix_size

import numpy as np

cdef enum:
    LONGEST_WORD = 100  # bytes; a longer word gives no character n-grams

cdef enum:  # the groups of n-grams
    WORDS
    PHRASES
    CHARACTERS
    N_GROUPS


cdef struct Entry:
    int32_t id, count


cdef bint rises_to(offsets, Py_ssize_t total) except -1:
    return offsets[0] == 0 and offsets[len(offsets) - 1] == total and (np.diff(offsets) >= 0).all()


@cython.final
cdef class NgramCounter:
    """Names are w:WORD, w:WORD WORD, and c:CHARACTERS of a word that has a space at each end."""

    cdef Names words, found
    cdef int longest_phrase  # in words
    cdef int shortest, longest  # in characters
    cdef Buffer name, padded, entries
    cdef Buffer of_words  # int32: for each word in turn, the ids of itself and of its pieces
    cdef Buffer places  # int64 by id: where in entries it was last put, or −1
    cdef int64_t row_start

    def __cinit__(self, Names words not None, Names found not None, int longest_phrase,
                  int shortest, int longest):
        self.words = words
        self.found = found
        self.longest_phrase = longest_phrase
        self.shortest = max(shortest, 1)
        self.longest = longest

    def __dealloc__(self):
        free(self.name.data)
        free(self.padded.data)
        free(self.entries.data)
        free(self.of_words.data)
        free(self.places.data)

    def count(self, const int32_t[::1] tokens not None, const int64_t[::1] firsts not None):
        """Return (starts, ids, counts). Document i has the tokens from firsts[i] to the next."""
        ids = np.asarray(tokens)
        if ids.min(initial=0) < 0 or ids.max(initial=-1) >= self.words.count or self.entries.size:
            raise ValueError("the tokens must be numbered by the words, and counted once")
        if not rises_to(np.asarray(firsts), len(ids)):
            raise ValueError("firsts must rise from 0 to the number of tokens")

        cdef int64_t[::1] starts = np.zeros(firsts.shape[0], np.int64)
        cdef int64_t[::1] word_starts = np.zeros(self.words.count + 1, np.int64)  # in of_words
        cdef int64_t i, t, j
        with nogil:
            for i in range(self.words.count):
                self.list_pieces(i)
                word_starts[i + 1] = self.of_words.size // sizeof(int32_t)

            for i in range(firsts.shape[0] - 1):
                self.row_start = starts[i]
                for t in range(firsts[i], firsts[i + 1]):
                    for j in range(word_starts[tokens[t]], word_starts[tokens[t] + 1]):
                        self.add((<int32_t*> self.of_words.data)[j])

                    self.start_name(b"w:", tokens[t])
                    for j in range(t + 1, min(t + self.longest_phrase, firsts[i + 1])):
                        append_byte(&self.name, c' ')
                        self.append_word(&self.name, tokens[j])
                        self.add(self.number())
                starts[i + 1] = self.entries.size // sizeof(Entry)

        found = self.entries.data[:self.entries.size] if self.entries.size else b""
        entries = np.frombuffer(found, np.int32).reshape(-1, 2)
        return starts.base, entries[:, 0].copy(), entries[:, 1].astype(float)

    cdef inline int append_word(self, Buffer* out, int64_t word) except -1 nogil:
        return append(out, name_text(self.words, word), name_size(self.words, word))

    cdef inline int start_name(self, const char* prefix, int64_t word) except -1 nogil:
        """Begin a name with the prefix and the word, or with the prefix alone for word −1."""
        self.name.size = 0
        append(&self.name, prefix, 2)
        return self.append_word(&self.name, word) if word >= 0 else 0

    cdef inline int32_t number(self) except -1 nogil:
        """Return the id of the present name, and make sure that it has a place."""
        cdef int64_t unplaced = -1
        cdef int32_t i = number_of(self.found, self.name.data, self.name.size, True)
        while <size_t> self.places.size <= i * sizeof(int64_t):
            append(&self.places, &unplaced, sizeof(int64_t))
        return i

    cdef inline int add(self, int32_t i) except -1 nogil:
        """Count an id once more in the present row."""
        cdef int64_t* place = <int64_t*> self.places.data + i
        cdef Entry entry = Entry(i, 1)
        if place[0] >= self.row_start:
            (<Entry*> self.entries.data)[place[0]].count += 1
            return 0
        place[0] = self.entries.size // sizeof(Entry)
        return append(&self.entries, &entry, sizeof(Entry))

    cdef int list_pieces(self, int64_t word) except -1 nogil:
        """Append to of_words the id of a word, and those of its character n-grams."""
        cdef Py_ssize_t start = 0, size, rest
        cdef const char* text
        cdef int32_t i
        cdef int n
        self.start_name(b"w:", word)
        i = self.number()
        append(&self.of_words, &i, sizeof(int32_t))
        if name_size(self.words, word) > LONGEST_WORD:
            return 0

        self.padded.size = 0
        append_byte(&self.padded, c' ')
        self.append_word(&self.padded, word)
        append_byte(&self.padded, c' ')
        while start < self.padded.size:
            text = self.padded.data + start
            rest = self.padded.size - start
            size = prefix_size(text, rest, self.shortest - 1)
            for n in range(self.shortest, self.longest + 1):
                if size == rest:
                    break
                size += prefix_size(text + size, rest - size, 1)
                self.start_name(b"c:", -1)
                append(&self.name, text, size)
                i = self.number()
                append(&self.of_words, &i, sizeof(int32_t))
            start += prefix_size(text, rest, 1)
        return 0


def groups_of(Names found not None):
    """Return each name's group: 0 for a word, 1 for a phrase, 2 for a character n-gram."""
    cdef unsigned char[::1] groups = np.zeros(found.count, np.uint8)
    cdef int32_t i
    with nogil:
        for i in range(found.count):
            if name_size(found, i) and name_text(found, i)[0] == c'c':
                groups[i] = CHARACTERS
            elif memchr(name_text(found, i), c' ', name_size(found, i)) != NULL:
                groups[i] = PHRASES
            else:
                groups[i] = WORDS
    return groups.base


def weigh(const unsigned char[::1] groups not None, const int64_t[::1] starts not None,
          const int32_t[::1] ids not None, double[::1] values not None,
          const double[::1] idf not None, const double[::1] squares not None):
    """Turn counts into (1 + log count) × idf, in place.

    Each row is scaled so that its three groups have the squared lengths in `squares`.
    """
    numbers = np.asarray(ids)
    rows_fit = rises_to(np.asarray(starts), len(numbers)) and values.shape[0] == ids.shape[0]
    ids_fit = numbers.min(initial=0) >= 0 and numbers.max(initial=-1) < groups.shape[0]
    groups_fit = squares.shape[0] == N_GROUPS and np.max(groups, initial=0) < N_GROUPS
    if not (rows_fit and ids_fit and groups_fit and idf.shape[0] == groups.shape[0]):
        raise ValueError("the counts do not fit the names")

    cdef double sums[N_GROUPS]
    cdef double scales[N_GROUPS]
    cdef int64_t i, j
    with nogil:
        for i in range(starts.shape[0] - 1):
            sums[WORDS] = sums[PHRASES] = sums[CHARACTERS] = 0
            for j in range(starts[i], starts[i + 1]):
                values[j] = idf[ids[j]] * (1 + log(values[j]) if values[j] > 1 else 1)
                sums[groups[ids[j]]] += values[j] * values[j]

            for j in range(N_GROUPS):
                scales[j] = sqrt(squares[j] / sums[j]) if sums[j] > 0 else 0
            for j in range(starts[i], starts[i + 1]):
                values[j] *= scales[groups[ids[j]]]
