"""Splits CoNLL and CoNLL-U lines into cells."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp

from .names cimport Names, number_of
from .numbers cimport is_digit
from .text cimport count_lines, find_byte, refuse, skip_blanks, starts_with, trim_end, word_end

import numpy as np

cdef enum:
    LONGEST_CELL = 65536

# What a judge may say of a line.
COMMENT = "comment"
BREAK = "break"
AS_IT_IS = "as it is"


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
            spans[2 * n] = <int32_t> (p - base)
            spans[2 * n + 1] = <int32_t> (last - base)
        n += 1
        p = stop + 1
    return n


cdef bint is_comment(const char* p, const char* end, bint fits) noexcept nogil:
    """Take `# words` before a sentence for a comment, unless it `fits` as the token #."""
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
    """Recognise CoNLL-U's multiword tokens (2-3) and empty nodes (2.1), which are not words."""
    while is_digit(p[0]):
        p += 1
    return (p[0] == c'-' or p[0] == c'.') and is_digit(p[1])


cdef inline bint is_marker(const char* p, bint document_markers,
                           bint conlleval_markers) noexcept nogil:
    if document_markers and starts_with(skip_blanks(p), b"-DOCSTART-"):
        return True
    return conlleval_markers and starts_with(p, b"-X-") and word_end(p) == p + 3


cdef int refuse_width(int64_t line, int found, int n_columns, bint tabs, const char* p,
                      const char* end) except -1:
    separator = "tab" if tabs else "space"
    noun = "column" if found == 1 else "columns"
    cause = f"has {found} {separator}-separated {noun} where the file has {n_columns}"
    return refuse(line, "{} " + cause, p, end)


cdef int check_cell_sizes(int64_t line, const char* base, const char* end, const int32_t* spans,
                          int n_columns) except -1 nogil:
    cdef int c
    for c in range(n_columns):
        if spans[2 * c + 1] - spans[2 * c] > LONGEST_CELL:
            refuse(line, "{} is longer than the limit of 64 KiB for a column",
                   base + spans[2 * c], end)
    return 0


cdef int store_spans(list found, Py_ssize_t offset, Py_ssize_t size,
                     int32_t[:, ::1] spans) except -1:
    """Check a judge's spans in a line of that size, and store them as offsets in the block."""
    cdef Py_ssize_t c, start, end
    if len(found) != spans.shape[0] or size + 1 < spans.shape[0]:
        raise ValueError("a line needs a span, and a byte, for each column")
    for c in range(spans.shape[0]):
        start, end = found[c]
        if not 0 <= start <= end <= size:
            raise ValueError("a span lies outside the line")
        spans[c, 0] = <int32_t> (offset + start)
        spans[c, 1] = <int32_t> (offset + end)
    return 0


def split(bytes text, int n_columns, bint tabs, bint conllu, bytes header not None,
          bint document_markers, bint conlleval_markers, int preamble, judge):
    """Split a block that starts between sentences into (spans, lines, opens, markers).

    spans[token, column] is a start and an end. opens is set at each sentence's first token.
    markers lists the lines of -DOCSTART- or -X-, where those are asked to part sentences.

    judge(line, n_before) decides on lines of the wrong width, and on those before a sentence that
    start with # or < or are among its first `preamble`. n_before counts the lines skipped since
    the last sentence, and is −1 within one. It answers with the cells' spans in the line, or
    with COMMENT, BREAK or AS_IT_IS.
    """
    cdef int64_t line, n_lines = count_lines(text), n = 0, n_markers = 0
    if not 0 < n_columns <= 65536:
        raise ValueError("the number of columns is out of range")

    # A token has at least a byte for each column, which bounds the spans of a hostile block.
    all_spans = np.empty((min(n_lines, len(text) // n_columns) + 1, n_columns, 2), np.int32)
    all_lines = np.empty(n_lines, np.int64)
    all_opens = np.empty(n_lines, np.uint8)
    all_markers = np.empty(n_lines, np.int64)
    cdef int32_t[:, :, ::1] spans = all_spans
    cdef int64_t[::1] lines = all_lines
    cdef unsigned char[::1] opens = all_opens
    cdef int64_t[::1] markers = all_markers

    cdef const char* base = text
    cdef const char* block_end = base + len(text)
    cdef const char* following = base
    cdef const char* header_text = header
    cdef Py_ssize_t header_size = len(header)
    cdef const char* p
    cdef const char* end
    cdef bint between = True  # sentences
    cdef bint is_doubtful
    cdef int found
    cdef int64_t n_before = 0
    with nogil:
        for line in range(n_lines):
            p = following
            following = find_byte(p, block_end, c'\n') + 1
            end = trim_end(p, following - 1)
            if p == end or (end - p == header_size and memcmp(p, header_text, header_size) == 0):
                between = True
                n_before = 0
                continue
            if conllu and (p[0] == c'#' or is_word_range(p)):
                continue
            if is_marker(p, document_markers, conlleval_markers):
                markers[n_markers] = line
                n_markers += 1
                between = True
                continue

            found = split_line(base, p, end, tabs, &spans[n, 0, 0], n_columns)
            if between and is_comment(p, end, found == n_columns and not (tabs and end - p > 1)):
                n_before += 1
                continue

            is_doubtful = between and (n_before < preamble or p[0] == c'#' or p[0] == c'<')
            if is_doubtful or found != n_columns:
                with gil:
                    verdict = judge(p[:following - 1 - p], n_before if between else -1)
                    if verdict is COMMENT:
                        n_before += 1
                        continue
                    if verdict is BREAK:
                        between = True
                        n_before = 0
                        continue
                    if verdict is not AS_IT_IS:
                        store_spans(verdict, p - base, following - 1 - p, spans[n])
                    elif found != n_columns:
                        refuse_width(line, found, n_columns, tabs, p, end)
            if end - p > LONGEST_CELL:
                check_cell_sizes(line, base, end, &spans[n, 0, 0], n_columns)

            lines[n] = line
            opens[n] = between or (conllu and starts_with(p, b"1\t"))
            n += 1
            between = False
            n_before = 0
    return all_spans[:n], all_lines[:n], all_opens[:n].view(bool), all_markers[:n_markers]


def number_cells(bytes text not None, const int32_t[:, :] spans not None, Names names not None):
    """Return the id of each cell in `names`, which grows."""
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
