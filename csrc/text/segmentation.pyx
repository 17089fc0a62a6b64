"""Cuts text into tokens and sentences. data/conventions.py has the rules.

Positions count code points. A token starts and ends only where a grapheme cluster does.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, strchr

from .character_kinds cimport (
    APOSTROPHE, CASELESS, CLOSING, DIGIT, LOWER, SPACE, TERMINAL, UNSPACED, UPPER, WITHIN,
    Characters,
)
from .memory cimport Buffer, append
from .names cimport Names, hash_name, number_of
from .text cimport find_byte, starts_with

import numpy as np

cpdef enum:
    LONGEST_WORD = 32  # of those that the conventions list
    LONGEST_CLITIC = 4
    LONGEST_PREFIX = 8
    LONGEST_TOKEN = 1000
    LONGEST_SENTENCE = 1000


cdef struct Token:
    int32_t start, end, first_byte, end_byte, opens


cdef struct Passage:
    int32_t start, first_token


cdef inline bint is_alphanumeric(unsigned char kind) noexcept nogil:
    return LOWER <= kind <= DIGIT


@cython.final
cdef class Segmenter:
    cdef Names joins, prefixes, clitics, words
    cdef bint characters, urls, cuts_before, cuts_after, lines, unspaced_stops
    cdef int whole_tokens
    cdef const char* text
    cdef const unsigned char* kinds
    cdef const int32_t* at  # the byte at which each code point starts
    cdef Buffer tokens
    cdef Buffer passages

    def __cinit__(self, Names joins not None, Names prefixes not None, Names clitics not None,
                  Names words not None, bint characters, bint urls, bint cuts_before,
                  bint cuts_after, int whole_tokens, bint lines, bint unspaced_stops):
        self.joins = joins
        self.prefixes = prefixes
        self.clitics = clitics
        self.words = words
        self.characters = characters
        self.urls = urls
        self.cuts_before = cuts_before
        self.cuts_after = cuts_after
        self.whole_tokens = whole_tokens
        self.lines = lines
        self.unspaced_stops = unspaced_stops

    def __dealloc__(self):
        free(self.tokens.data)
        free(self.passages.data)

    def run(self, Characters characters not None, lengths, bint may_be_tokenised):
        """Cut passages that have these lengths and a space after each, or if None the lines.

        Return (each passage's first byte, its first token, spans[token, 2] within the passage,
        byte spans in the text, whether each token opens a sentence). One thread at a time.
        """
        cdef int32_t start = 0, n = characters.count
        self.text = characters.text
        self.kinds = characters.kinds
        self.at = characters.offsets
        self.tokens.size = 0
        self.passages.size = 0

        cdef Py_ssize_t length
        if lengths is not None:
            for length in lengths:
                if not 0 <= length < n - start or self.kinds[start + length] != SPACE:
                    raise ValueError("each passage must end in a space")
                self.add_passage(start)
                start += length + 1
        if start != (0 if lengths is None else n) or (n and self.byte(n - 1) != c'\n'):
            raise ValueError("the passages must cover the text, which ends in a line feed")

        with nogil:
            while start < n:
                self.add_passage(start)
                start = self.line_end(start, n) + 1
            self.add_passage(n)
            self.cut_passages(may_be_tokenised)
        return self.arrays()

    cdef inline int add_passage(self, int32_t start) except -1 nogil:
        cdef Passage passage = Passage(start, 0)
        return append(&self.passages, &passage, sizeof(Passage))

    cdef inline int32_t line_end(self, int32_t start, int32_t n) noexcept nogil:
        cdef const char* first = self.text + self.at[start]
        cdef int32_t size = find_byte(first, self.text + self.at[n], c'\n') - first
        cdef int32_t p = min(start + size, n - 1)  # right, if each code point is one byte
        while self.at[p] > self.at[start] + size:
            p -= 1
        return p

    cdef inline int64_t n_tokens(self) noexcept nogil:
        return self.tokens.size // sizeof(Token)

    cdef int cut_passages(self, bint may_be_tokenised) except -1 nogil:
        cdef Passage* passages = <Passage*> self.passages.data
        cdef size_t i
        for i in range(self.passages.size // sizeof(Passage) - 1):
            self.cut_passage(passages[i].start, passages[i + 1].start - 1)
            if may_be_tokenised and self.was_tokenised(passages[i].first_token):
                self.join_touching(passages[i].first_token)
            passages[i + 1].first_token = self.n_tokens()
            if self.lines:
                self.find_sentences_by_line(passages[i].first_token, passages[i + 1].first_token)
            else:
                self.find_sentences(passages[i].first_token, passages[i + 1].first_token)
        return 0

    cdef tuple arrays(self):
        cdef Py_ssize_t i, t, n_edges = self.passages.size // sizeof(Passage), n = self.n_tokens()
        cdef const Passage* passages = <Passage*> self.passages.data
        cdef const Token* tokens = <Token*> self.tokens.data
        arrays = (np.empty(n_edges, np.int32), np.empty(n_edges, np.int64),
                  np.empty((n, 2), np.int32), np.empty((n, 2), np.int32), np.empty(n, bool))
        cdef int32_t[::1] first_bytes = arrays[0]
        cdef int64_t[::1] firsts = arrays[1]
        cdef int32_t[:, ::1] spans = arrays[2], byte_spans = arrays[3]
        cdef unsigned char[::1] opens = arrays[4].view(np.uint8)
        with nogil:
            for i in range(n_edges):
                first_bytes[i] = self.at[passages[i].start]
                firsts[i] = passages[i].first_token
            for i in range(n_edges - 1):
                for t in range(firsts[i], firsts[i + 1]):
                    spans[t, 0] = tokens[t].start - passages[i].start
                    spans[t, 1] = tokens[t].end - passages[i].start
                    byte_spans[t, 0] = tokens[t].first_byte
                    byte_spans[t, 1] = tokens[t].end_byte
                    opens[t] = tokens[t].opens != 0
        return arrays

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
            stop = self.after(p) if self.characters else self.plain_end(p)
            if stop == p:
                stop = self.address_end(p)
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

    cdef inline int32_t plain_end(self, int32_t start) noexcept nogil:
        """Return the end of a word of only letters and digits, to which no rule applies; or start.

        Most words are such. So is a single sign between spaces.
        """
        cdef int32_t p = start + 1
        if is_alphanumeric(self.kinds[start]):
            while is_alphanumeric(self.kinds[p]):
                p += 1
        return p if self.kinds[p] == SPACE and p - start <= LONGEST_TOKEN else start

    cdef bint was_tokenised(self, int64_t first) noexcept nogil:
        """Tell whether a comma, stop, @ or # stands alone, and no punctuation was cut from a word."""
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
                tokens[last].end = tokens[t].end
                tokens[last].end_byte = tokens[t].end_byte
            else:
                last += 1
                tokens[last] = tokens[t]
        self.tokens.size = (last + 1) * sizeof(Token)

    cdef int32_t address_end(self, int32_t p) noexcept nogil:
        """Return the end of a URL that starts here, less the punctuation after it; or p."""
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
        """Tell whether joins has the sign from p to end, with a or 0 for each neighbour."""
        cdef char key[12]
        cdef int n = 0, size = self.at[end] - self.at[p]
        if size > 8:
            return False
        if is_alphanumeric(left):
            key[0] = c'0' if left == DIGIT else c'a'
            n = 1
        memcpy(key + n, self.text + self.at[p], size)
        n += size
        if is_alphanumeric(right):
            key[n] = c'0' if right == DIGIT else c'a'
            n += 1
        return self.joins_has(key, n)

    cdef inline bint joins_has(self, const char* key, int size) noexcept nogil:
        return self.joins.find(key, size, hash_name(key, size)) >= 0

    cdef int32_t word_end(self, int32_t start, int32_t end) noexcept nogil:
        """Return the end of the token here, by the joins alone. Inner apostrophes are kept."""
        cdef int32_t p = start, q = self.after(p), last_run = start
        cdef unsigned char left = self.kinds[p]
        if left == UNSPACED:
            return q
        if not is_alphanumeric(left):
            if not is_alphanumeric(self.kinds[q]):
                while (self.kinds[q] == left and q - start < LONGEST_TOKEN
                       and self.is_joined(SPACE, p, self.after(q), SPACE)):
                    p = q
                    q = self.after(q)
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
                left = self.kinds[p]
                p = self.after(p)
            if self.kinds[p] == SPACE:
                return p
            q = self.after(p)
            if not is_alphanumeric(self.kinds[q]):
                break
            if not (self.kinds[p] == APOSTROPHE or self.is_joined(left, p, q, self.kinds[q])
                    or self.is_prefix(start, q)):
                return p
            if (self.unspaced_stops and self.byte(p) == c'.' and left == LOWER
                    and self.kinds[q] == UPPER):
                return p
            p = q
        if self.byte(p) == c'.' and left != DIGIT:
            return q if self.is_abbreviation(start, last_run, p, end) else p
        return q if self.is_joined(left, p, q, SPACE) else p

    cdef bint is_prefix(self, int32_t start, int32_t end) noexcept nogil:
        """Look for a prefix such as anti-, which is listed in lower-case ASCII."""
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
        """Return the end of the longest listed word that starts here and passes stop; or 0."""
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
        """Look for a clitic. They are listed in lower-case ASCII, with a straight apostrophe."""
        cdef char key[LONGEST_CLITIC]
        cdef int32_t p
        for p in range(start, stop):
            key[p - start] = c"'" if self.kinds[p] == APOSTROPHE else self.byte(p) | 32
        return self.clitics.find(key, stop - start, hash_name(key, stop - start)) >= 0

    cdef inline int32_t count_line_feeds(self, const Token* token) noexcept nogil:
        """Count those between a token and the one before it."""
        cdef int32_t p, count = 0
        for p in range(token[-1].end_byte, token.first_byte):
            count += self.text[p] == c'\n'
        return count

    cdef void find_sentences_by_line(self, int64_t first, int64_t end) noexcept nogil:
        cdef const Token* tokens = <Token*> self.tokens.data
        cdef int64_t t
        for t in range(first + 1, end):
            if self.count_line_feeds(tokens + t):
                self.find_sentences(first, t)
                first = t
        self.find_sentences(first, end)

    cdef void find_sentences(self, int64_t first, int64_t end) noexcept nogil:
        cdef Token* tokens = <Token*> self.tokens.data
        cdef int64_t t, opened = first
        cdef int32_t n_breaks
        cdef unsigned char kind
        cdef bint ended = False, wide = False, apart, splits = end - first > self.whole_tokens
        for t in range(first, end):
            kind = self.kinds[tokens[t].start]
            apart = t == first or tokens[t].start > tokens[t - 1].end
            n_breaks = 0
            if t > first and tokens[t].start - tokens[t - 1].end > 1:
                n_breaks = self.count_line_feeds(tokens + t)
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
        """Accept a word that is not in lower case, perhaps after a quote or a bracket."""
        cdef unsigned char kind = self.kinds[token.start]
        if kind > UNSPACED and token + 1 < end and token[1].start == token.end:
            kind = self.kinds[token[1].start]
        return kind == UPPER or kind == CASELESS or kind == UNSPACED
