from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from .memory cimport prefetch
from .names cimport hash_name, mix_bits

cdef extern from * nogil:
    """
    /* The 16 bytes from HEAD_MASKS + 16 - n are n of ones and then zeros. */
    static const unsigned char HEAD_MASKS[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                 255, 255, 255, 255, 255, 255, 255, 255};
    """
    const unsigned char HEAD_MASKS[32]

cdef enum:
    LINE = 64  # bytes
    HEAD_BYTES = 16
    MOST_TAIL_LINES = 4  # a cell that needs more gets a record that is never found again
    NO_RECORD = 0


# A record opens with its cell's key. The rest of a long cell's text lies just before the record.
cdef struct Key:
    uint64_t head[2]  # the first bytes, and then zeros
    uint32_t size, column


cdef struct Cell:
    Key key
    const char* text
    uint32_t code


cdef struct Slot:
    uint32_t code
    int32_t record


cdef class CellCache:
    cdef char* pool
    cdef Py_ssize_t n_lines, most_lines, n_cells
    cdef Slot* slots
    cdef uint32_t mask

    cdef int32_t add(self, const Cell* cell, int n_lines) noexcept nogil
    cdef int32_t add_unlisted(self, int n_lines) noexcept nogil
    cdef void empty(self) noexcept nogil


cdef inline char* record_at(CellCache cache, int32_t record) noexcept nogil:
    return cache.pool + <size_t> record * LINE


cdef inline void read_cell(Cell* cell, const char* text, uint32_t size, Py_ssize_t readable,
                           uint32_t column) noexcept nogil:
    """Fill in a cell. A branch on its size would be unpredictable, so its head is masked."""
    cdef uint64_t masks[2]
    cdef uint32_t n = min(size, <uint32_t> HEAD_BYTES)
    if readable >= HEAD_BYTES:
        memcpy(cell.key.head, text, HEAD_BYTES)
    else:
        cell.key.head[0] = cell.key.head[1] = 0
        memcpy(cell.key.head, text, n)
    memcpy(masks, HEAD_MASKS + HEAD_BYTES - n, HEAD_BYTES)
    cell.key.head[0] &= masks[0]
    cell.key.head[1] &= masks[1]

    cell.key.size = size
    cell.key.column = column
    cell.text = text
    cell.code = <uint32_t> mix_bits(mix_bits(mix_bits(cell.key.head[0]) ^ cell.key.head[1]) + column)
    if size > HEAD_BYTES:
        cell.code ^= hash_name(text + HEAD_BYTES, size - HEAD_BYTES)


cdef inline void prefetch_slot(CellCache cache, const Cell* cell) noexcept nogil:
    prefetch(cache.slots + (cell.code & cache.mask))


cdef inline uint32_t next_candidate(CellCache cache, uint32_t code, uint32_t at) noexcept nogil:
    """Return the first slot from here on that has the code, or is empty."""
    at &= cache.mask
    while cache.slots[at].code != code and cache.slots[at].record != NO_RECORD:
        at = (at + 1) & cache.mask
    return at


cdef inline int32_t likely_record(CellCache cache, const Cell* cell) noexcept nogil:
    return cache.slots[next_candidate(cache, cell.code, cell.code)].record


cdef inline bint is_record_of(CellCache cache, int32_t record, const Cell* cell) noexcept nogil:
    cdef const char* found = record_at(cache, record)
    cdef Py_ssize_t tail = <Py_ssize_t> cell.key.size - HEAD_BYTES
    if record == NO_RECORD or memcmp(found, &cell.key, sizeof(Key)) != 0:
        return False
    return tail <= 0 or memcmp(found - tail, cell.text + HEAD_BYTES, tail) == 0


cdef inline int32_t find_record(CellCache cache, const Cell* cell) noexcept nogil:
    cdef uint32_t at = next_candidate(cache, cell.code, cell.code)
    while cache.slots[at].record != NO_RECORD:
        if is_record_of(cache, cache.slots[at].record, cell):
            break
        at = next_candidate(cache, cell.code, at + 1)
    return cache.slots[at].record
