"""Turns names into digests, and finds out which names need that."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free

from .digest cimport DIGEST_SIZE, digest_of, is_digest, store_digest
from .memory cimport Buffer, append
from .names cimport NameList, Names, mix_bits, name_size, name_text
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


def arranged(NameList names not None, hide, Names heads not None):
    """Turn the names that hide flags into digests, and sort all in an order that tells nothing.

    Return the new table, and the old id of each name. The plain names come first, and each part
    is in order of head and digest.
    """
    cdef unsigned char[::1] is_hidden = (hide | names.is_digest()).view(np.uint8)
    cdef int32_t[::1] head_ids = find_heads(names, heads)
    cdef uint64_t[::1] digests = np.empty(names.count, np.uint64)
    cdef int64_t i, j
    for i in range(names.count):
        digests[i] = digest_of(name_text(names, i), name_size(names, i))

    by_digest = np.argsort(digests)
    groups = np.asarray(is_hidden, np.int64) * (heads.count + 1) + np.asarray(head_ids) + 1
    # NumPy sorts the narrowest integers by their digits, in linear time.
    groups = groups.astype(np.min_scalar_type(2 * heads.count + 1))
    order = by_digest[np.argsort(groups[by_digest], kind="stable")]

    cdef int64_t[::1] old_ids = order
    cdef NameList result = NameList()
    cdef Buffer name = Buffer(NULL, 0, 0)
    cdef char digest[DIGEST_SIZE]
    try:
        for j in range(names.count):
            i = old_ids[j]
            if not is_hidden[i]:
                result.push(name_text(names, i), name_size(names, i))
                continue
            name.size = 0
            if head_ids[i] >= 0:
                append(&name, name_text(heads, head_ids[i]), name_size(heads, head_ids[i]))
            store_digest(digest, digests[i])
            append(&name, digest, DIGEST_SIZE)
            result.push(name.data, name.size)
    finally:
        free(name.data)

    # Two names that share a digest, by a chance of 2^−61, become one.
    table = Names()
    table.reserve(result.count, result.n_digests)
    new_ids = table.ids_of(result, True)
    return table, order[np.diff(np.maximum.accumulate(new_ids), prepend=-1) > 0]


def hash_runs(const int32_t[::1] ids not None, const int64_t[::1] starts not None):
    """Return a hash of the ids between each two starts."""
    edges = np.asarray(starts)
    if not len(edges) or edges[0] < 0 or edges[len(edges) - 1] > ids.shape[0] or (
            np.diff(edges) < 0).any():
        raise ValueError("the starts must rise within the ids")
    array = np.empty(len(edges) - 1, np.uint64)
    cdef uint64_t[::1] hashes = array
    cdef uint64_t state
    cdef int64_t i, j
    with nogil:
        for i in range(hashes.shape[0]):
            state = 1
            for j in range(starts[i], starts[i + 1]):
                state = mix_bits(state + <uint64_t> ids[j])
            hashes[i] = mix_bits(state)
    return array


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
