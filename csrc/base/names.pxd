from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from .memory cimport Buffer, prefetch


cdef enum:
    BUCKET_SIZE = 5


# One cache line of the table of digests. A digest whose own bucket is full lies in a later one.
cdef struct Bucket:
    uint64_t digests[BUCKET_SIZE]
    int32_t numbers[BUCKET_SIZE]  # id + 1, or 0
    int32_t size


cdef class NameList:
    cdef Buffer text
    cdef Buffer ends  # int64: name i is text[ends[i]:ends[i + 1]]
    cdef int32_t count
    cdef readonly int32_t n_digests

    cdef int32_t push(self, const char* name, Py_ssize_t size) except -1 nogil
    cdef void clear(self) noexcept nogil


cdef class Names(NameList):
    cdef uint64_t* slots  # for the plain names: hash << 32 | id + 1, or 0
    cdef uint64_t mask
    cdef Bucket* buckets  # for all the names; NULL until index_digests is called
    cdef uint64_t n_buckets

    cdef int32_t find(self, const char* name, Py_ssize_t size, uint32_t code) noexcept nogil
    cdef int32_t intern(self, const char* name, Py_ssize_t size, uint32_t code) except -1 nogil
    cdef int index_digests(self) except -1 nogil
    cdef int32_t find_plain(self, const char* name, Py_ssize_t size, uint32_t code) noexcept nogil
    cdef int32_t add_new(self, const char* name, Py_ssize_t size, uint32_t code,
                         uint64_t digest) except -1 nogil
    cdef int resize(self, uint64_t n_slots) except -1 nogil
    cdef int resize_buckets(self, uint64_t n_buckets) except -1 nogil
    cdef int number_all(self, NameList other, bint grow, int32_t* out) except -1 nogil
    cdef void prefetch_matches(self, const uint32_t* codes, int count) noexcept nogil
    cdef int number_run(self, NameList other, int32_t first, int count, bint grow,
                        int32_t* out) except -1 nogil


cdef bytes name_bytes(name)


cdef inline const char* name_text(NameList names, int64_t i) noexcept nogil:
    return names.text.data + (<int64_t*> names.ends.data)[i]


cdef inline Py_ssize_t name_size(NameList names, int64_t i) noexcept nogil:
    return (<int64_t*> names.ends.data)[i + 1] - (<int64_t*> names.ends.data)[i]


cdef inline uint64_t own_bucket(uint64_t digest, uint64_t n_buckets) noexcept nogil:
    return (digest >> 32) * n_buckets >> 32


cdef inline void prefetch_digest(Names names, uint64_t digest) noexcept nogil:
    prefetch(names.buckets + own_bucket(digest, names.n_buckets))


cdef inline int32_t find_digest(Names names, uint64_t digest) noexcept nogil:
    """Return the id of the name that has this digest, or −1. Call index_digests first."""
    cdef uint64_t at = own_bucket(digest, names.n_buckets)
    cdef const Bucket* bucket
    cdef int32_t number = 0
    cdef int i
    while True:
        # Whether a digest is there cannot be predicted, so masks stand in for branches.
        bucket = names.buckets + at
        for i in range(BUCKET_SIZE):
            number = max(number, bucket.numbers[i] & -<int32_t> (bucket.digests[i] == digest))
        if (number | (BUCKET_SIZE - bucket.size)) != 0:
            return number - 1
        at = at + 1 if at + 1 < names.n_buckets else 0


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


cdef inline bint same_bytes(const char* a, const char* b, Py_ssize_t size) noexcept nogil:
    """Compare as memcmp does, but sooner for short names: two loads of each may overlap."""
    if size > 16:
        return memcmp(a, b, size) == 0
    if size >= 8:
        return memcmp(a, b, 8) == 0 and memcmp(a + size - 8, b + size - 8, 8) == 0
    if size >= 4:
        return memcmp(a, b, 4) == 0 and memcmp(a + size - 4, b + size - 4, 4) == 0
    return size == 0 or (a[0] == b[0] and a[size >> 1] == b[size >> 1]
                         and a[size - 1] == b[size - 1])


cdef inline int32_t number_of(Names names, const char* name, Py_ssize_t size,
                              bint grow) except -2 nogil:
    """Return the name's id. A new name is added if grow is set, and gives −1 if not."""
    if grow:
        return names.intern(name, size, hash_name(name, size))
    return names.find(name, size, hash_name(name, size))
