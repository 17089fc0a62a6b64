"""Turns names into digests, and finds out which names need that."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free

from .digest cimport DIGEST_SIZE, digest_of, is_digest, store_digest
from .memory cimport Buffer, append
from .names cimport NameList, Names, name_size, name_text
from .word_functions cimport Py_UNICODE_ISDIGIT, read_character

import numpy as np


cdef inline Py_ssize_t plain_size(NameList names, int64_t i) noexcept nogil:
    """Return the size of a name, or of a digest's head."""
    cdef Py_ssize_t size = name_size(names, i)
    return size - DIGEST_SIZE if is_digest(name_text(names, i), size) else size


def find_heads(NameList names not None, Names heads not None):
    """Return the id of the longest head that each name starts with, or −1."""
    cdef int32_t[::1] longest_first = np.argsort(
        [-name_size(heads, h) for h in range(heads.count)], kind="stable").astype(np.int32)
    array = np.full(names.count, -1, np.int32)
    cdef int32_t[::1] found = array
    cdef int32_t i, j, head
    cdef Py_ssize_t size, at
    cdef const char* name
    cdef const char* text
    with nogil:
        for i in range(names.count):
            name = name_text(names, i)
            for j in range(heads.count):
                head = longest_first[j]
                text = name_text(heads, head)
                size = name_size(heads, head)
                if size > name_size(names, i):
                    continue
                # From the end, since the lines of a template tend to start alike.
                at = size
                while at and name[at - 1] == text[at - 1]:
                    at -= 1
                if at == 0:
                    found[i] = head
                    break
    return array


def digit_runs(NameList names not None, Names heads not None):
    """Return the length of the longest run of digits in each name, after its head."""
    cdef int32_t[::1] head_ids = find_heads(names, heads)
    array = np.zeros(names.count, np.int32)
    cdef int32_t[::1] longest = array
    cdef int32_t i, run
    cdef uint32_t code
    cdef Py_ssize_t at, size
    with nogil:
        for i in range(names.count):
            at = 0 if head_ids[i] < 0 else name_size(heads, head_ids[i])
            size = plain_size(names, i)
            run = 0
            while at < size:
                code = read_character(name_text(names, i), size, &at)
                if code - 48u < 10u or (code >= 0x80 and Py_UNICODE_ISDIGIT(code)):
                    run += 1
                    longest[i] = max(longest[i], run)
                else:
                    run = 0
    return array


def sorted_digests(NameList names not None, ids, Names heads not None):
    """Return the names that have these ids as digests, sorted by head and digest."""
    cdef NameList chosen = names.listed(ids), result = NameList()
    head_array = find_heads(chosen, heads)
    digest_array = np.empty(chosen.count, np.uint64)
    cdef int32_t[::1] head_ids = head_array
    cdef uint64_t[::1] digests = digest_array
    cdef int64_t i, j
    for i in range(chosen.count):
        digests[i] = digest_of(name_text(chosen, i), name_size(chosen, i))

    by_digest = np.argsort(digest_array)
    # NumPy sorts the narrowest integers by their digits, in linear time.
    keys = (head_array[by_digest] + 1).astype(np.min_scalar_type(heads.count))
    cdef int64_t[::1] order = by_digest[np.argsort(keys, kind="stable")]

    cdef Buffer name = Buffer(NULL, 0, 0)
    cdef char digest[DIGEST_SIZE]
    try:
        for j in range(chosen.count):
            i = order[j]
            name.size = 0
            if head_ids[i] >= 0:
                append(&name, name_text(heads, head_ids[i]), name_size(heads, head_ids[i]))
            store_digest(digest, digests[i])
            append(&name, digest, DIGEST_SIZE)
            result.push(name.data, name.size)
    finally:
        free(name.data)
    return result


cdef struct Tally:
    int32_t last_text  # counted from 1
    int32_t n_texts


def count_texts(const int64_t[:, ::1] spans not None, const int32_t[::1] texts not None,
                const int32_t[::1] ids not None, int32_t n_names):
    """Return for each id below n_names the number of texts that hold it.

    ids[spans[i, 0]:spans[i, 1]] belong to texts[i], and one text's spans must be neighbours.
    """
    edges = np.asarray(spans)
    if edges.shape != (len(texts), 2) or edges.min(initial=0) < 0 or (
            edges.max(initial=0) > ids.shape[0]):
        raise ValueError("each span must lie within the ids, and have a text")
    array = np.zeros((n_names + 1, 2), np.int32)
    cdef int32_t[:, ::1] view = array
    cdef Tally* tallies = <Tally*> &view[0, 0]
    cdef Tally* tally
    cdef int64_t i, j
    cdef int32_t text
    with nogil:
        for i in range(spans.shape[0]):
            text = texts[i] + 1
            for j in range(spans[i, 0], spans[i, 1]):
                tally = tallies + min(<uint32_t> ids[j], <uint32_t> n_names)
                tally.n_texts += tally.last_text != text
                tally.last_text = text
    return array[:n_names, 1]
