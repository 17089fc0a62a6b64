"""Parses `label [qid:N] [sid:N] [cost:X] index:value ... [# comment]`."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport qsort

from .memory cimport prefetch
from .names cimport Names, number_of
from .numbers cimport NUMBER_ROOM, is_digit, read_double, read_unsigned, write_unsigned
from .text cimport count_lines, ends_word, find_byte, refuse, skip_blanks, starts_with, word_end

import numpy as np

cdef double LARGEST_VALUE = 1e38


cdef struct Pair:
    uint64_t index
    double value


cdef int by_index(const void* one, const void* other) noexcept nogil:
    cdef uint64_t a = (<const Pair*> one).index, b = (<const Pair*> other).index
    return (a > b) - (a < b)


cdef inline bint ends_item(const char* p) noexcept nogil:
    return p != NULL and (ends_word(p[0]) or p[0] == c'#')


@cython.final
cdef class Block:
    """The rows of a block, with indices ascending and zero values left out."""

    cdef readonly Names label_names
    cdef readonly bint all_ones
    cdef int64_t n_rows, n_pairs
    cdef int64_t[::1] row_starts, row_lines
    cdef int32_t[::1] row_labels
    cdef uint64_t[::1] row_qids
    cdef unsigned char[::1] row_has_qid, row_after_blank
    cdef double[::1] row_costs
    cdef Pair* pairs
    cdef object storage

    def __cinit__(self, bytes text):
        cdef int64_t line, n_lines = count_lines(text)
        self.label_names = Names()
        self.all_ones = True
        self.row_starts = np.zeros(n_lines + 1, np.int64)
        self.row_lines = np.empty(n_lines, np.int64)
        self.row_labels = np.empty(n_lines, np.int32)
        self.row_qids = np.zeros(n_lines, np.uint64)
        self.row_has_qid = np.zeros(n_lines, np.uint8)
        self.row_after_blank = np.zeros(n_lines + 1, np.uint8)
        self.row_costs = np.ones(n_lines)

        cdef double[::1] storage = np.empty(2 * (len(text) // 4 + 1))  # "1:1 " is the shortest pair
        self.storage = storage
        self.pairs = <Pair*> &storage[0]

        cdef const char* p = text
        cdef const char* end = p + len(text)
        with nogil:
            for line in range(n_lines):
                p = skip_blanks(p)
                if p[0] == c'\n':
                    self.row_after_blank[self.n_rows] = True
                elif p[0] != c'#':
                    p = self.read_row(p, line)
                p = find_byte(p, end, c'\n') + 1

    cdef const char* read_row(self, const char* p, int64_t line) except NULL nogil:
        """Store the row that starts at p, and return where its comment or its line feed is."""
        cdef const char* item = p
        cdef int64_t row = self.n_rows
        cdef bint has_cost = False, ascending = True, ones = True
        cdef Pair* first = self.pairs + self.n_pairs
        cdef Pair* pair = first
        cdef uint64_t index = 0, previous = 0
        cdef double value = 0

        while not ends_item(p) and p[0] != c':':
            p += 1
        if p[0] == c':':  # The row has no label.
            self.row_labels[row] = -1
            p = item
        else:
            self.row_labels[row] = number_of(self.label_names, item, p - item, True)

        while True:
            item = p = skip_blanks(p)
            if is_digit(p[0]):
                p = read_unsigned(p, &index)
                if p == NULL:
                    refuse(line, "the index of {} does not fit in 64 bits", item, word_end(item))
                if p[0] != c':':
                    refuse(line, "expected index:value, found {}", item, word_end(item))

                if p[1] == c'1' and p[2] == c' ':  # by far the commonest value
                    value = 1
                    p += 2
                else:
                    p = read_double(p + 1, &value)
                    if not ends_item(p) or fabs(value) > LARGEST_VALUE:
                        refuse(line, "the value of {} is not a number like -1.5 or 2e-3, "
                               "within ±1e38", item, word_end(item))
                    ones &= value == 1

                ascending &= (index > previous) | (pair == first)
                previous = index
                pair.index = index
                pair.value = value
                pair += 1
            elif p[0] == c'\n' or p[0] == c'#':
                break
            elif starts_with(p, b"qid:") and not self.row_has_qid[row]:
                self.row_has_qid[row] = True
                p = read_unsigned(p + 4, &self.row_qids[row])
                if not ends_item(p):
                    refuse(line, "{} is not a whole number below 2^64", item, word_end(item))
            elif starts_with(p, b"cost:") and not has_cost:
                has_cost = True
                p = read_double(p + 5, &self.row_costs[row])
                if not ends_item(p) or not 0 <= self.row_costs[row] <= LARGEST_VALUE:
                    refuse(line, "{} is not a number of 0 or more", item, word_end(item))
            elif starts_with(p, b"sid:") and ends_item(read_unsigned(p + 4, &index)):
                p = read_unsigned(p + 4, &index)
            else:
                refuse(line, "expected index:value, or one each of qid: and cost:, found {}",
                       item, word_end(item))

        if ascending and ones:
            self.n_pairs += pair - first
        else:
            self.n_pairs += self.tidy(first, pair - first, ascending, line)
        self.row_lines[row] = line
        self.row_starts[row + 1] = self.n_pairs
        self.n_rows += 1
        return p

    cdef int64_t tidy(self, Pair* pairs, int64_t n, bint ascending, int64_t line) except -1 nogil:
        """Sort a row and drop its zeros. Return the number of pairs left."""
        cdef int64_t i, kept = 0
        cdef char digits[NUMBER_ROOM]
        cdef bint ones = True
        if not ascending:
            qsort(pairs, n, sizeof(Pair), by_index)
            for i in range(1, n):
                if pairs[i].index == pairs[i - 1].index:
                    refuse(line, "index {} occurs twice; give it one value", digits,
                           write_unsigned(digits, pairs[i].index, 1))

        for i in range(n):
            if pairs[i].value != 0:
                pairs[kept] = pairs[i]
                ones &= pairs[i].value == 1
                kept += 1
        self.all_ones &= ones
        return kept

    def rows(self):
        """Return (starts, lines, labels, qids, has_qid, after_blank, costs). No label gives −1.

        starts and after_blank have one more item, for what follows the last row.
        """
        n = self.n_rows
        return (
            np.asarray(self.row_starts)[:n + 1],
            np.asarray(self.row_lines)[:n],
            np.asarray(self.row_labels)[:n],
            np.asarray(self.row_qids)[:n],
            np.asarray(self.row_has_qid)[:n].view(bool),
            np.asarray(self.row_after_blank)[:n + 1].view(bool),
            np.asarray(self.row_costs)[:n],
        )

    def values(self):
        return np.asarray(self.storage)[1:2 * self.n_pairs:2].copy()


@cython.final
cdef class IndexNumbering:
    """Gives feature ids to indices. A feature's name is its index in decimal."""

    cdef Names features
    cdef bint grow
    cdef int32_t[::1] known  # id + 2 by index, or 0: a short cut for indices that are not huge

    def __cinit__(self, Names features not None, bint grow):
        self.features = features
        self.grow = grow
        self.known = np.zeros(4096, np.int32)

    def ids(self, Block block not None):
        """Return an id for each pair of the block, or −1 if it is new and names may not grow."""
        ids = np.empty(block.n_pairs, np.int32)
        cdef int32_t[::1] out = ids
        cdef const Pair* pairs = block.pairs
        cdef int64_t[::1] unseen = np.empty(block.n_pairs, np.int64)
        cdef int64_t i, j, n_unseen = 0
        cdef uint64_t index, reach = self.known.shape[0], largest = 0
        cdef char digits[NUMBER_ROOM]
        cdef Names names = Names()  # of the unseen indices

        with nogil:
            # Look up the indices that are known, and give the others an id among `names`.
            for j in range(out.shape[0]):
                if j + 32 < out.shape[0] and pairs[j + 32].index < reach:
                    prefetch(&self.known[pairs[j + 32].index])
                out[j] = self.known[pairs[j].index] - 2 if pairs[j].index < reach else -2
                if out[j] == -2:
                    unseen[n_unseen] = j
                    n_unseen += 1
            for i in range(n_unseen):
                index = pairs[unseen[i]].index
                largest = max(largest, index)
                out[unseen[i]] = number_of(names, digits, write_unsigned(digits, index, 1) - digits,
                                           True)

        # Turn those into the features' ids, and remember them in a table of a bounded size.
        cdef const int32_t[::1] found = self.features.ids_of(names, self.grow)
        if largest >= reach and reach < 8 * <uint64_t> self.features.count:
            reach = min(2 * min(largest, 1ULL << 40), 16 * <uint64_t> self.features.count)
            self.known = np.pad(self.known, (0, reach - self.known.shape[0]))
        for i in range(n_unseen):
            j = unseen[i]
            out[j] = found[out[j]]
            if pairs[j].index < reach:
                self.known[pairs[j].index] = out[j] + 2
        return ids
