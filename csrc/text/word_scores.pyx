"""Scores tokens by a template's features, and does the work on each distinct cell once.

    score[t] = Σ over conjunctions of their weights + Σ over places p of row[p, the cell at p]

A cell's row for a place is the sum of the weights of the rules that read only that place, rounded
to single precision. No name is spelt out: a feature is found by its digest, which follows from
the fingerprints of its parts. Every sum has a fixed order, so the scores do not depend on what
the cache holds.

Tagging waits on memory. So all that is cached about a cell lies together, in one record, and
tokens go through each step in runs, with the next step's memory prefetched.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from .cell_cache cimport (
    LINE, MOST_TAIL_LINES, NO_RECORD, Cell, CellCache, Key, find_record, is_record_of,
    likely_record, prefetch_slot, read_cell, record_at,
)
from .digest cimport Fingerprint, fingerprint_of, followed_by
from .feature_sums cimport FeatureSums
from .memory cimport Buffer, prefetch, release, reserve, zeroed
from .template cimport (
    N_OUTSIDE, WAPITI_ABSOLUTE, CompiledTemplate, Macro, Place, Rule, Span, check_bounds, token_at,
)

import numpy as np

cdef extern from "word_loops.h" nogil:
    void add_cached_rows(const float* pool, const uint32_t* rows, int n_rows, int count, int stride,
                         const double* sums, double* out)
    void store_cached_rows(const double* sums, const uint32_t* rows, int64_t count, int stride,
                           float* pool)

cdef enum:
    LONGEST_RUN = 128  # tokens
    FLOATS_IN_LINE = LINE // 4
    MOST_PREFETCHED = 24  # lines of a record; the processor fetches the rest unasked


# A record holds its Key, the fingerprints of the views that conjunctions read, and from the next
# line on a row of scores for each place in its column that has rules of its own.
cdef struct Column:
    int n_lines  # of each record; 0 if no macro reads the column
    int32_t* records  # by token
    const char* spans  # of the present tokens
    Py_ssize_t step, end_offset  # in bytes: from a span to the next, and from its start to its end


@cython.final
cdef class WordScorer:
    """For one thread at a time. Its cache takes about most_bytes, and is emptied when full."""

    cdef CompiledTemplate template
    cdef FeatureSums weights
    cdef int stride, run_length
    cdef Column* columns
    cdef uint32_t* row_of_place  # in floats from a record's start; 0 if the place has no rules

    cdef CellCache cache
    cdef Py_ssize_t lines_per_run  # at most
    cdef int32_t* outside_records  # [column, outside cell]

    # The present tokens.
    cdef const char* text
    cdef Py_ssize_t text_size, n_tokens
    cdef int32_t* records  # [column, token]
    cdef int32_t* seen  # [place, token of the run]: the record there

    # Rows that are to be summed, and their features.
    cdef Py_ssize_t n_queued, n_features
    cdef uint32_t* destinations  # of each row, in floats from the start of the cache
    cdef Buffer prints, owners, scratch, sums

    # The views of one new cell.
    cdef Buffer view_text
    cdef Span* view_spans
    cdef Fingerprint* view_prints

    def __cinit__(self, CompiledTemplate template not None, FeatureSums weights not None,
                  Py_ssize_t most_bytes):
        self.template = template
        self.weights = weights
        self.stride = weights.table.layout.stride
        self.lay_out_records()

        # At worst a token is a new cell, and finds another at every place.
        sizes = [self.columns[template.places[p].column].n_lines for p in range(template.n_places)]
        lines_per_token = 2 * (sum(sizes) + len(sizes) * MOST_TAIL_LINES)
        self.run_length = max(1, min(<int> LONGEST_RUN, most_bytes // LINE // 4 // lines_per_token))
        self.lines_per_run = self.run_length * lines_per_token
        self.cache = CellCache(max(most_bytes // LINE, 2 * self.lines_per_run), min(sizes))

        cdef size_t most_rows = self.lines_per_run * FLOATS_IN_LINE // self.stride
        self.destinations = <uint32_t*> zeroed(most_rows * sizeof(uint32_t))
        self.outside_records = <int32_t*> zeroed(template.n_columns * N_OUTSIDE * sizeof(int32_t))
        self.seen = <int32_t*> zeroed(template.n_places * self.run_length * sizeof(int32_t))
        self.view_spans = <Span*> zeroed(template.n_views * sizeof(Span))
        self.view_prints = <Fingerprint*> zeroed(template.n_views * sizeof(Fingerprint))

    cdef int lay_out_records(self) except -1:
        cdef CompiledTemplate template = self.template
        self.columns = <Column*> zeroed(template.n_columns * sizeof(Column))
        self.row_of_place = <uint32_t*> zeroed(template.n_places * sizeof(uint32_t))
        head_lines = (sizeof(Key) + template.n_joined_views * sizeof(Fingerprint) - 1) // LINE + 1

        n_floats = {}  # by column
        cdef int p, c
        for p in range(template.n_places):
            c = template.places[p].column
            n_floats.setdefault(c, head_lines * FLOATS_IN_LINE)
            if template.places[p].n_rules:
                self.row_of_place[p] = n_floats[c]
                n_floats[c] += self.stride
            self.columns[c].n_lines = (n_floats[c] - 1) // FLOATS_IN_LINE + 1
        return 0

    def __dealloc__(self):
        release(self.columns)
        release(self.row_of_place)
        release(self.outside_records)
        release(self.seen)
        release(self.destinations)
        release(self.view_spans)
        release(self.view_prints)
        free(self.prints.data)
        free(self.owners.data)
        free(self.scratch.data)
        free(self.sums.data)
        free(self.view_text.data)

    @property
    def n_cached(self):
        return self.cache.n_cells

    def scores(self, bytes text not None, columns, const int64_t[::1] bounds not None):
        """Return scores[token, label], with each row padded as the decoders' rows are.

        columns[c][t] is the start and the end in text of token t's cell in column c.
        """
        cdef int c, n_columns = self.template.n_columns
        columns = tuple(columns)
        if len(columns) < n_columns:
            raise ValueError("the cells do not fit the template")
        self.text = text
        self.text_size = len(text)
        self.n_tokens = len(columns[0])
        check_bounds(bounds, self.n_tokens)
        for c in range(n_columns):
            self.take_column(self.columns + c, columns[c])

        array = np.empty((self.n_tokens, self.stride))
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

    cdef int take_column(self, Column* column, const int32_t[:, :] spans) except -1:
        if spans is None or spans.shape[0] != self.n_tokens or spans.shape[1] != 2:
            raise ValueError("each token needs a start and an end")
        cdef Py_ssize_t t
        cdef bint fits = True
        for t in range(self.n_tokens):
            fits &= 0 <= spans[t, 0] <= spans[t, 1] <= self.text_size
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
            if self.cache.n_lines + self.lines_per_run > self.cache.most_lines:
                self.empty_cache()
            count = min(<int64_t> self.run_length, self.n_tokens - start)
            while start >= bounds[1]:
                bounds += 1

            for c in range(self.template.n_columns):
                if self.columns[c].n_lines:
                    self.find_records(c, start, count)
            self.look_around(bounds, start, count)
            self.score_new_cells()
            self.add_rows(count, self.score_conjunctions(count), out + start * self.stride)
            start += count
        return 0

    cdef void empty_cache(self) noexcept nogil:
        cdef size_t n_columns = self.template.n_columns
        self.cache.empty()
        memset(self.outside_records, NO_RECORD, n_columns * N_OUTSIDE * sizeof(int32_t))
        memset(self.records, NO_RECORD, n_columns * self.n_tokens * sizeof(int32_t))
        self.n_queued = 0
        self.n_features = 0

    cdef inline void read(self, Cell* cell, int c, int64_t token) noexcept nogil:
        cdef const char* span = self.columns[c].spans + token * self.columns[c].step
        cdef int32_t start = (<const int32_t*> span)[0]
        cdef int32_t end = (<const int32_t*> (span + self.columns[c].end_offset))[0]
        read_cell(cell, self.text + start, end - start, self.text_size - start, c)

    cdef int find_records(self, int c, int64_t start, int count) except -1 nogil:
        """Give each token of a run its record in one column."""
        cdef Cell cells[LONGEST_RUN]
        cdef int32_t* records = self.columns[c].records + start
        cdef int i, line, n_lines = min(self.columns[c].n_lines, <int> MOST_PREFETCHED)
        for i in range(count):
            self.read(cells + i, c, start + i)
            prefetch_slot(self.cache, cells + i)
        for i in range(count):
            records[i] = likely_record(self.cache, cells + i)
            prefetch(record_at(self.cache, records[i]))
        for i in range(count):
            if not is_record_of(self.cache, records[i], cells + i):
                records[i] = self.record_of(cells + i)
            for line in range(1, n_lines):
                prefetch(record_at(self.cache, records[i] + line))
        return 0

    cdef int32_t record_of(self, const Cell* cell) except -1 nogil:
        """Find a cell's record, or make one."""
        cdef int32_t record = find_record(self.cache, cell)
        if record == NO_RECORD:
            self.template.view_cell(cell.text, cell.key.size, &self.view_text, self.view_spans)
            record = self.cache.add(cell, self.columns[cell.key.column].n_lines)
            self.fill_record(record, cell.key.column)
        return record

    cdef int fill_record(self, int32_t record, int c) except -1 nogil:
        """Keep the fingerprints of the cell that was just viewed, and queue its rows."""
        cdef Fingerprint* kept = <Fingerprint*> (record_at(self.cache, record) + sizeof(Key))
        cdef Span span
        cdef int v, p
        for v in range(self.template.n_views):
            span = self.view_spans[v]
            self.view_prints[v] = fingerprint_of(self.view_text.data + span.start, span.size)
            if self.template.views[v].joined >= 0:
                kept[self.template.views[v].joined] = self.view_prints[v]

        for p in range(self.template.n_places):
            if self.template.places[p].column == c and self.row_of_place[p]:
                self.queue_row(self.template.places + p,
                               record * FLOATS_IN_LINE + self.row_of_place[p])
        return 0

    cdef inline int queue_row(self, const Place* place, uint32_t destination) except -1 nogil:
        self.make_room(self.n_features + place.n_rules)
        cdef uint64_t* values = <uint64_t*> self.prints.data + self.n_features
        cdef int32_t* owners = <int32_t*> self.owners.data + self.n_features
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
            owners[r] = self.n_queued
        self.destinations[self.n_queued] = destination
        self.n_queued += 1
        self.n_features += place.n_rules
        return 0

    cdef inline int make_room(self, Py_ssize_t n_features) except -1 nogil:
        hold(&self.prints, n_features * sizeof(uint64_t))
        return hold(&self.owners, n_features * sizeof(int32_t))

    cdef double* sum_features(self, Py_ssize_t n_rows) except NULL nogil:
        """Return the sums of the queued features' weights, which last until the next call."""
        cdef Py_ssize_t size = n_rows * self.stride * sizeof(double)
        hold(&self.scratch, 3 * self.n_features * sizeof(int32_t))
        hold(&self.sums, size + LINE)
        cdef double* sums = <double*> (self.sums.data + (-<size_t> self.sums.data) % LINE)
        memset(sums, 0, size)

        self.weights.add_weights(<uint64_t*> self.prints.data, <int32_t*> self.owners.data,
                                 self.n_features, <int32_t*> self.scratch.data, sums)
        self.n_features = 0
        return sums

    cdef int look_around(self, const int64_t* bounds, int64_t start, int count) except -1 nogil:
        """Fill seen for a run that starts in the sentence from bounds[0] to bounds[1]."""
        cdef int64_t t, stop, low, high, end = start + count
        cdef const int64_t* sentence
        cdef Place place
        cdef int32_t* seen
        cdef int p
        for p in range(self.template.n_places):
            place = self.template.places[p]
            seen = self.seen + p * self.run_length - start

            # Most tokens see another of the run, at the same distance. The rest are mended.
            low = max(start, start - place.row)
            high = min(end, end - place.row)
            if place.addressing == WAPITI_ABSOLUTE or low >= high:
                low = high = end
            else:
                memcpy(seen + low, self.columns[place.column].records + low + place.row,
                       (high - low) * sizeof(int32_t))

            sentence = bounds
            while sentence[0] < end:
                t = max(start, sentence[0])
                stop = min(end, sentence[1])
                while t < stop and (t < low or t + place.row < sentence[0]):
                    seen[t] = self.record_seen(&place, t, sentence)
                    t += 1
                for t in range(max(t, min(high, sentence[1] - place.row)), stop):
                    seen[t] = self.record_seen(&place, t, sentence)
                sentence += 1
        return 0

    cdef inline int32_t record_seen(self, const Place* place, int64_t t,
                                    const int64_t* sentence) except -1 nogil:
        cdef int64_t token = token_at(place, t, sentence[0], sentence[1])
        cdef int c = place.column
        cdef int32_t* record
        cdef Cell cell
        if token >= 0:
            record = self.columns[c].records + token
            if record[0] == NO_RECORD:
                self.read(&cell, c, token)
                record[0] = self.record_of(&cell)
            return record[0]

        record = self.outside_records + c * N_OUTSIDE + (-1 - token)
        if record[0] == NO_RECORD:
            self.template.view_outside(-1 - token, &self.view_text, self.view_spans)
            record[0] = self.cache.add_unlisted(self.columns[c].n_lines)
            self.fill_record(record[0], c)
        return record[0]

    cdef int score_new_cells(self) except -1 nogil:
        store_cached_rows(self.sum_features(self.n_queued), self.destinations, self.n_queued,
                          self.stride, <float*> self.cache.pool)
        self.n_queued = 0
        return 0

    cdef double* score_conjunctions(self, int count) except NULL nogil:
        self.n_features = count * self.template.n_conjunctions
        self.make_room(self.n_features)
        cdef uint64_t* values = <uint64_t*> self.prints.data
        cdef int32_t* owners = <int32_t*> self.owners.data
        cdef const Rule* rule
        cdef uint64_t head
        cdef int t, r, m
        for r in range(self.template.n_conjunctions):
            rule = self.template.grouped_rules + r
            head = self.template.text_prints[rule.head].value
            for t in range(count):
                values[t] = head
                owners[t] = t
            for m in range(rule.n_macros):
                self.append_macro(self.template.macros[rule.first_macro + m], count, values)
            values += count
            owners += count
        return self.sum_features(count)

    cdef void append_macro(self, Macro macro, int count, uint64_t* values) noexcept nogil:
        """Extend a fingerprint for each token of the run, by a macro and the text after it."""
        cdef const int32_t* seen = self.seen + macro.place * self.run_length
        cdef const char* kept = (self.cache.pool + sizeof(Key)
                                 + self.template.views[macro.view].joined * sizeof(Fingerprint))
        cdef Fingerprint view, text = self.template.text_prints[macro.text_after]
        cdef Py_ssize_t t
        for t in range(count):
            view = (<const Fingerprint*> (kept + <size_t> seen[t] * LINE))[0]
            values[t] = followed_by(values[t], view)
        if macro.text_after:
            for t in range(count):
                values[t] = followed_by(values[t], text)

    cdef int add_rows(self, int count, const double* sums, double* out) except -1 nogil:
        """Fill out with each token's sums, plus the rows of the records that it sees."""
        hold(&self.scratch, count * self.template.n_places * sizeof(uint32_t))
        cdef uint32_t* rows = <uint32_t*> self.scratch.data
        cdef const int32_t* seen
        cdef uint32_t offset
        cdef int t, p, n_rows = 0
        for p in range(self.template.n_places):
            offset = self.row_of_place[p]
            if offset:
                seen = self.seen + p * self.run_length
                for t in range(count):
                    rows[n_rows * count + t] = seen[t] * FLOATS_IN_LINE + offset
                n_rows += 1
        add_cached_rows(<float*> self.cache.pool, rows, n_rows, count, self.stride, sums, out)
        return 0


cdef inline int hold(Buffer* buffer, Py_ssize_t size) except -1 nogil:
    """Make a buffer whose size stays 0 able to hold so many bytes."""
    return reserve(buffer, 2 * size) if size >= buffer.capacity else 0
