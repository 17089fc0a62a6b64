"""Tables of UTF-8 names, numbered in order of arrival, with no Python object for each.

A name may be held as its one-way digest, in the form that digest.pxd gives. A look-up matches
either form with either, so a table holds each name once, in the form that came first.
"""

cimport cython
from libc.stdlib cimport free

from .digest cimport DIGEST_MARK, DIGEST_SIZE, digest_of, is_digest
from .memory cimport append, release, zeroed

import numpy as np

cdef enum:
    RUN = 128  # names that are looked up together, so that the waits for their slots overlap
    # Means over the buckets. Most searches for a pair of words fail, and stop at one with room.
    USUAL_IN_BUCKET = 2
    MOST_IN_BUCKET = 3


class Digest(str):
    """A name that is known only by its digest: its head, a backslash, # and base 64."""

    __slots__ = ()


cdef bytes name_bytes(name):
    if not isinstance(name, Digest):
        return str.encode(name)
    from base64 import urlsafe_b64decode

    head, _, digits = name.rpartition("\\#")
    digest = urlsafe_b64decode(f"{digits}=")
    if len(digest) != DIGEST_SIZE - 1:
        raise ValueError(f"{name!r} is no digest")
    return head.encode() + bytes([DIGEST_MARK]) + digest


cdef object name_string(const char* name, Py_ssize_t size):
    if not is_digest(name, size):
        return name[:size].decode()
    from base64 import urlsafe_b64encode

    digits = urlsafe_b64encode(name[size - DIGEST_SIZE + 1:size]).decode().rstrip("=")
    return Digest(name[:size - DIGEST_SIZE].decode() + "\\#" + digits)


cdef class NameList:
    """Names that cannot be looked up, and may repeat."""

    def __cinit__(self):
        cdef int64_t start = 0
        append(&self.ends, &start, sizeof(int64_t))
        append(&self.text, b"", 0)

    def __dealloc__(self):
        free(self.text.data)
        free(self.ends.data)

    cdef int32_t push(self, const char* name, Py_ssize_t size) except -1 nogil:
        if self.count == 0x7FFFFFFE:
            with gil:
                raise MemoryError("more than 2^31 names")
        append(&self.text, name, size)
        cdef int64_t end = self.text.size
        append(&self.ends, &end, sizeof(int64_t))
        self.n_digests += is_digest(name, size)
        self.count += 1
        return self.count - 1

    cdef void clear(self) noexcept nogil:
        """Empty a list. This is not for a table, whose slots it would leave."""
        self.text.size = 0
        self.ends.size = sizeof(int64_t)
        self.count = 0
        self.n_digests = 0

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t i):
        if not 0 <= i < self.count:
            raise IndexError(i)
        return name_string(name_text(self, i), name_size(self, i))

    def packed(self):
        """Return all the names as one text, and the offset in it of each and of its end."""
        offsets = np.frombuffer(self.ends.data[:self.ends.size], np.int64)
        return self.text.data[:self.text.size], offsets

    def is_digest(self):
        """Flag the names that are held as digests."""
        array = np.zeros(self.count, np.uint8)
        cdef unsigned char[::1] flags = array
        cdef int32_t i
        if self.n_digests:
            for i in range(self.count):
                flags[i] = is_digest(name_text(self, i), name_size(self, i))
        return array.view(bool)

    def listed(self, ids):
        """Return a list of the names that have these ids, in that order."""
        cdef const int64_t[::1] chosen = np.ascontiguousarray(ids, np.int64)
        cdef NameList listed = NameList()
        cdef Py_ssize_t i
        for i in range(chosen.shape[0]):
            if not 0 <= chosen[i] < self.count:
                raise IndexError(chosen[i])
            listed.push(name_text(self, chosen[i]), name_size(self, chosen[i]))
        return listed

    def take(self, ids):
        """Return a table of the names that have these ids, in that order."""
        return Names(self.listed(ids))


