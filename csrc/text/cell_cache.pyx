"""A table of fixed size, from a cell of text in a column to a record of whole cache lines.

A record is known by the number of its first line. The caller sees to it that there is room.
"""

cimport cython
from libc.string cimport memset

from .memory cimport release, zeroed


@cython.final
cdef class CellCache:
    def __cinit__(self, Py_ssize_t most_lines, int least_record_lines):
        if not 0 < least_record_lines < most_lines < 1 << 27:
            raise MemoryError("the template has too many places for so many labels")
        self.most_lines = most_lines
        self.n_lines = 1  # line 0 is no record
        self.pool = <char*> zeroed(most_lines * LINE)

        most_cells = most_lines // least_record_lines
        self.mask = 2 ** (3 * most_cells // 2).bit_length() - 1
        self.slots = <Slot*> zeroed((<size_t> self.mask + 1) * sizeof(Slot))

    def __dealloc__(self):
        release(self.pool)
        release(self.slots)

    cdef int32_t add(self, const Cell* cell, int n_lines) noexcept nogil:
        """Make a record for a cell that has none. It may take MOST_TAIL_LINES more."""
        cdef Py_ssize_t tail = max(0, <Py_ssize_t> cell.key.size - HEAD_BYTES)
        if tail > MOST_TAIL_LINES * LINE:
            return self.add_unlisted(n_lines)

        self.n_lines += (tail + LINE - 1) // LINE
        cdef int32_t record = self.add_unlisted(n_lines)
        memcpy(record_at(self, record), &cell.key, sizeof(Key))
        if tail:
            memcpy(record_at(self, record) - tail, cell.text + HEAD_BYTES, tail)

        cdef uint32_t at = cell.code & self.mask
        while self.slots[at].record != NO_RECORD:
            at = (at + 1) & self.mask
        self.slots[at] = Slot(cell.code, record)
        self.n_cells += 1
        return record

    cdef int32_t add_unlisted(self, int n_lines) noexcept nogil:
        self.n_lines += n_lines
        return self.n_lines - n_lines

    cdef void empty(self) noexcept nogil:
        memset(self.slots, 0, (<size_t> self.mask + 1) * sizeof(Slot))
        self.n_lines = 1
        self.n_cells = 0
