"""Writes predictions: as lines of their own, or into the lines that were read."""

from libc.math cimport fabs, isfinite, rint
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free

from .memory cimport Buffer, append, append_byte, reserve
from .names cimport Names, name_size, name_text
from .numbers cimport NUMBER_ROOM, write_decimal, write_double
from .text cimport count_lines, find_byte, trim_end


cdef int append_score(Buffer* out, double score) except -1 nogil:
    """Write six decimals, as SVM-multiclass writes them."""
    if not isfinite(score):
        return append(out, b"-inf", 4) if score < 0 else append(out, b"inf", 3)
    reserve(out, NUMBER_ROOM)
    cdef char* p = out.data + out.size
    if fabs(score) < 1e12:
        p[0] = c'-'
        p = write_decimal(p + (score < 0), <uint64_t> rint(fabs(score) * 1e6), 6)
    else:
        p = write_double(p, score)
    out.size = p - out.data
    return 0


cdef int append_fields(Buffer* out, Names names, const int32_t* labels, Py_ssize_t n_labels,
                       const double* scores, Py_ssize_t n_scores, char separator) except -1 nogil:
    cdef Py_ssize_t i
    for i in range(n_labels + n_scores):
        if i:
            append_byte(out, separator)
        if i >= n_labels:
            append_score(out, scores[i - n_labels])
        elif 0 <= labels[i] < names.count:
            append(out, name_text(names, labels[i]), name_size(names, labels[i]))
        elif labels[i] == -1:
            append_byte(out, c'_')
        else:
            raise ValueError("a label is out of range")
    return 0


cdef inline const char* after_fields(const char* p, const char* end, char separator,
                                     int count) noexcept nogil:
    """Return the separator that follows the first `count` fields of a line, or its end."""
    cdef int i
    for i in range(count):
        if i > 0 and p < end:
            p += 1
        p = find_byte(p, end, separator)
    return p


def own_lines(Names names not None, const int32_t[:, ::1] labels not None,
              const double[:, ::1] scores not None, const unsigned char[::1] closes,
              char separator):
    """Return a line of labels and scores for each token, and a blank one where it closes."""
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef Py_ssize_t t, n = labels.shape[0]
    if scores.shape[0] != n or (closes is not None and closes.shape[0] != n):
        raise ValueError("each token needs a row")
    try:
        with nogil:
            reserve(&out, 0)
            for t in range(n):
                append_fields(&out, names, &labels[t, 0], labels.shape[1], &scores[t, 0],
                              scores.shape[1], separator)
                append(&out, b"\n\n", 2 if closes is not None and closes[t] != 0 else 1)
        return out.data[:out.size]
    finally:
        free(out.data)


def into_lines(bytes text, const int64_t[::1] lines not None, Names names not None,
               const int32_t[:, ::1] labels not None, const double[:, ::1] scores not None,
               char separator, int field):
    """Put labels and scores into those lines of text: at the end, or in a field (from 0)."""
    cdef int64_t line, n_lines = count_lines(text), t = 0
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef const char* p = text
    cdef const char* block_end = p + len(text)
    cdef const char* end
    cdef const char* cut
    if labels.shape[0] != lines.shape[0] or scores.shape[0] != lines.shape[0]:
        raise ValueError("each line needs a row")
    try:
        with nogil:
            reserve(&out, block_end - p + 8 * lines.shape[0])
            for line in range(n_lines):
                end = find_byte(p, block_end, c'\n')
                if t < lines.shape[0] and lines[t] == line:
                    cut = trim_end(p, end) if field < 0 else after_fields(p, end, separator, field)
                    append(&out, p, cut - p)
                    append_byte(&out, separator)
                    append_fields(&out, names, &labels[t, 0], labels.shape[1], &scores[t, 0],
                                  scores.shape[1], separator)
                    p = end if field < 0 or cut == end else find_byte(cut + 1, end, separator)
                    t += 1
                append(&out, p, end + 1 - p)
                p = end + 1
        return out.data[:out.size]
    finally:
        free(out.data)
