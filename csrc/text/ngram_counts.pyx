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


cdef struct Entry:
    int32_t id, count


@cython.final
cdef class NgramCounter:
    """Names are w:WORD, w:WORD WORD, and c:CHARACTERS of a word that has a space at each end."""

    cdef Names words, found
    cdef int longest_phrase, shortest, longest
    cdef Buffer name, padded, entries
    cdef Buffer of_words  # int32: for each word in turn, the ids of itself and of its pieces
    cdef Buffer places  # int64 by id: where in entries it was last put, or −1
    cdef int64_t row_start

    def __cinit__(self, Names words not None, Names found not None, int longest_phrase,
                  int shortest, int longest):
        self.words, self.found, self.longest_phrase = words, found, longest_phrase
        self.shortest, self.longest = max(shortest, 1), longest

    def __dealloc__(self):
        free(self.name.data)
        free(self.padded.data)
        free(self.entries.data)
        free(self.of_words.data)
        free(self.places.data)

    def count(self, const int32_t[::1] tokens not None, const int64_t[::1] firsts not None):
        """(starts, ids, counts) for documents of the tokens from firsts[i] to firsts[i + 1]."""
        ids, edges = np.asarray(tokens), np.asarray(firsts)
        if ids.min(initial=0) < 0 or ids.max(initial=-1) >= self.words.count or self.entries.size:
            raise ValueError("the tokens must be numbered by the words, and counted once")
        if edges[0] != 0 or edges[len(edges) - 1] != len(ids) or (np.diff(edges) < 0).any():
            raise ValueError("firsts must rise from 0 to the number of tokens")
        array = np.zeros(len(edges), np.int64)
        cdef int64_t[::1] starts = array, word_starts = np.zeros(self.words.count + 1, np.int64)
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
        return array, entries[:, 0].copy(), entries[:, 1].astype(float)

    cdef inline int append_word(self, Buffer* out, int64_t word) except -1 nogil:
        return append(out, name_text(self.words, word), name_size(self.words, word))

    cdef inline int start_name(self, const char* prefix, int64_t word) except -1 nogil:
        self.name.size = 0
        append(&self.name, prefix, 2)
        return self.append_word(&self.name, word) if word >= 0 else 0

    cdef inline int32_t number(self) except -1 nogil:
        cdef int64_t unplaced = -1
        cdef int32_t i = number_of(self.found, self.name.data, self.name.size, True)
        while <size_t> self.places.size <= i * sizeof(int64_t):
            append(&self.places, &unplaced, sizeof(int64_t))
        return i

    cdef inline int add(self, int32_t i) except -1 nogil:
        cdef int64_t* place = <int64_t*> self.places.data + i
        cdef Entry entry = Entry(i, 1)
        if place[0] >= self.row_start:
            (<Entry*> self.entries.data)[place[0]].count += 1
            return 0
        place[0] = self.entries.size // sizeof(Entry)
        return append(&self.entries, &entry, sizeof(Entry))

    cdef int list_pieces(self, int64_t word) except -1 nogil:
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
            text, rest = self.padded.data + start, self.padded.size - start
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
    """For each name: 0 for a word, 1 for a phrase, 2 for a character n-gram."""
    array = np.zeros(found.count, np.uint8)
    cdef unsigned char[::1] groups = array
    cdef int32_t i
    with nogil:
        for i in range(found.count):
            if name_size(found, i) and name_text(found, i)[0] == c'c':
                groups[i] = 2
            else:
                groups[i] = memchr(name_text(found, i), c' ', name_size(found, i)) != NULL
    return array


def weigh(const unsigned char[::1] groups not None, const int64_t[::1] starts not None,
          const int32_t[::1] ids not None, double[::1] values not None,
          const double[::1] idf not None, const double[::1] squares not None):
    """Turn counts into (1 + log count) × idf, scaled so that in each row the words, the phrases
    and the character n-grams have the three squared lengths that are given."""
    edges, numbers = np.asarray(starts), np.asarray(ids)
    if (edges[0] != 0 or edges[len(edges) - 1] != len(numbers) or (np.diff(edges) < 0).any()
            or values.shape[0] != ids.shape[0] or idf.shape[0] != groups.shape[0]
            or squares.shape[0] != 3 or numbers.min(initial=0) < 0
            or numbers.max(initial=-1) >= groups.shape[0] or np.max(groups, initial=0) > 2):
        raise ValueError("the counts do not fit the names")
    cdef double sums[3]
    cdef int64_t i, j
    with nogil:
        for i in range(starts.shape[0] - 1):
            sums[0] = sums[1] = sums[2] = 0
            for j in range(starts[i], starts[i + 1]):
                values[j] = idf[ids[j]] * (1 + log(values[j]) if values[j] > 1 else 1)
                sums[groups[ids[j]]] += values[j] * values[j]
            for j in range(3):
                sums[j] = sqrt(squares[j] / sums[j]) if sums[j] > 0 else 0
            for j in range(starts[i], starts[i + 1]):
                values[j] *= sums[groups[ids[j]]]
