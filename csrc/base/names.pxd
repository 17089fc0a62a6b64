from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .memory cimport Buffer, prefetch


cdef packed struct DigestSlot:
    uint64_t digest
    int32_t number  # id + 1, or 0


cdef class NameList:
    cdef Buffer text
    cdef Buffer ends  # int64: name i is text[ends[i]:ends[i + 1]]
    cdef int32_t count
    cdef readonly int32_t n_digests

    cdef int32_t push(self, const char* name, Py_ssize_t size) except -1 nogil


cdef class Names(NameList):
    cdef uint64_t* slots  # for the plain names: hash << 32 | id + 1, or 0
    cdef uint64_t mask
    cdef DigestSlot* digest_slots  # for all the names; NULL until index_digests is called
    cdef uint64_t digest_mask

    cdef int32_t find(self, const char* name, Py_ssize_t size, uint32_t code) noexcept nogil
    cdef int32_t intern(self, const char* name, Py_ssize_t size, uint32_t code) except -1 nogil
    cdef int index_digests(self) except -1 nogil
    cdef int32_t find_plain(self, const char* name, Py_ssize_t size, uint32_t code) noexcept nogil
    cdef int32_t add_new(self, const char* name, Py_ssize_t size, uint32_t code,
                         uint64_t digest) except -1 nogil
    cdef int resize(self, uint64_t n_slots) except -1 nogil
    cdef int resize_digests(self, uint64_t n_slots) except -1 nogil
    cdef int number_run(self, NameList other, int32_t first, int count, bint grow,
                        int32_t* out) except -1 nogil


cdef bytes name_bytes(name)


cdef inline const char* name_text(NameList names, int64_t i) noexcept nogil:
    return names.text.data + (<int64_t*> names.ends.data)[i]


cdef inline Py_ssize_t name_size(NameList names, int64_t i) noexcept nogil:
    return (<int64_t*> names.ends.data)[i + 1] - (<int64_t*> names.ends.data)[i]


cdef inline void prefetch_digest(Names names, uint64_t digest) noexcept nogil:
    prefetch(names.digest_slots + (digest & names.digest_mask))


cdef inline int32_t find_digest(Names names, uint64_t digest) noexcept nogil:
    """Return the id of the name that has this digest, or −1. Call index_digests first."""
    cdef uint64_t at = digest & names.digest_mask
    while names.digest_slots[at].number and names.digest_slots[at].digest != digest:
        at = (at + 1) & names.digest_mask
    return names.digest_slots[at].number - 1


cdef inline uint64_t mix_bits(uint64_t state) noexcept nogil:
    state *= 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)


cdef inline uint32_t hash_name(const char* name, Py_ssize_t size) noexcept nogil:
    cdef uint64_t state = mix_bits(size), word = 0
    cdef uint32_t head, tail
    cdef Py_ssize_t i = 0
    if size >= 8:
        while i + 8 < size:
            memcpy(&word, name + i, 8)
            state = mix_bits(state ^ word)
            i += 8
        memcpy(&word, name + size - 8, 8)
    elif size >= 4:
        memcpy(&head, name, 4)
        memcpy(&tail, name + size - 4, 4)
        word = <uint64_t> head << 32 | tail
    elif size > 0:
        word = (<unsigned char> name[0] << 16 | <unsigned char> name[size >> 1] << 8
                | <unsigned char> name[size - 1])
    return <uint32_t> mix_bits(mix_bits(state ^ word))


cdef inline int32_t number_of(Names names, const char* name, Py_ssize_t size,
                              bint grow) except -2 nogil:
    """Return the name's id. A new name is added if grow is set, and gives −1 if not."""
    if grow:
        return names.intern(name, size, hash_name(name, size))
    return names.find(name, size, hash_name(name, size))
