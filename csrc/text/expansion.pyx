"""Spells out and numbers the features that a template gives tokens, for training on them.

Hashing every feature's name at every token would take most of the reading time. So each distinct
cell gets its views once, and a rule that reads one cell is looked up once for each.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from .memory cimport Buffer, append, reserve
from .names cimport NameList, Names, name_size, name_text
from .template cimport N_OUTSIDE, CompiledTemplate, Macro, Rule, Span, check_bounds, token_at

import numpy as np

cdef enum:
    UNSET = -2
    WANTED = -3
    RUN = 64  # tokens, whose new features are numbered before their conjunctions
    LEAST_BATCH = 256  # names that are looked up together, so that their waits overlap


@cython.final
cdef class Expander:
    """Numbers features by a table, to which it adds the new ones if grow is set."""

    cdef readonly Names cells  # by which the caller numbers the tokens' cells
    cdef CompiledTemplate template
    cdef Names features
    cdef bint grow
    # These two have a row for each outside cell, and then one for each of self.cells.
    cdef Buffer known  # int32 [cell, rule]: a feature's id, UNSET or WANTED
    cdef Buffer views  # Span [cell, view], of view_text
    cdef Buffer view_text, scratch

    # The batch: names that wait to be looked up, where each one's id goes, and the cells seen.
    cdef NameList wanted
    cdef Buffer destinations  # int32_t*
    cdef Buffer seen  # int64 [token, place]

    def __cinit__(self, CompiledTemplate template not None, Names features not None, bint grow):
        self.template = template
        self.features = features
        self.grow = grow
        self.cells = Names()
        self.wanted = NameList()

    def __dealloc__(self):
        free(self.known.data)
        free(self.views.data)
        free(self.view_text.data)
        free(self.scratch.data)
        free(self.destinations.data)
        free(self.seen.data)

    def expand(self, const int32_t[:, ::1] cells not None, const int64_t[::1] bounds not None):
        """Return ids[token, rule] for cells[column, token]. An unknown feature gives −1."""
        array = np.asarray(cells)
        if cells.shape[0] < self.template.n_columns or array.min(initial=0) < 0 or (
                array.max(initial=-1) >= self.cells.count):
            raise ValueError("the cells do not fit the template")
        check_bounds(bounds, cells.shape[1])

        ids = np.empty((cells.shape[1], self.template.n_rules), np.int32)
        cdef int32_t[:, ::1] out = ids
        cdef int64_t i, start, stop, n_done = 0
        with nogil:
            self.start_batch()
            self.view_new_cells()
            for i in range(bounds.shape[0] - 1):
                start = bounds[i]
                while start < bounds[i + 1]:
                    # Runs are counted within the sentence, so ids do not hang on where blocks end.
                    stop = start + 1 + (bounds[i + 1] - 1 - start) % RUN
                    self.find_cells(&cells[0, 0], cells.shape[1], start, stop, &bounds[i])
                    self.want_names(start - n_done, stop - start, &out[start, 0])
                    if self.wanted.count >= LEAST_BATCH or stop - n_done >= LEAST_BATCH or (
                            stop == cells.shape[1]):
                        self.finish_batch(stop - n_done, &out[n_done, 0])
                        n_done = stop
                    start = stop
        return ids

    cdef int view_new_cells(self) except -1 nogil:
        cdef int n_views = self.template.n_views, v, r
        cdef int64_t cell, first = self.views.size // (n_views * sizeof(Span))
        cdef int32_t unset = UNSET
        cdef Span* spans
        for cell in range(first, N_OUTSIDE + self.cells.count):
            reserve(&self.views, n_views * sizeof(Span))
            spans = <Span*> (self.views.data + self.views.size)
            if cell < N_OUTSIDE:
                self.template.view_outside(cell, &self.scratch, spans)
            else:
                self.template.view_cell(name_text(self.cells, cell - N_OUTSIDE),
                                        name_size(self.cells, cell - N_OUTSIDE), &self.scratch,
                                        spans)
            for v in range(n_views):
                spans[v].start += self.view_text.size
            append(&self.view_text, self.scratch.data, self.scratch.size)
            for r in range(self.template.n_rules):
                append(&self.known, &unset, sizeof(int32_t))
            self.views.size += n_views * sizeof(Span)
        return 0

    cdef int find_cells(self, const int32_t* cells, int64_t n_tokens, int64_t start, int64_t stop,
                        const int64_t* sentence) except -1 nogil:
        """Add to seen the cell at each place, for the tokens from start to stop."""
        cdef int p, n_places = self.template.n_places
        reserve(&self.seen, (stop - start) * n_places * sizeof(int64_t))
        cdef int64_t* seen = <int64_t*> (self.seen.data + self.seen.size)
        cdef int64_t t, token
        for t in range(start, stop):
            for p in range(n_places):
                token = token_at(self.template.places + p, t, sentence[0], sentence[1])
                if token < 0:
                    seen[p] = -1 - token
                else:
                    seen[p] = N_OUTSIDE + cells[self.template.places[p].column * n_tokens + token]
            seen += n_places
        self.seen.size = <char*> seen - self.seen.data
        return 0

    cdef inline int32_t* known_ids(self, int64_t cell) noexcept nogil:
        return <int32_t*> self.known.data + cell * self.template.n_rules

    cdef int want_names(self, int64_t first, int64_t count, int32_t* out) except -1 nogil:
        """Spell the new features of some of the batch's tokens, and then their conjunctions."""
        cdef const Rule* rules = self.template.rules
        cdef int r, n_rules = self.template.n_rules, n_places = self.template.n_places
        cdef const int64_t* seen = <int64_t*> self.seen.data + first * n_places
        cdef int32_t* known
        cdef int64_t t
        for t in range(count):
            for r in range(n_rules):
                if rules[r].place >= 0:
                    known = self.known_ids(seen[t * n_places + rules[r].place]) + r
                    if known[0] == UNSET:
                        known[0] = WANTED
                        self.want(rules + r, seen + t * n_places, known)

        for t in range(count):
            for r in range(n_rules):
                if rules[r].place < 0:
                    self.want(rules + r, seen + t * n_places, out + t * n_rules + r)
        return 0

    cdef int want(self, const Rule* rule, const int64_t* seen, int32_t* destination) except -1 nogil:
        cdef const Macro* macro
        cdef Span view
        cdef int m
        self.scratch.size = 0
        self.append_text(rule.head)
        for m in range(rule.n_macros):
            macro = self.template.macros + rule.first_macro + m
            view = (<Span*> self.views.data)[seen[macro.place] * self.template.n_views + macro.view]
            append(&self.scratch, self.view_text.data + view.start, view.size)
            if macro.text_after:  # text 0 is empty
                self.append_text(macro.text_after)

        self.wanted.push(self.scratch.data, self.scratch.size)
        return append(&self.destinations, &destination, sizeof(int32_t*))

    cdef inline int append_text(self, int32_t text) except -1 nogil:
        return append(&self.scratch, name_text(self.template.texts, text),
                      name_size(self.template.texts, text))

    cdef int finish_batch(self, int64_t n_tokens, int32_t* out) except -1 nogil:
        """Look up the wanted names, and give the batch's tokens the features of their cells."""
        self.scratch.size = 0
        reserve(&self.scratch, self.wanted.count * sizeof(int32_t))
        cdef int32_t* ids = <int32_t*> self.scratch.data
        cdef int64_t i, t
        self.features.number_all(self.wanted, self.grow, ids)
        for i in range(self.wanted.count):
            (<int32_t**> self.destinations.data)[i][0] = ids[i]

        cdef const Rule* rules = self.template.rules
        cdef const int64_t* seen = <int64_t*> self.seen.data
        cdef int r, n_rules = self.template.n_rules
        for t in range(n_tokens):
            for r in range(n_rules):
                if rules[r].place >= 0:
                    out[t * n_rules + r] = self.known_ids(seen[rules[r].place])[r]
            seen += self.template.n_places

        self.start_batch()
        return 0

    cdef inline void start_batch(self) noexcept nogil:
        self.wanted.clear()
        self.destinations.size = 0
        self.seen.size = 0
