"""Writes predictions as JSON lines. The constructors check their arrays; writing needs no GIL."""

from libc.math cimport rint
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, strlen

from .memory cimport Buffer, append, append_byte, reserve
from .names cimport Names, name_size, name_text
from .numbers cimport NUMBER_ROOM, write_decimal
from .word_functions cimport read_character, write_character

ctypedef fused Number:
    int32_t
    int64_t
    double


cdef bint within(const Number* values, Py_ssize_t n, double low, double high) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if not low <= values[i] <= high:
            return False
    return True


cdef inline int append_literal(Buffer* out, const char* text) except -1 nogil:
    return append(out, text, strlen(text))


cdef inline int append_number(Buffer* out, uint64_t digits, int decimals) except -1 nogil:
    reserve(out, NUMBER_ROOM)
    out.size = write_decimal(out.data + out.size, digits, decimals) - out.data
    return 0


cdef inline int append_confidence(Buffer* out, double confidence) except -1 nogil:
    append_literal(out, b', "confidence": ')
    return append_number(out, <uint64_t> rint(confidence * 1000), 3)


cdef inline bint needs_escape(uint32_t code) noexcept nogil:
    """JSON allows DEL, C1 controls, line separators and the marks that reorder a line as they
    are, but terminals and Python's splitlines() act on them."""
    if code < 0x20 or 0x7F <= code < 0xA0:
        return True
    return 0x2028 <= code <= 0x202E or 0x2066 <= code <= 0x2069 or 0xD800 <= code <= 0xDFFF


cdef inline bint is_all_plain(const char* text) noexcept nogil:
    """Tell whether eight bytes are printable ASCII, with no quote or backslash among them.

    Each sum below sets the top bit of some byte if any byte is of the kind that it looks for.
    """
    cdef uint64_t eight = 0, ones = 0x0101010101010101ULL
    memcpy(&eight, text, 8)
    cdef uint64_t flags = eight | (eight + ones) | (eight - 0x20 * ones)
    flags |= (eight ^ (c'"' * ones)) - ones
    flags |= (eight ^ (c'\\' * ones)) - ones
    return flags & (0x80 * ones) == 0


cdef int append_string(Buffer* out, const char* text, Py_ssize_t size) except -1 nogil:
    cdef const char* digits = b"0123456789abcdef"
    cdef Py_ssize_t at = 0
    cdef uint32_t code
    cdef int i
    reserve(out, 6 * max(0, size) + 2)
    cdef char* p = out.data + out.size

    p[0] = c'"'
    p += 1
    while at < size:
        if at + 8 <= size and is_all_plain(text + at):
            memcpy(p, text + at, 8)
            p += 8
            at += 8
            continue
        if 0x23 <= text[at] < 0x7F and text[at] != c'\\' or text[at] == c' ':  # the usual case
            p[0] = text[at]
            p += 1
            at += 1
            continue
        code = read_character(text, size, &at)
        if code == c'"' or code == c'\\':
            p[0] = c'\\'
            p[1] = <char> code
            p += 2
        elif needs_escape(code):
            p[0] = c'\\'
            p[1] = c'u'
            for i in range(4):
                p[2 + i] = digits[(code >> (12 - 4 * i)) & 15]
            p += 6
        else:
            p += write_character(p, code)
    p[0] = c'"'

    out.size = p + 1 - out.data
    return 0


cdef inline int append_name(Buffer* out, Names names, int32_t i) except -1 nogil:
    return append_string(out, name_text(names, i), name_size(names, i))


cdef class Fields:
    """Some fields of each example's object."""

    cdef Py_ssize_t n_examples

    cdef int write(self, Buffer* out, Py_ssize_t example) except -1 nogil:
        return 0


cdef class Encoded(Fields):
    """Fields that are JSON already. Example i has text[starts[i]:starts[i + 1] − 1]."""

    cdef bytes text
    cdef const char* base
    cdef const int32_t[::1] starts

    def __cinit__(self, bytes text not None, const int32_t[::1] starts not None):
        self.text = text
        self.base = text
        self.starts = starts
        self.n_examples = starts.shape[0] - 1
        if self.n_examples < 0 or not within(&starts[0], starts.shape[0], 0, len(text)):
            raise ValueError("a start lies outside the text")

    cdef Py_ssize_t size(self, Py_ssize_t example) noexcept nogil:
        return max(0, self.starts[example + 1] - 1 - self.starts[example])

    cdef int write(self, Buffer* out, Py_ssize_t example) except -1 nogil:
        return append(out, self.base + self.starts[example], self.size(example))


cdef class Texts(Encoded):
    """The field "text", from plain texts that are laid out in the same way."""

    cdef int write(self, Buffer* out, Py_ssize_t example) except -1 nogil:
        append_literal(out, b'"text": ')
        return append_string(out, self.base + self.starts[example], self.size(example))


