"""A table of UTF-8 names, numbered in order of arrival, with no Python object for each."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcmp

from .memory cimport append, prefetch, release, zeroed

import numpy as np

cdef enum:
    RUN = 32


@cython.final
cdef class Names:
    """Any number of threads may look names up, as long as none is adding."""

    def __cinit__(self):
        cdef int64_t start = 0
        append(&self.ends, &start, sizeof(int64_t))
        append(&self.text, b"", 0)
        self.resize(64)

    def __init__(self, names=()):
        for name in names:
            self.add(name)

    def __dealloc__(self):
        free(self.text.data)
        free(self.ends.data)
        release(self.slots)

    cdef int32_t find(self, const char* name, Py_ssize_t size, uint32_t code) noexcept nogil:
        cdef uint64_t at = code & self.mask
        cdef int32_t i
        while self.slots[at]:
            if self.slots[at] >> 32 == code:
                i = <int32_t> <uint32_t> self.slots[at] - 1
                if name_size(self, i) == size and memcmp(name_text(self, i), name, size) == 0:
                    return i
            at = (at + 1) & self.mask
        return -1

    cdef int32_t intern(self, const char* name, Py_ssize_t size, uint32_t code) except -1 nogil:
        cdef int32_t known = self.find(name, size, code)
        if known >= 0:
            return known
        if self.count == 0x7FFFFFFE:
            with gil:
                raise MemoryError("more than 2^31 names")
        if 3 * <uint64_t> self.count > 2 * self.mask:
            self.resize((4 if self.mask < 1 << 22 else 2) * (self.mask + 1))
        append(&self.text, name, size)
        cdef int64_t end = self.text.size
        append(&self.ends, &end, sizeof(int64_t))
        self.count += 1
        place(self.slots, self.mask, <uint64_t> code << 32 | <uint64_t> self.count)
        return self.count - 1

    cdef int resize(self, uint64_t n_slots) except -1 nogil:
        cdef uint64_t* slots = <uint64_t*> zeroed(n_slots * sizeof(uint64_t))
        cdef uint64_t at
        if self.slots != NULL:
            for at in range(self.mask + 1):
                if self.slots[at]:
                    place(slots, n_slots - 1, self.slots[at])
            release(self.slots)
        self.slots, self.mask = slots, n_slots - 1
        return 0

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t i):
        if not 0 <= i < self.count:
            raise IndexError(i)
        return name_text(self, i)[:name_size(self, i)].decode()

    def __reduce__(self):
        return unpack, (self.text.data[:self.text.size], self.ends.data[:self.ends.size])

    def add(self, str name not None):
        cdef bytes text = name.encode()
        return number_of(self, text, len(text), True)

    def get(self, str name not None):
        """The id of a name, or −1."""
        cdef bytes text = name.encode()
        return number_of(self, text, len(text), False)

    def ids_of(self, Names other not None, bint grow=False):
        """For each name of other, its id here. New names are added if grow is set, or give −1."""
        ids = np.empty(other.count, np.int32)
        cdef int32_t[::1] out = ids
        cdef uint32_t codes[RUN]
        cdef const char* name
        cdef Py_ssize_t size
        cdef int32_t i, first = 0, end
        with nogil:
            while first < out.shape[0]:  # in runs, so that the waits for slots overlap
                end = first + min(<int32_t> RUN, out.shape[0] - first)
                for i in range(first, end):
                    codes[i - first] = hash_name(name_text(other, i), name_size(other, i))
                    prefetch(self.slots + (codes[i - first] & self.mask))
                for i in range(first, end):
                    name, size = name_text(other, i), name_size(other, i)
                    if grow:
                        out[i] = self.intern(name, size, codes[i - first])
                    else:
                        out[i] = self.find(name, size, codes[i - first])
                first = end
        return ids

    def copy(self):
        cdef Names twin = Names()
        twin.resize(self.mask + 1)
        memcpy(twin.slots, self.slots, (self.mask + 1) * sizeof(uint64_t))
        twin.ends.size = 0
        append(&twin.ends, self.ends.data, self.ends.size)
        append(&twin.text, self.text.data, self.text.size)
        twin.count = self.count
        return twin


cdef inline void place(uint64_t* slots, uint64_t mask, uint64_t slot) noexcept nogil:
    cdef uint64_t at = (slot >> 32) & mask
    while slots[at]:
        at = (at + 1) & mask
    slots[at] = slot


def unpack(bytes text not None, bytes packed_ends not None):
    cdef const int64_t[::1] ends = np.frombuffer(packed_ends, np.int64)
    cdef Names names = Names()
    cdef Py_ssize_t i
    for i in range(ends.shape[0] - 1):
        if not 0 <= ends[i] <= ends[i + 1] <= len(text):
            raise ValueError("damaged name table")
        number_of(names, <const char*> text + ends[i], ends[i + 1] - ends[i], True)
    return names
