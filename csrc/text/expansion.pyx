"""Spells out and numbers the features that a template gives tokens, for training on them.

Hashing every feature's name at every token would take most of the reading time. So each distinct
cell gets its views once, and a rule that reads one cell is looked up once for each.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free

from .memory cimport Buffer, append, prefetch, release, reserve, zeroed
from .names cimport Names, hash_name, name_size, name_text, number_of
from .template cimport N_OUTSIDE, CompiledTemplate, Macro, Rule, Span, check_bounds, token_at

import numpy as np

cdef enum:
    UNSET = -2
    RUN = 64  # tokens whose conjunctions are spelt together, so that their look-ups overlap


# A conjunction's name that waits to be looked up.
cdef struct Wanted:
    int32_t* out
    Py_ssize_t start, size
    uint32_t code


@cython.final
cdef class Expander:
    """Numbers features by a table, to which it adds the new ones if grow is set."""

    cdef readonly Names cells  # by which the caller numbers the tokens' cells
    cdef CompiledTemplate template
    cdef Names features
    cdef bint grow
    # These two have a row for each outside cell, and then one for each of self.cells.
    cdef Buffer known  # int32 [cell, rule]: a feature's id, or UNSET
    cdef Buffer views  # Span [cell, view], of view_text
    cdef Buffer view_text, scratch, names, wanted
    cdef int64_t* cell_at  # by place, for the present token

    def __cinit__(self, CompiledTemplate template not None, Names features not None, bint grow):
        self.template = template
        self.features = features
        self.grow = grow
        self.cells = Names()
        self.cell_at = <int64_t*> zeroed(template.n_places * sizeof(int64_t))

    def __dealloc__(self):
        free(self.known.data)
        free(self.views.data)
        free(self.view_text.data)
        free(self.scratch.data)
        free(self.names.data)
        free(self.wanted.data)
        release(self.cell_at)

    def expand(self, const int32_t[:, ::1] cells not None, const int64_t[::1] bounds not None):
        """Return ids[token, rule] for cells[column, token]. An unknown feature gives −1."""
        array = np.asarray(cells)
        if cells.shape[0] < self.template.n_columns or array.min(initial=0) < 0 or (
                array.max(initial=-1) >= self.cells.count):
            raise ValueError("the cells do not fit the template")
        check_bounds(bounds, cells.shape[1])

        ids = np.empty((cells.shape[1], self.template.n_rules), np.int32)
        cdef int32_t[:, ::1] out = ids
        cdef int64_t i, t
        with nogil:
            self.view_new_cells()
            for i in range(bounds.shape[0] - 1):
                for t in range(bounds[i], bounds[i + 1]):
                    self.find_cells(&cells[0, 0], cells.shape[1], t, bounds[i], bounds[i + 1])
                    self.expand_token(&out[t, 0])
                    # Counted within the sentence, so that ids do not hang on where blocks end.
                    if (bounds[i + 1] - 1 - t) % RUN == 0:
                        self.look_up_wanted()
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

    cdef inline void find_cells(self, const int32_t* cells, int64_t n_tokens, int64_t t,
                                int64_t first, int64_t end) noexcept nogil:
        cdef int64_t token
        cdef int p
        for p in range(self.template.n_places):
            token = token_at(self.template.places + p, t, first, end)
            if token < 0:
                self.cell_at[p] = -1 - token
            else:
                token += self.template.places[p].column * n_tokens
                self.cell_at[p] = N_OUTSIDE + cells[token]

    cdef inline int expand_token(self, int32_t* out) except -1 nogil:
        cdef const Rule* rules = self.template.rules
        cdef int r, n_rules = self.template.n_rules
        cdef int32_t* known
        cdef Py_ssize_t start
        for r in range(n_rules):
            if rules[r].place < 0:
                self.want(rules + r, out + r)
                continue
            known = <int32_t*> self.known.data + self.cell_at[rules[r].place] * n_rules + r
            if known[0] == UNSET:
                start = self.spell(rules + r)
                known[0] = number_of(self.features, self.names.data + start,
                                     self.names.size - start, self.grow)
                self.names.size = start
            out[r] = known[0]
        return 0

    cdef Py_ssize_t spell(self, const Rule* rule) except -1 nogil:
        """Append the rule's name at the present token to names, and return where it starts."""
        cdef Py_ssize_t start = self.names.size
        cdef const Macro* macro
        cdef Span view
        cdef int m
        self.append_text(rule.head)
        for m in range(rule.n_macros):
            macro = self.template.macros + rule.first_macro + m
            view = (<Span*> self.views.data)[
                self.cell_at[macro.place] * self.template.n_views + macro.view]
            append(&self.names, self.view_text.data + view.start, view.size)
            self.append_text(macro.text_after)
        return start

    cdef inline int append_text(self, int32_t text) except -1 nogil:
        return append(&self.names, name_text(self.template.texts, text),
                      name_size(self.template.texts, text))

    cdef int want(self, const Rule* rule, int32_t* out) except -1 nogil:
        cdef Py_ssize_t start = self.spell(rule), size = self.names.size - start
        cdef Wanted wanted = Wanted(out, start, size, hash_name(self.names.data + start, size))
        prefetch(self.features.slots + (wanted.code & self.features.mask))
        return append(&self.wanted, &wanted, sizeof(Wanted))

    cdef int look_up_wanted(self) except -1 nogil:
        cdef Wanted* item
        cdef const char* name
        cdef size_t i
        for i in range(self.wanted.size // sizeof(Wanted)):
            item = <Wanted*> self.wanted.data + i
            name = self.names.data + item.start
            if self.grow:
                item.out[0] = self.features.intern(name, item.size, item.code)
            else:
                item.out[0] = self.features.find(name, item.size, item.code)
        self.wanted.size = 0
        self.names.size = 0
        return 0
