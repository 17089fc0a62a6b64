"""Splits CoNLL and CoNLL-U lines into cells."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp

from .names cimport Names, number_of
from .numbers cimport is_digit
from .text cimport count_lines, find_byte, refuse, skip_blanks, starts_with, trim_end, word_end

import numpy as np

cdef enum:
    LONGEST_CELL = 65536

COMMENT, BREAK, AS_IT_IS = "comment", "break", "as it is"


cdef int split_line(const char* base, const char* p, const char* end, bint tabs, int32_t* spans,
                    int room) noexcept nogil:
    """Count the cells of a trimmed line, and store the offsets of those that fit."""
    cdef int n = 0
    cdef const char* stop
    cdef const char* last
    while p < end:
        if tabs:
            while p[0] == c' ':
                p += 1
            stop = p
            while stop < end and stop[0] != c'\t':
                stop += 1
        else:
            p = skip_blanks(p)
            stop = word_end(p)
        last = stop
        while last > p and (last - 1)[0] == c' ':
            last -= 1
        if n < room:
            spans[2 * n], spans[2 * n + 1] = <int32_t> (p - base), <int32_t> (last - base)
        n += 1
        p = stop + 1
    return n


cdef bint is_comment(const char* p, const char* end, bint fits) noexcept nogil:
    """Before a sentence, `# words` is a comment unless it can be the token # with its columns."""
    if p[0] != c'#' or find_byte(p, end, c'\t') < end:
        return False
    if starts_with(p, b"#begin document") or starts_with(p, b"#end document"):
        return True
    if end - p > 1 and p[1] != c' ':
        return False
    while p < end:
        if starts_with(p, b" = "):
            return True
        p += 1
    return not fits


cdef inline bint is_word_range(const char* p) noexcept nogil:
    """CoNLL-U's multiword tokens (2-3) and empty nodes (2.1) are not words."""
    while is_digit(p[0]):
        p += 1
    return (p[0] == c'-' or p[0] == c'.') and is_digit(p[1])


cdef int store_spans(list found, Py_ssize_t offset, Py_ssize_t size,
                     int32_t[:, ::1] spans) except -1:
    cdef Py_ssize_t c, start, end
    if len(found) != spans.shape[0] or size + 1 < spans.shape[0]:
        raise ValueError("a line needs a span, and a byte, for each column")
    for c in range(spans.shape[0]):
        start, end = found[c]
        if not 0 <= start <= end <= size:
            raise ValueError("a span lies outside the line")
        spans[c, 0], spans[c, 1] = <int32_t> (offset + start), <int32_t> (offset + end)
    return 0


def split(bytes text, int n_columns, bint tabs, bint conllu, bytes header not None,
          bint document_markers, bint conlleval_markers, int preamble, judge):
    """(spans[token, column, 2], lines, opens, markers) of a block that starts between sentences.

    opens is set at each sentence's first token; markers lists the lines of -DOCSTART- or
    -X-, where those are asked to part sentences.

    judge(line, n_before) decides on lines of the wrong width, and on those before a sentence that
    start with # or < or are among its first `preamble`. n_before counts the lines skipped since
    the last sentence, and is −1 within one. It answers with the cells' spans in the line, or
    with COMMENT, BREAK or AS_IT_IS.
    """
    cdef int64_t line, n_lines = count_lines(text), n = 0, n_markers = 0
    if not 0 < n_columns <= 65536:
        raise ValueError("the number of columns is out of range")
    # A token has at least a byte for each column, which bounds the spans of a hostile block.
    arrays = (np.empty((min(n_lines, len(text) // n_columns) + 1, n_columns, 2), np.int32),
              np.empty(n_lines, np.int64), np.empty(n_lines, np.uint8), np.empty(n_lines, np.int64))
    cdef int32_t[:, :, ::1] spans = arrays[0]
    cdef int64_t[::1] lines = arrays[1], markers = arrays[3]
    cdef unsigned char[::1] opens = arrays[2]
    cdef const char* base = text
    cdef const char* block_end = base + len(text)
    cdef const char* following = base
    cdef const char* header_text = header
    cdef Py_ssize_t header_size = len(header)
    cdef const char* p
    cdef const char* end
    cdef bint between = True
    cdef bint skip
    cdef int found, c
    cdef int64_t n_before = 0
    with nogil:
        for line in range(n_lines):
            p = following
            following = find_byte(p, block_end, c'\n') + 1
            end = trim_end(p, following - 1)
            if p == end or (end - p == header_size and memcmp(p, header_text, header_size) == 0):
                between, n_before = True, 0
                continue
            if conllu and (p[0] == c'#' or is_word_range(p)):
                continue
            if (document_markers and starts_with(skip_blanks(p), b"-DOCSTART-")) or (
                    conlleval_markers and starts_with(p, b"-X-") and word_end(p) == p + 3):
                markers[n_markers], between = line, True
                n_markers += 1
                continue
            found = split_line(base, p, end, tabs, &spans[n, 0, 0], n_columns)
            if between and is_comment(p, end, found == n_columns and not (tabs and end - p > 1)):
                n_before += 1
                continue
            if found != n_columns or (
                    between and (n_before < preamble or p[0] == c'#' or p[0] == c'<')):
                with gil:
                    verdict = judge(p[:following - 1 - p], n_before if between else -1)
                    skip = verdict is COMMENT or verdict is BREAK
                    if skip:
                        n_before = 0 if verdict is BREAK else n_before + 1
                        between = between or verdict is BREAK
                    elif verdict is not AS_IT_IS:
                        store_spans(verdict, p - base, following - 1 - p, spans[n])
                    elif found != n_columns:
                        refuse(line, f"{{}} has {found} {'tab' if tabs else 'space'}-separated "
                               f"column{'s' * (found != 1)} where the file has {n_columns}", p, end)
                if skip:
                    continue
            if conllu and not between and starts_with(p, b"1\t"):
                between = True
            if end - p > LONGEST_CELL:
                for c in range(n_columns):
                    if spans[n, c, 1] - spans[n, c, 0] > LONGEST_CELL:
                        refuse(line, "{} is longer than the limit of 64 KiB for a column",
                               base + spans[n, c, 0], end)
            lines[n], opens[n], between = line, between, False
            n_before = 0
            n += 1
    return arrays[0][:n], arrays[1][:n], arrays[2][:n].view(bool), arrays[3][:n_markers]


def number_cells(bytes text not None, const int32_t[:, :] spans not None, Names names not None):
    """The id of each cell in names, which grows."""
    ids = np.empty(spans.shape[0], np.int32)
    cdef int32_t[::1] out = ids
    cdef const char* base = text
    cdef Py_ssize_t t, size = len(text)
    if spans.shape[1] != 2:
        raise ValueError("a span is a start and an end")
    with nogil:
        for t in range(spans.shape[0]):
            if not 0 <= spans[t, 0] <= spans[t, 1] <= size:
                raise ValueError("a span lies outside the text")
            out[t] = number_of(names, base + spans[t, 0], spans[t, 1] - spans[t, 0], True)
    return ids