@cython.final
cdef class Names(NameList):
    """Any number of threads may look names up, as long as none is adding."""

    def __cinit__(self):
        self.resize(64)

    def __init__(self, names=()):
        if isinstance(names, NameList):
            self.reserve(len(names), names.n_digests)
            self.ids_of(names, True)
            return
        for name in names:
            self.add(name)

    def __dealloc__(self):
        release(self.slots)
        release(self.buckets)

    cdef int32_t find_plain(self, const char* name, Py_ssize_t size, uint32_t code) noexcept nogil:
        cdef uint64_t at = code & self.mask
        cdef int32_t i
        while self.slots[at]:
            if self.slots[at] >> 32 == code:
                i = <int32_t> <uint32_t> self.slots[at] - 1
                if name_size(self, i) == size and same_bytes(name_text(self, i), name, size):
                    return i
            at = (at + 1) & self.mask
        return -1

    cdef int32_t find(self, const char* name, Py_ssize_t size, uint32_t code) noexcept nogil:
        """Return the id of a plain name whose hash_name is code, or −1."""
        cdef int32_t known = self.find_plain(name, size, code)
        if known < 0 and self.n_digests:
            return find_digest(self, digest_of(name, size))
        return known

    cdef int32_t intern(self, const char* name, Py_ssize_t size, uint32_t code) except -1 nogil:
        """Return the id of a name in either form, which is added if it is new."""
        cdef int32_t known = self.find_plain(name, size, code)
        cdef uint64_t digest = 0
        if known >= 0:
            return known
        if self.buckets != NULL or is_digest(name, size):
            self.index_digests()
            digest = digest_of(name, size)
            known = find_digest(self, digest)
        return known if known >= 0 else self.add_new(name, size, code, digest)

    cdef int32_t add_new(self, const char* name, Py_ssize_t size, uint32_t code,
                         uint64_t digest) except -1 nogil:
        cdef int32_t i = self.push(name, size)
        if not is_digest(name, size):
            if is_crowded(self.count - self.n_digests, self.mask):
                self.resize(enlarged(self.mask))
            place(self.slots, self.mask, <uint64_t> code << 32 | <uint64_t> (i + 1))
        if self.buckets != NULL:
            if self.count > MOST_IN_BUCKET * self.n_buckets:
                self.resize_buckets(2 * buckets_for(self.count))
            place_digest(self.buckets, self.n_buckets, digest, i + 1)
        return i

    cdef int resize(self, uint64_t n_slots) except -1 nogil:
        cdef uint64_t* slots = <uint64_t*> zeroed(n_slots * sizeof(uint64_t))
        cdef uint64_t at
        if self.slots != NULL:
            for at in range(self.mask + 1):
                if self.slots[at]:
                    place(slots, n_slots - 1, self.slots[at])
            release(self.slots)
        self.slots = slots
        self.mask = n_slots - 1
        return 0

    cdef int resize_buckets(self, uint64_t n_buckets) except -1 nogil:
        cdef Bucket* buckets = <Bucket*> zeroed(n_buckets * sizeof(Bucket))
        cdef const Bucket* old
        cdef uint64_t at
        cdef int i
        for at in range(self.n_buckets):
            old = self.buckets + at
            for i in range(old.size):
                place_digest(buckets, n_buckets, old.digests[i], old.numbers[i])
        release(self.buckets)
        self.buckets = buckets
        self.n_buckets = n_buckets
        return 0

    cdef int index_digests(self) except -1 nogil:
        """Let find_digest work from now on. Hold the GIL if other threads may be looking."""
        if self.buckets != NULL:
            return 0
        cdef uint64_t n_buckets = buckets_for(self.count)
        cdef Bucket* buckets = <Bucket*> zeroed(n_buckets * sizeof(Bucket))
        cdef uint64_t digests[RUN]
        cdef int32_t first = 0, i, n
        while first < self.count:
            n = min(<int32_t> RUN, self.count - first)
            for i in range(n):
                digests[i] = digest_of(name_text(self, first + i), name_size(self, first + i))
                prefetch(buckets + own_bucket(digests[i], n_buckets))
            for i in range(n):
                place_digest(buckets, n_buckets, digests[i], first + i + 1)
            first += n
        self.n_buckets = n_buckets
        self.buckets = buckets
        return 0

    def reserve(self, int64_t n_names, int64_t n_digests):
        """Make room for so many names in all, of which so many are digests."""
        cdef uint64_t n_slots = self.mask + 1
        while is_crowded(n_names - n_digests, n_slots - 1):
            n_slots *= 2
        if n_slots > self.mask + 1:
            self.resize(n_slots)
        if n_digests:
            self.index_digests()
            if buckets_for(n_names) > self.n_buckets:
                self.resize_buckets(buckets_for(n_names))

    def __reduce__(self):
        return unpack, self.packed()

    def add(self, name):
        cdef bytes text = name_bytes(name)
        return number_of(self, text, len(text), True)

    def get(self, name):
        """Return the id of a name, or −1."""
        cdef bytes text = name_bytes(name)
        if not is_digest(text, len(text)):
            return number_of(self, text, len(text), False)
        self.index_digests()
        return find_digest(self, digest_of(text, len(text)))

    def ids_of(self, NameList other not None, bint grow=False):
        """Return the id here of each name of other. A new name is added if grow is set, and
        gives −1 if not."""
        ids = np.empty(other.count, np.int32)
        cdef int32_t[::1] out = ids
        if other.n_digests:
            self.index_digests()
        with nogil:
            self.number_all(other, grow, &out[0])
        return ids

    cdef int number_all(self, NameList other, bint grow, int32_t* out) except -1 nogil:
        """Do the work of ids_of. If the other holds digests, call index_digests first."""
        cdef int32_t first = 0, n, count = other.count
        while first < count:
            n = min(<int32_t> RUN, count - first)
            self.number_run(other, first, n, grow, out + first)
            first += n
        return 0

    cdef void prefetch_matches(self, const uint32_t* codes, int count) noexcept nogil:
        """Fetch the names that these codes will be compared with, in two steps."""
        cdef int32_t ids[RUN]
        cdef uint64_t slot
        cdef int i, n = 0
        for i in range(count):
            slot = self.slots[codes[i] & self.mask]
            ids[n] = <int32_t> <uint32_t> slot - 1
            n += slot != 0 and slot >> 32 == codes[i]
        for i in range(n):
            prefetch(<int64_t*> self.ends.data + ids[i])
        for i in range(n):
            prefetch(name_text(self, ids[i]))

    cdef int number_run(self, NameList other, int32_t first, int count, bint grow,
                        int32_t* out) except -1 nogil:
        cdef bint by_digest = self.n_digests or other.n_digests
        cdef uint32_t codes[RUN]
        cdef uint64_t digests[RUN]
        cdef const char* name
        cdef Py_ssize_t size
        cdef int i
        for i in range(count):
            name = name_text(other, first + i)
            size = name_size(other, first + i)
            codes[i] = hash_name(name, size)
            if by_digest:
                digests[i] = digest_of(name, size)
                prefetch_digest(self, digests[i])
            else:
                prefetch(self.slots + (codes[i] & self.mask))
        if not by_digest:
            self.prefetch_matches(codes, count)

        for i in range(count):
            name = name_text(other, first + i)
            size = name_size(other, first + i)
            if by_digest:
                out[i] = find_digest(self, digests[i])
                if grow and out[i] < 0:
                    out[i] = self.add_new(name, size, codes[i], digests[i])
            elif grow:
                out[i] = self.intern(name, size, codes[i])
            else:
                out[i] = self.find_plain(name, size, codes[i])
        return 0

    def reveal(self, NameList other not None):
        """Spell out the digests whose names the other holds plainly. No id changes."""
        cdef int32_t[::1] sources = None
        cdef int32_t i, own
        cdef const char* name
        cdef Py_ssize_t size
        for i in range(other.count if self.n_digests else 0):
            name = name_text(other, i)
            size = name_size(other, i)
            if is_digest(name, size) or self.find_plain(name, size, hash_name(name, size)) >= 0:
                continue
            own = find_digest(self, digest_of(name, size))
            if own >= 0:
                if sources is None:
                    sources = np.full(self.count, -1, np.int32)
                sources[own] = i
        if sources is None:
            return

        cdef NameList listed = NameList()
        for i in range(self.count):
            if sources[i] < 0:
                listed.push(name_text(self, i), name_size(self, i))
            else:
                listed.push(name_text(other, sources[i]), name_size(other, sources[i]))

        cdef Names new = Names(listed)
        self.text, new.text = new.text, self.text
        self.ends, new.ends = new.ends, self.ends
        self.slots, new.slots = new.slots, self.slots
        self.mask = new.mask
        self.n_digests = new.n_digests

    def copy(self):
        cdef Names twin = Names()
        twin.resize(self.mask + 1)
        memcpy(twin.slots, self.slots, (self.mask + 1) * sizeof(uint64_t))
        if self.n_digests:
            twin.resize_buckets(self.n_buckets)
            memcpy(twin.buckets, self.buckets, self.n_buckets * sizeof(Bucket))
        twin.ends.size = 0
        append(&twin.ends, self.ends.data, self.ends.size)
        append(&twin.text, self.text.data, self.text.size)
        twin.count = self.count
        twin.n_digests = self.n_digests
        return twin