cdef class Classes(Fields):
    """The fields "label", which is null for −1, and "confidence", which is left out for −1."""

    cdef Names names
    cdef const int32_t[::1] labels
    cdef const double[::1] confidences

    def __cinit__(self, Names names not None, const int32_t[::1] labels not None,
                  const double[::1] confidences not None):
        self.names = names
        self.labels = labels
        self.confidences = confidences
        self.n_examples = labels.shape[0]
        if not (
            confidences.shape[0] == self.n_examples
            and within(&labels[0], self.n_examples, -1, names.count - 1)
            and within(&confidences[0], self.n_examples, -1, 1)
        ):
            raise ValueError("a class or its confidence is out of range")

    cdef int write(self, Buffer* out, Py_ssize_t example) except -1 nogil:
        append_literal(out, b'"label": ')
        if self.labels[example] < 0:
            append_literal(out, b"null")
        else:
            append_name(out, self.names, self.labels[example])
        if self.confidences[example] >= 0:
            append_confidence(out, self.confidences[example])
        return 0


cdef class Entities(Fields):
    """The field "entities". Example i has those from firsts[i] to firsts[i + 1].

    Entity e quotes text[quoted[e, 0]:quoted[e, 1]]. Without a text or without confidences, those
    fields are left out. is_ruled flags the entities that rules made, or is None.
    """

    cdef const int64_t[::1] firsts
    cdef const int32_t[:, ::1] offsets
    cdef Names names
    cdef const int32_t[::1] types
    cdef const double[::1] confidences
    cdef bytes text
    cdef const char* base
    cdef const int32_t[:, ::1] quoted
    cdef const unsigned char[::1] is_ruled

    def __cinit__(self, const int64_t[::1] firsts not None,
                  const int32_t[:, ::1] offsets not None, Names names not None,
                  const int32_t[::1] types not None, const double[::1] confidences,
                  bytes text, const int32_t[:, ::1] quoted,
                  const unsigned char[::1] is_ruled=None):
        self.firsts = firsts
        self.offsets = offsets
        self.names = names
        self.types = types
        self.confidences = confidences
        self.text = text
        self.quoted = quoted
        self.is_ruled = is_ruled
        self.n_examples = firsts.shape[0] - 1

        cdef Py_ssize_t n = types.shape[0]
        fits = (
            self.n_examples >= 0
            and within(&firsts[0], firsts.shape[0], 0, n)
            and within(&types[0], n, 0, names.count - 1)
            and are_pairs(offsets, n, 2147483647)
            and (is_ruled is None or is_ruled.shape[0] == n)
        )
        if confidences is not None:
            fits = fits and confidences.shape[0] == n and within(&confidences[0], n, 0, 1)
        if text is not None:
            self.base = text
            fits = fits and quoted is not None and are_pairs(quoted, n, len(text))
        if not fits:
            raise ValueError("the entities do not fit the text")

    cdef int write(self, Buffer* out, Py_ssize_t example) except -1 nogil:
        cdef Py_ssize_t e
        append_literal(out, b'"entities": [')
        for e in range(self.firsts[example], self.firsts[example + 1]):
            if e > self.firsts[example]:
                append_literal(out, b", ")
            self.write_entity(out, e)
        return append_byte(out, c']')

    cdef int write_entity(self, Buffer* out, Py_ssize_t e) except -1 nogil:
        append_literal(out, b'{"start": ')
        append_number(out, self.offsets[e, 0], 0)
        append_literal(out, b', "end": ')
        append_number(out, self.offsets[e, 1], 0)
        append_literal(out, b', "label": ')
        append_name(out, self.names, self.types[e])
        if self.base != NULL:
            append_literal(out, b', "text": ')
            append_string(out, self.base + self.quoted[e, 0], self.quoted[e, 1] - self.quoted[e, 0])
        if self.confidences is not None:
            append_confidence(out, self.confidences[e])
        if self.is_ruled is not None and self.is_ruled[e]:
            append_literal(out, b', "rule": true')
        return append_byte(out, c'}')


cdef bint are_pairs(const int32_t[:, ::1] pairs, Py_ssize_t n, double high) noexcept nogil:
    return pairs.shape[0] == n and pairs.shape[1] == 2 and within(&pairs[0, 0], 2 * n, 0, high)


def json_lines(Fields given not None, Classes classes, Entities entities):
    """Return an object for each example: its given fields, and then its class and its entities.

    Either of those may be None.
    """
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef Py_ssize_t example
    cdef Fields answers
    for answers in (classes, entities):
        if answers is not None and answers.n_examples != given.n_examples:
            raise ValueError("each example needs an answer")

    try:
        with nogil:
            reserve(&out, 0)
            for example in range(given.n_examples):
                append_byte(&out, c'{')
                given.write(&out, example)
                if classes is not None:
                    append_literal(&out, b", ")
                    classes.write(&out, example)
                if entities is not None:
                    append_literal(&out, b", ")
                    entities.write(&out, example)
                append_literal(&out, b"}\n")
        return out.data[:out.size]
    finally:
        free(out.data)
