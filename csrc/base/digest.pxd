# A name that is kept as a digest has the form HEAD, 0xFF, DIGEST. No UTF-8 text holds that byte.
# The head is the start of the name's template line, and plays no part in matching. The digest's
# eight bytes come most significant first, and a file spells them in URL-safe base 64.
from libc.stdint cimport uint64_t

cdef extern from "digest.h" nogil:
    ctypedef struct Fingerprint:
        uint64_t value, shift

    Fingerprint fingerprint_of(const char* text, size_t size)
    uint64_t followed_by(uint64_t value, Fingerprint next)
    uint64_t digest_of_fingerprint(uint64_t value)

cdef enum:
    DIGEST_MARK = 0xFF
    DIGEST_SIZE = 9  # with the mark


cdef inline bint is_digest(const char* name, Py_ssize_t size) noexcept nogil:
    return size >= DIGEST_SIZE and <unsigned char> name[size - DIGEST_SIZE] == DIGEST_MARK


cdef inline uint64_t digest_of(const char* name, Py_ssize_t size) noexcept nogil:
    """Return the digest of a name in either form."""
    if not is_digest(name, size):
        return digest_of_fingerprint(fingerprint_of(name, size).value)
    cdef uint64_t digest = 0
    cdef int i
    name += size - 8
    for i in range(8):
        digest = digest << 8 | <unsigned char> name[i]
    return digest


cdef inline void store_digest(char* out, uint64_t digest) noexcept nogil:
    cdef int i
    out[0] = <char> DIGEST_MARK
    for i in range(8):
        out[1 + i] = <char> (digest >> (56 - 8 * i))