cdef inline bint is_crowded(uint64_t n_names, uint64_t mask) noexcept nogil:
    return 3 * n_names > 2 * mask


cdef inline uint64_t enlarged(uint64_t mask) noexcept nogil:
    return (4 if mask < 1 << 22 else 2) * (mask + 1)


cdef inline uint64_t buckets_for(uint64_t n_names) noexcept nogil:
    return 1 + n_names // USUAL_IN_BUCKET


cdef inline void place(uint64_t* slots, uint64_t mask, uint64_t slot) noexcept nogil:
    cdef uint64_t at = (slot >> 32) & mask
    while slots[at]:
        at = (at + 1) & mask
    slots[at] = slot


cdef inline void place_digest(Bucket* buckets, uint64_t n_buckets, uint64_t digest,
                              int32_t number) noexcept nogil:
    cdef uint64_t at = own_bucket(digest, n_buckets)
    while buckets[at].size == BUCKET_SIZE:
        at = at + 1 if at + 1 < n_buckets else 0
    cdef Bucket* bucket = buckets + at
    bucket.digests[bucket.size] = digest
    bucket.numbers[bucket.size] = number
    bucket.size += 1


def unpack(bytes text not None, const int64_t[::1] ends not None):
    cdef NameList listed = NameList()
    cdef Py_ssize_t i
    for i in range(ends.shape[0] - 1):
        if not 0 <= ends[i] <= ends[i + 1] <= len(text):
            raise ValueError("damaged name table")
        listed.push(<const char*> text + ends[i], ends[i + 1] - ends[i])
    return Names(listed)
