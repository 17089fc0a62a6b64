"""Scores tokens by a template's features, and does the work on each distinct cell once.

    score[t] = Σ over places p of row[p, the cell at p] + Σ over conjunctions of their weights

A cell's row for a place is the sum of the weights of the rules that read only that place. No name
is spelt out: a feature is found by its digest, which follows from the fingerprints of its parts.
Every sum has a fixed order, so the scores do not depend on what the cache holds.

Tagging waits on memory. So all that is cached about a cell lies together, in one record, and
tokens go through each step in runs, with the next step's memory prefetched.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from .digest cimport Fingerprint, fingerprint_of, followed_by
from .feature_sums cimport FeatureSums
from .memory cimport Buffer, prefetch, prefetch_range, release, reserve, zeroed
from .names cimport hash_name, same_bytes
from .template cimport (
    N_OUTSIDE, CompiledTemplate, Macro, Place, Rule, Span, check_bounds, token_at
)
from .vector cimport Layout, vector_path

import numpy as np

cdef enum:
    LONGEST_RUN = 128  # tokens
    LEAST_KEY_BYTES = 32  # of a record's Key with its text
    NO_RECORD = 0


# A record is some rows of the pool, and is known by the number of its first. It holds:
#   the fingerprints of the views that conjunctions read, a Key, and the cell's text;
#   from the next whole row on, a row of scores for each place in its column that has rules.
cdef struct Key:
    uint16_t column, size


cdef struct Slot:
    uint32_t code
    int32_t record


cdef struct Column:
    bint is_read
    int n_rows  # of scores, in each record
    int32_t* records  # by token
    const char* spans  # of the present tokens
    Py_ssize_t step, end_offset  # in bytes: from a span to the next, and from its start to its end


cdef struct Cell:
    const char* text
    Py_ssize_t size
    uint32_t code


@cython.final
cdef class WordScorer:
    """For one thread at a time. Its cache takes about most_bytes, and is emptied when full."""

    cdef CompiledTemplate template
    cdef FeatureSums weights
    cdef Column* columns
    cdef int32_t* row_of_place  # within a record; 0 for a place that has no rules of its own
    cdef int run_length, head_rows, longest_cell
    cdef Py_ssize_t row_bytes, key_offset

    # The cache. The pool's first rows hold the sums of the present run's conjunctions.
    cdef Layout rows
    cdef Py_ssize_t n_rows, most_rows, rows_per_run
    cdef Slot* slots
    cdef uint32_t mask
    cdef int32_t* outside_records  # [column, outside cell]
    cdef readonly Py_ssize_t n_cached

    # The present tokens.
    cdef const char* text
    cdef Py_ssize_t n_tokens
    cdef int32_t* records  # [column, token]
    cdef int32_t* seen  # [place, token of the run]: the record there

    # Rows that are to be summed, each from the features between two starts.
    cdef Py_ssize_t n_queued
    cdef int64_t* starts
    cdef int32_t* destinations
    cdef Buffer prints, ids, sums

    # The views of one new cell.
    cdef Buffer view_text
    cdef Span* view_spans
    cdef Fingerprint* view_prints

    def __cinit__(self, CompiledTemplate template not None, FeatureSums weights not None,
                  Py_ssize_t most_bytes):
        self.template = template
        self.weights = weights
        self.lay_out_records()
        self.allocate_cache(most_bytes)

        self.seen = <int32_t*> zeroed(template.n_places * self.run_length * sizeof(int32_t))
        self.starts = <int64_t*> zeroed((self.rows_per_run + 1) * sizeof(int64_t))
        self.destinations = <int32_t*> zeroed(self.rows_per_run * sizeof(int32_t))
        self.view_spans = <Span*> zeroed(template.n_views * sizeof(Span))
        self.view_prints = <Fingerprint*> zeroed(template.n_views * sizeof(Fingerprint))

    cdef int lay_out_records(self) except -1:
        cdef CompiledTemplate template = self.template
        if template.n_columns > 0xFFFF:
            raise ValueError("the template reads too many columns")
        self.row_bytes = self.weights.table.layout.stride * sizeof(double)
        self.key_offset = template.n_joined_views * sizeof(Fingerprint)
        self.head_rows = (self.key_offset + LEAST_KEY_BYTES - 1) // self.row_bytes + 1
        self.longest_cell = min(
            self.head_rows * self.row_bytes - self.key_offset - <int> sizeof(Key), 0xFFFF)

        self.columns = <Column*> zeroed(template.n_columns * sizeof(Column))
        self.row_of_place = <int32_t*> zeroed(template.n_places * sizeof(int32_t))
        cdef int p
        for p in range(template.n_places):
            column = self.columns + template.places[p].column
            column.is_read = True
            if template.places[p].n_rules:
                self.row_of_place[p] = self.head_rows + column.n_rows
                column.n_rows += 1
        return 0

    cdef int allocate_cache(self, Py_ssize_t most_bytes) except -1:
        # At worst a token is a new cell, and finds another at every place.
        sizes = [self.head_rows + self.columns[self.template.places[p].column].n_rows
                 for p in range(self.template.n_places)]
        cdef Py_ssize_t rows_per_token = 2 * sum(sizes), wanted_rows = most_bytes // self.row_bytes
        self.run_length = max(1, min(<Py_ssize_t> LONGEST_RUN, wanted_rows // 4 // rows_per_token))
        self.rows_per_run = self.run_length * rows_per_token
        self.most_rows = max(wanted_rows, self.run_length + 2 * self.rows_per_run)
        if self.most_rows * self.weights.table.layout.stride >= 1 << 31:
            raise MemoryError("the template has too many places for so many labels")
        self.rows.n_labels = self.weights.table.layout.n_labels
        self.rows.stride = self.weights.table.layout.stride
        self.rows.plain = True
        self.rows.pool = <double*> zeroed(self.most_rows * self.row_bytes)

        self.mask = 2 ** (3 * self.most_rows // min(sizes) // 2).bit_length() - 1
        self.slots = <Slot*> zeroed((<size_t> self.mask + 1) * sizeof(Slot))
        self.outside_records = <int32_t*> zeroed(
            self.template.n_columns * N_OUTSIDE * sizeof(int32_t))
        self.n_rows = self.run_length
        return 0

    def __dealloc__(self):
        release(self.columns)
        release(self.row_of_place)
        release(self.rows.pool)
        release(self.slots)
        release(self.outside_records)
        release(self.seen)
        release(self.starts)
        release(self.destinations)
        release(self.view_spans)
        release(self.view_prints)
        free(self.prints.data)
        free(self.ids.data)
        free(self.sums.data)
        free(self.view_text.data)

    def scores(self, bytes text not None, columns, const int64_t[::1] bounds not None):
        """Return scores[token, label], with each row padded as the decoders' rows are.

        columns[c][t] is the start and the end in text of token t's cell in column c.
        """
        cdef int c, n_columns = self.template.n_columns
        columns = tuple(columns)
        if len(columns) < n_columns:
            raise ValueError("the cells do not fit the template")
        self.text = text
        self.n_tokens = len(columns[0])
        check_bounds(bounds, self.n_tokens)
        for c in range(n_columns):
            self.take_column(self.columns + c, columns[c], len(text))

        array = np.empty((self.n_tokens, self.rows.stride))
        cdef double[:, ::1] out = array
        self.records = <int32_t*> zeroed(n_columns * self.n_tokens * sizeof(int32_t))
        for c in range(n_columns):
            self.columns[c].records = self.records + c * self.n_tokens
        try:
            with nogil:
                self.score_runs(&bounds[0], &out[0, 0])
        except BaseException:
            self.empty_cache()  # some records may lack their rows
            raise
        finally:
            release(self.records)
        return array

    cdef int take_column(self, Column* column, const int32_t[:, :] spans,
                         Py_ssize_t text_size) except -1:
        if spans is None or spans.shape[0] != self.n_tokens or spans.shape[1] != 2:
            raise ValueError("each token needs a start and an end")
        cdef Py_ssize_t t
        cdef bint fits = True
        for t in range(self.n_tokens):
            fits &= 0 <= spans[t, 0] <= spans[t, 1] <= text_size
        if not fits:
            raise ValueError("a span lies outside the text")
        column.spans = <const char*> &spans[0, 0]
        column.step = spans.strides[0]
        column.end_offset = spans.strides[1]
        return 0

    cdef int score_runs(self, const int64_t* bounds, double* out) except -1 nogil:
        cdef int64_t start = 0
        cdef int c, count
        while start < self.n_tokens:
            if self.n_rows + self.rows_per_run > self.most_rows:
                self.empty_cache()
            count = min(<int64_t> self.run_length, self.n_tokens - start)
            while start >= bounds[1]:
                bounds += 1

            for c in range(self.template.n_columns):
                if self.columns[c].is_read:
                    self.find_records(c, start, count)
            self.look_around(bounds, start, count)
            self.score_new_cells()
            self.score_conjunctions(count)
            self.add_rows(count, out + start * self.rows.stride)
            start += count
        return 0

    cdef void empty_cache(self) noexcept nogil:
        cdef size_t n_columns = self.template.n_columns
        memset(self.slots, 0, (<size_t> self.mask + 1) * sizeof(Slot))
        memset(self.outside_records, NO_RECORD, n_columns * N_OUTSIDE * sizeof(int32_t))
        memset(self.records, NO_RECORD, n_columns * self.n_tokens * sizeof(int32_t))
        self.n_rows = self.run_length
        self.n_cached = 0
        self.n_queued = 0

    cdef inline char* head_of(self, int32_t record) noexcept nogil:
        return <char*> self.rows.pool + record * self.row_bytes

    cdef inline Cell cell_of(self, int c, int64_t token) noexcept nogil:
        cdef const char* span = self.columns[c].spans + token * self.columns[c].step
        cdef int32_t start = (<const int32_t*> span)[0]
        cdef int32_t size = (<const int32_t*> (span + self.columns[c].end_offset))[0] - start
        return Cell(self.text + start, size, hash_name(self.text + start, size) + c)

    cdef int find_records(self, int c, int64_t start, int count) except -1 nogil:
        """Give each token of a run its record in one column."""
        cdef Cell cells[LONGEST_RUN]
        cdef int32_t* records = self.columns[c].records + start
        cdef int i
        for i in range(count):
            cells[i] = self.cell_of(c, start + i)
            prefetch(self.slots + (cells[i].code & self.mask))
        for i in range(count):
            prefetch(self.head_of(self.likely_record(cells[i].code)))
        for i in range(count):
            if records[i] == NO_RECORD:
                records[i] = self.record_of(c, cells[i])
            prefetch_range(self.head_of(records[i] + self.head_rows),
                           min(self.columns[c].n_rows * self.row_bytes, 512))
        return 0

    cdef inline int32_t likely_record(self, uint32_t code) noexcept nogil:
        cdef uint32_t at = code & self.mask
        while self.slots[at].code != code and self.slots[at].record != NO_RECORD:
            at = (at + 1) & self.mask
        return self.slots[at].record

    cdef inline int32_t record_of(self, int c, Cell cell) except -1 nogil:
        """Find a cell's record, or make one. A cell that is too long for its key is never found."""
        cdef uint32_t at = cell.code & self.mask
        cdef Key* key
        while self.slots[at].record != NO_RECORD:
            if self.slots[at].code == cell.code:
                key = <Key*> (self.head_of(self.slots[at].record) + self.key_offset)
                if key.column == c and key.size == cell.size and same_bytes(
                        <const char*> (key + 1), cell.text, cell.size):
                    return self.slots[at].record
            at = (at + 1) & self.mask

        self.template.view_cell(cell.text, cell.size, &self.view_text, self.view_spans)
        cdef int32_t record = self.add_record(c)
        if cell.size <= self.longest_cell:
            key = <Key*> (self.head_of(record) + self.key_offset)
            key[0] = Key(c, cell.size)
            memcpy(key + 1, cell.text, cell.size)
            self.slots[at] = Slot(cell.code, record)
            self.n_cached += 1
        return record

    cdef int32_t add_record(self, int c) except -1 nogil:
        """Keep the fingerprints of the cell that was just viewed, and queue its rows."""
        cdef int32_t record = self.n_rows
        cdef Fingerprint* kept = <Fingerprint*> self.head_of(record)
        cdef Span span
        cdef int v, p
        self.n_rows += self.head_rows + self.columns[c].n_rows
        for v in range(self.template.n_views):
            span = self.view_spans[v]
            self.view_prints[v] = fingerprint_of(self.view_text.data + span.start, span.size)
            if self.template.views[v].joined >= 0:
                kept[self.template.views[v].joined] = self.view_prints[v]

        for p in range(self.template.n_places):
            if self.template.places[p].column == c and self.row_of_place[p]:
                self.queue_row(self.template.places + p, record + self.row_of_place[p])
        return record

    cdef inline int queue_row(self, const Place* place, int32_t destination) except -1 nogil:
        cdef int64_t start = self.starts[self.n_queued]
        cdef uint64_t* values = self.room_for_features(start + place.n_rules) + start
        cdef const Fingerprint* text_prints = self.template.text_prints
        cdef const Rule* rule
        cdef const Macro* macro
        cdef uint64_t value
        cdef int r, m
        for r in range(place.n_rules):
            rule = self.template.grouped_rules + place.first_rule + r
            value = text_prints[rule.head].value
            for m in range(rule.n_macros):
                macro = self.template.macros + rule.first_macro + m
                value = followed_by(value, self.view_prints[macro.view])
                if macro.text_after:  # text 0 is empty
                    value = followed_by(value, text_prints[macro.text_after])
            values[r] = value
        self.destinations[self.n_queued] = destination
        self.n_queued += 1
        self.starts[self.n_queued] = start + place.n_rules
        return 0

    cdef inline uint64_t* room_for_features(self, int64_t count) except NULL nogil:
        hold(&self.prints, count * sizeof(uint64_t))
        hold(&self.ids, (count + 1) * sizeof(int32_t))
        return <uint64_t*> self.prints.data

    cdef int look_around(self, const int64_t* bounds, int64_t start, int count) except -1 nogil:
        """Fill seen for a run that starts in the sentence from bounds[0] to bounds[1]."""
        cdef int64_t t = start, stop
        cdef int p
        while t < start + count:
            stop = min(bounds[1], start + count)
            for p in range(self.template.n_places):
                self.look_at(self.template.places[p], t, stop, bounds[0], bounds[1],
                             self.seen + p * self.run_length + (t - start))
            t = stop
            bounds += 1
        return 0

    cdef inline int look_at(self, Place place, int64_t start, int64_t stop, int64_t first,
                            int64_t end, int32_t* seen) except -1 nogil:
        cdef int32_t* records = self.columns[place.column].records
        cdef int32_t* outside = self.outside_records + place.column * N_OUTSIDE
        cdef int32_t* record
        cdef int64_t t, token
        for t in range(start, stop):
            token = token_at(&place, t, first, end)
            record = records + token if token >= 0 else outside + (-1 - token)
            if record[0] == NO_RECORD:
                record[0] = self.record_beyond_run(place.column, token)
            seen[t - start] = record[0]
        return 0

    cdef int32_t record_beyond_run(self, int c, int64_t token) except -1 nogil:
        if token >= 0:
            return self.record_of(c, self.cell_of(c, token))
        self.template.view_outside(-1 - token, &self.view_text, self.view_spans)
        return self.add_record(c)

    cdef int score_new_cells(self) except -1 nogil:
        if not self.n_queued:
            return 0
        hold(&self.sums, self.n_queued * self.row_bytes)
        self.sum_features(self.n_queued, <double*> self.sums.data)
        cdef Py_ssize_t i
        for i in range(self.n_queued):
            memcpy(self.head_of(self.destinations[i]), self.sums.data + i * self.row_bytes,
                   self.row_bytes)
        self.n_queued = 0
        return 0

    cdef int score_conjunctions(self, int count) except -1 nogil:
        cdef int t, r, m, n = self.template.n_conjunctions
        cdef uint64_t* values = self.room_for_features(count * n)
        cdef const Rule* rule
        for r in range(n):
            rule = self.template.grouped_rules + r
            for t in range(count):
                values[t * n + r] = self.template.text_prints[rule.head].value
            for m in range(rule.n_macros):
                self.append_macro(self.template.macros[rule.first_macro + m], count, values + r, n)
        for t in range(count + 1):
            self.starts[t] = t * n
        self.sum_features(count, self.rows.pool)
        return 0

    cdef inline void append_macro(self, Macro macro, int count, uint64_t* values,
                                  int step) noexcept nogil:
        """Extend a fingerprint for each token of the run, by a macro and the text after it."""
        cdef const int32_t* seen = self.seen + macro.place * self.run_length
        cdef const char* kept = (<char*> self.rows.pool
                                 + self.template.views[macro.view].joined * sizeof(Fingerprint))
        cdef Py_ssize_t row_bytes = self.row_bytes
        cdef Fingerprint text = self.template.text_prints[macro.text_after]
        cdef uint64_t value
        cdef int t
        for t in range(count):
            value = followed_by(values[t * step], (<Fingerprint*> (kept + seen[t] * row_bytes))[0])
            values[t * step] = followed_by(value, text) if macro.text_after else value

    cdef inline void sum_features(self, int64_t n_rows, double* out) noexcept nogil:
        self.weights.sum_rows(<uint64_t*> self.prints.data, self.starts, n_rows,
                              <int32_t*> self.ids.data, out)

    cdef int add_rows(self, int count, double* out) except -1 nogil:
        """Add up each token's row of conjunctions and the rows of the records that it sees."""
        cdef int t, p, i = 0, width = 1
        for p in range(self.template.n_places):
            width += self.row_of_place[p] != 0
        self.room_for_features(count * width)
        cdef int32_t* rows = <int32_t*> self.ids.data

        for t in range(count):
            rows[t * width] = t
            self.starts[t + 1] = (t + 1) * width
        for p in range(self.template.n_places):
            if self.row_of_place[p]:
                i += 1
                for t in range(count):
                    rows[t * width + i] = self.seen[p * self.run_length + t] + self.row_of_place[p]
        vector_path.emit(&self.rows, self.starts, rows, NULL, count, out)
        return 0


cdef inline int hold(Buffer* buffer, Py_ssize_t size) except -1 nogil:
    """Make a buffer whose size stays 0 able to hold so many bytes."""
    return reserve(buffer, 2 * size) if size >= buffer.capacity else 0
