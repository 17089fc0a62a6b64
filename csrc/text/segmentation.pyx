"""Cuts text into tokens and sentences. data/tokeniser.py classes the characters and has the rules.

Positions count code points. A token starts and ends only where a grapheme cluster does.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, strchr

from .memory cimport Buffer, append
from .names cimport Names, hash_name, number_of
from .text cimport starts_with
from .word_functions cimport continues

import numpy as np

# WITHIN is any but the first code point of a cluster. UNSPACED scripts put no space between words.
cpdef enum Kind:
    SPACE = 1, LOWER, UPPER, CASELESS, DIGIT, UNSPACED, APOSTROPHE, TERMINAL, CLOSING, SYMBOL, WITHIN

cpdef enum:
    LONGEST_WORD = 32  # of those that the conventions list
    LONGEST_CLITIC = 4
    LONGEST_PREFIX = 8
    LONGEST_TOKEN = 1000
    LONGEST_SENTENCE = 1000


cdef struct Token:
    int32_t start, end, first_byte, end_byte, opens


cdef inline bint is_alphanumeric(unsigned char kind) noexcept nogil:
    return LOWER <= kind <= DIGIT


@cython.final
cdef class Segmenter:
    cdef Names joins, prefixes, clitics, words
    cdef bint characters, urls, cuts_before, cuts_after
    cdef int whole_tokens
    cdef const char* text
    cdef const unsigned char* kinds
    cdef const int32_t* at  # the byte at which each code point starts
    cdef Buffer tokens

    def __cinit__(self, Names joins not None, Names prefixes not None, Names clitics not None,
                  Names words not None, bint characters, bint urls, bint cuts_before,
                  bint cuts_after, int whole_tokens):
        self.joins, self.prefixes, self.clitics, self.words = joins, prefixes, clitics, words
        self.characters, self.urls, self.whole_tokens = characters, urls, whole_tokens
        self.cuts_before, self.cuts_after = cuts_before, cuts_after

    def __dealloc__(self):
        free(self.tokens.data)

    def run(self, bytes text not None, const unsigned char[::1] kinds not None,
            const int64_t[::1] starts not None, bint may_be_tokenised):
        """Passage i runs from starts[i] to the space before starts[i + 1]. One thread at a time.

        Gives each passage's first byte and first token, and for each token its
        (start, end, first byte, end byte, whether it opens a sentence).
        """
        cdef Py_ssize_t i, n = 0, size = len(text), count = starts.shape[0] - 1
        edges = np.asarray(starts)
        if size >= 1 << 31 or count < 0 or starts[0] != 0 or starts[count] != kinds.shape[0] or (
                (np.diff(edges) <= 0).any() or (np.asarray(kinds)[edges[1:] - 1] != SPACE).any()):
            raise ValueError("the passages must cover the text, and each must end in a space")
        places, firsts = np.empty(size + 1, np.int32), np.zeros(count + 1, np.int64)
        cdef int32_t[::1] at = places
        cdef int64_t[::1] first_tokens = firsts
        self.text, self.kinds, self.at, self.tokens.size = text, &kinds[0], &at[0], 0
        with nogil:
            for i in range(size):
                at[n] = <int32_t> i
                n += not continues(self.text[i])
            at[n] = <int32_t> size
            if n != kinds.shape[0]:
                raise ValueError("each code point needs a kind")
            for i in range(count):
                self.cut_passage(<int32_t> starts[i], <int32_t> starts[i + 1] - 1)
                if may_be_tokenised and self.was_tokenised(first_tokens[i]):
                    self.join_touching(first_tokens[i])
                first_tokens[i + 1] = self.tokens.size // sizeof(Token)
                self.find_sentences(first_tokens[i], first_tokens[i + 1])
        found = self.tokens.data[:self.tokens.size] if self.tokens.size else b""
        return places[edges], firsts, np.frombuffer(found, np.int32).reshape(-1, 5)

    cdef inline int add(self, int32_t start, int32_t end) except -1 nogil:
        cdef Token token = Token(start, end, self.at[start], self.at[end], False)
        return append(&self.tokens, &token, sizeof(Token))

    cdef inline char byte(self, int32_t p) noexcept nogil:
        return self.text[self.at[p]]

    cdef inline int32_t after(self, int32_t p) noexcept nogil:
        p += 1
        while self.kinds[p] == WITHIN:
            p += 1
        return p

    cdef inline unsigned char kind_before(self, int32_t p) noexcept nogil:
        while p > 0 and self.kinds[p - 1] == WITHIN:
            p -= 1
        return self.kinds[p - 1] if p > 0 else <unsigned char> SPACE

    cdef int cut_passage(self, int32_t p, int32_t end) except -1 nogil:
        cdef int32_t stop, listed
        while p < end:
            if self.kinds[p] == SPACE:
                p += 1
                continue
            stop = self.after(p) if self.characters else self.address_end(p)
            if stop == p:
                stop = self.word_end(p, end)
                listed = self.listed_end(p, stop)
                if listed == end and self.byte(end - 1) == c'.' and self.kinds[stop - 1] == DIGIT:
                    listed = 0  # at the end of a text, 16. is no ordinal
                if listed:
                    stop = listed
                else:
                    p = self.cut_at_apostrophes(p, stop)
            self.add(p, stop)
            p = stop
        return 0

    cdef bint was_tokenised(self, int64_t first) noexcept nogil:
        """Whether a comma, stop, @ or # stands alone, and no punctuation was cut from a word."""
        cdef const Token* token = <Token*> self.tokens.data + first
        cdef const Token* end = <Token*> (self.tokens.data + self.tokens.size)
        cdef bint alone = False, left, right
        while token < end and not self.characters:
            if self.kinds[token.start] == UNSPACED:
                return False
            if self.kinds[token.start] > APOSTROPHE and token.end_byte == token.first_byte + 1:
                left = token.start > 0 and self.kinds[token.start - 1] != SPACE
                right = self.kinds[token.end] != SPACE
                if not (left or right):
                    alone |= strchr(b".,@#", self.byte(token.start)) != NULL
                elif strchr(b'.,;:!?()[]"', self.byte(token.start)) and (
                        is_alphanumeric(self.kind_before(token.start))
                        or is_alphanumeric(self.kinds[token.end])):
                    return False
            token += 1
        return alone

    cdef void join_touching(self, int64_t first) noexcept nogil:
        cdef Token* tokens = <Token*> self.tokens.data
        cdef int64_t t, last = first
        for t in range(first + 1, self.tokens.size // <Py_ssize_t> sizeof(Token)):
            if tokens[t].start == tokens[last].end and (
                    tokens[t].end - tokens[last].start <= LONGEST_TOKEN):
                tokens[last].end, tokens[last].end_byte = tokens[t].end, tokens[t].end_byte
            else:
                last += 1
                tokens[last] = tokens[t]
        self.tokens.size = (last + 1) * sizeof(Token)

    cdef int32_t address_end(self, int32_t p) noexcept nogil:
        """Of a URL that starts here, less the punctuation after it; or p."""
        cdef const char* text = self.text + self.at[p]
        cdef int32_t stop = p, depth = 0
        if not self.urls or not (starts_with(text, b"http://") or starts_with(text, b"https://")
                                 or starts_with(text, b"ftp://") or starts_with(text, b"www.")):
            return p
        while self.kinds[stop] != SPACE and stop - p < LONGEST_TOKEN and (
                <signed char> self.byte(stop) > 0 or is_alphanumeric(self.kinds[stop])):
            depth += (self.byte(stop) == c'(') - (self.byte(stop) == c')')
            if depth < 0 or strchr(b'<>"', self.byte(stop)):
                break
            stop = self.after(stop)
        while strchr(b".,;:!?]}'", self.byte(stop - 1)):
            stop -= 1
        return stop

    cdef bint is_joined(self, unsigned char left, int32_t p, int32_t end,
                        unsigned char right) noexcept nogil:
        """Whether joins has the sign from p to end, between a or 0 for its neighbours, if any."""
        cdef char key[12]
        cdef int n = 0, size = self.at[end] - self.at[p]
        if size > 8:
            return False
        if is_alphanumeric(left):
            key[0], n = c'0' if left == DIGIT else c'a', 1
        memcpy(key + n, self.text + self.at[p], size)
        n += size
        if is_alphanumeric(right):
            key[n] = c'0' if right == DIGIT else c'a'
            n += 1
        return self.joins_has(key, n)

    cdef inline bint joins_has(self, const char* key, int size) noexcept nogil:
        return self.joins.find(key, size, hash_name(key, size)) >= 0

    cdef int32_t word_end(self, int32_t start, int32_t end) noexcept nogil:
        """Of the token that starts here, by the joins alone. Inner apostrophes are kept."""
        cdef int32_t p = start, q = self.after(p), last_run = start
        cdef unsigned char left = self.kinds[p]
        if left == UNSPACED:
            return q
        if not is_alphanumeric(left):
            if not is_alphanumeric(self.kinds[q]):
                while (self.kinds[q] == left and q - start < LONGEST_TOKEN
                       and self.is_joined(SPACE, p, self.after(q), SPACE)):
                    p, q = q, self.after(q)
                return q
            # The hyphen of a-b is no prefix of b, but the degree of 37°C is one of C.
            if (is_alphanumeric(self.kind_before(p)) and self.at[q] == self.at[p] + 1) or (
                    not self.is_joined(SPACE, p, q, self.kinds[q])):
                return q
            p = q
        while True:
            last_run = p
            while is_alphanumeric(self.kinds[p]):
                if p - start >= LONGEST_TOKEN:
                    return p
                left, p = self.kinds[p], self.after(p)
            if self.kinds[p] == SPACE:
                return p
            q = self.after(p)
            if not is_alphanumeric(self.kinds[q]):
                break
            if not (self.kinds[p] == APOSTROPHE or self.is_joined(left, p, q, self.kinds[q])
                    or self.is_prefix(start, q)):
                return p
            p = q
        if self.byte(p) == c'.' and left != DIGIT:
            return q if self.is_abbreviation(start, last_run, p, end) else p
        return q if self.is_joined(left, p, q, SPACE) else p

    cdef bint is_prefix(self, int32_t start, int32_t end) noexcept nogil:
        """Such as anti-, which is listed in lower-case ASCII."""
        cdef char key[LONGEST_PREFIX]
        cdef int32_t p
        if not 1 < end - start <= LONGEST_PREFIX or self.byte(end - 1) != c'-':
            return False
        for p in range(start, end):
            key[p - start] = self.byte(p) | 32
        return self.prefixes.find(key, end - start, hash_name(key, end - start)) >= 0

    cdef bint is_abbreviation(self, int32_t start, int32_t last_run, int32_t dot,
                              int32_t end) noexcept nogil:
        cdef int32_t following = self.after(dot)
        if self.byte(following) == c'.':
            return False
        if last_run > start and self.byte(last_run - 1) == c'.' and dot - last_run <= 2:
            return self.joins_has(b"a.a.", 4)
        while following < end and self.kinds[following] == SPACE:
            following += 1
        if following == end:
            return False
        if self.after(start) == dot and self.kinds[start] == UPPER:
            return self.joins_has(b"A.", 2)
        return (self.kinds[following] == LOWER or self.byte(following) == c',') and (
            self.joins_has(b"a._a", 4))

    cdef int32_t listed_end(self, int32_t start, int32_t stop) noexcept nogil:
        """Of the longest listed word that starts here and reaches past stop; or 0."""
        cdef int32_t found = 0, size
        cdef const char* text = self.text + self.at[start]
        while self.kinds[stop] != SPACE and stop - start < LONGEST_WORD:
            stop = self.after(stop)
            if not (is_alphanumeric(self.kinds[stop]) and is_alphanumeric(self.kind_before(stop))):
                size = self.at[stop] - self.at[start]
                if self.words.find(text, size, hash_name(text, size)) >= 0:
                    found = stop
        return found

    cdef int32_t cut_at_apostrophes(self, int32_t start, int32_t stop) except -1 nogil:
        """Add all but the last part of a word such as don't, and give that part's start."""
        cdef int32_t p = start + 1, q, clitic = stop
        while p < stop - 1 and self.kinds[p] != APOSTROPHE:
            p += 1
        if p >= stop - 1 or number_of(self.words, self.text + self.at[start],
                                      self.at[stop] - self.at[start], False) >= 0:
            return start
        for q in range(max(start + 1, stop - LONGEST_CLITIC), stop - 1):
            if self.is_clitic(q, stop):
                clitic = q
                break
        for p in range(p, clitic - 1):
            if self.kinds[p] == APOSTROPHE:
                if self.cuts_before and p > start:
                    self.add(start, p)
                    start = p
                if self.cuts_after:
                    self.add(start, self.after(p))
                    start = self.after(p)
        if clitic < stop and start < clitic:
            self.add(start, clitic)
            return clitic
        return start

    cdef bint is_clitic(self, int32_t start, int32_t stop) noexcept nogil:
        """Clitics are listed in lower-case ASCII, with a straight apostrophe."""
        cdef char key[LONGEST_CLITIC]
        cdef int32_t p
        for p in range(start, stop):
            key[p - start] = c"'" if self.kinds[p] == APOSTROPHE else self.byte(p) | 32
        return self.clitics.find(key, stop - start, hash_name(key, stop - start)) >= 0

    cdef void find_sentences(self, int64_t first, int64_t end) noexcept nogil:
        cdef Token* tokens = <Token*> self.tokens.data
        cdef int64_t t, opened = first
        cdef int32_t p, n_breaks
        cdef unsigned char kind
        cdef bint ended = False, wide = False, apart, splits = end - first > self.whole_tokens
        for t in range(first, end):
            kind, n_breaks = self.kinds[tokens[t].start], 0
            apart = t == first or tokens[t].start > tokens[t - 1].end
            for p in range(tokens[t - 1].end if t > first else tokens[t].start, tokens[t].start):
                n_breaks += self.byte(p) == c'\n'
            # What closes a sentence stays with it: a bracket, or a quote that touches its end.
            if not (ended and (kind == TERMINAL or (not apart and (kind == CLOSING
                                                                  or kind == APOSTROPHE)))):
                tokens[t].opens = ended and splits and (apart or wide) and self.may_open(
                    tokens + t, tokens + end)
                ended = kind == TERMINAL and not is_alphanumeric(self.kind_before(tokens[t].end))
                wide = <signed char> self.byte(tokens[t].start) < 0
            if t == first or n_breaks > 1 or t - opened == LONGEST_SENTENCE:
                tokens[t].opens = True
            if tokens[t].opens:
                opened = t

    cdef bint may_open(self, const Token* token, const Token* end) noexcept nogil:
        """A word that is not in lower case, perhaps after a quote or bracket that touches it."""
        cdef unsigned char kind = self.kinds[token.start]
        if kind > UNSPACED and token + 1 < end and token[1].start == token.end:
            kind = self.kinds[token[1].start]
        return kind == UPPER or kind == CASELESS or kind == UNSPACED
