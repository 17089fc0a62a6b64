"""Expands feature templates over tokens.

Hashing every feature's name at every token would take most of the reading time. A name depends
only on the cells that its rule reads, so cells are numbered, each view of a cell (its lower
case, a suffix...) is worked out once, and a rule with one macro is looked up once for each word.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free

from .memory cimport Buffer, append, prefetch, reserve
from .names cimport Names, hash_name, name_size, name_text, number_of
from .word_functions cimport prefix_size, suffix_start, to_lower, to_shape

import numpy as np

cdef enum:
    LOWER, SHAPE, PREFIX, SUFFIX

cdef enum:
    REACH = 8  # rows run from −REACH to REACH
    UNSET = -2
    RUN = 64  # tokens whose names are built together, so that their lookups overlap

FUNCTIONS = {"lower": LOWER, "shape": SHAPE, "prefix": PREFIX, "suffix": SUFFIX}
# Cell ids 0 to 15 stand for the places outside a sentence. No cell holds a line feed.
OUTSIDE = [f"_B{row:+d}" for row in range(-REACH, REACH + 1) if row]


cdef struct Macro:
    int32_t row, column, view, text_after


cdef struct Rule:
    int32_t text_before, first_macro, n_macros


cdef struct Wanted:
    int32_t* out
    Py_ssize_t start, size
    uint32_t code


@cython.final
cdef class Expander:
    """rules: a list of (texts, macros), with a text around each (row, column, functions)."""

    cdef readonly Names cells
    cdef Names features, texts
    cdef bint grow
    cdef Buffer rules, macros
    cdef int32_t[:, :, ::1] views  # [view, step] = (function, argument); −1 ends the steps
    cdef int n_rules, n_views, n_columns
    cdef Buffer memo  # int32 [cell, rule or n_rules + view]: a feature id or an id in texts
    cdef Buffer names, wanted, first_scratch, second_scratch

    def __cinit__(self, rules, Names features not None, bint grow):
        cdef Rule rule
        cdef Macro macro
        self.features, self.grow, self.texts = features, grow, Names()
        self.cells = Names("\n" + name for name in OUTSIDE)
        views = {}
        for texts, macros in rules:
            rule = Rule(self.texts.add(texts[0]), self.macros.size // sizeof(Macro), len(macros))
            append(&self.rules, &rule, sizeof(Rule))
            for text, (row, column, functions) in zip(texts[1:], macros, strict=True):
                if abs(row) > REACH or column < 0:
                    raise ValueError("a macro is out of reach")
                macro = Macro(row, column, views.setdefault(tuple(functions), len(views)),
                              self.texts.add(text))
                append(&self.macros, &macro, sizeof(Macro))
                self.n_columns = max(self.n_columns, column + 1)
        self.n_rules, self.n_views = len(rules), len(views)
        steps = np.full((len(views), max(map(len, views), default=0) + 1, 2), -1, np.int32)
        for functions, view in views.items():
            for step, (name, argument) in enumerate(functions):
                steps[view, step] = FUNCTIONS[name], argument
        self.views = steps
        self.extend_memo()
        for cell, name in enumerate(OUTSIDE):
            for view in range(self.n_views):
                self.memo_of(cell)[self.n_rules + <int> view] = self.texts.add(name)

    def __dealloc__(self):
        free(self.rules.data)
        free(self.macros.data)
        free(self.memo.data)
        free(self.names.data)
        free(self.wanted.data)
        free(self.first_scratch.data)
        free(self.second_scratch.data)

    cdef inline int32_t* memo_of(self, int64_t cell) noexcept nogil:
        return <int32_t*> self.memo.data + cell * (self.n_rules + self.n_views)

    cdef int extend_memo(self) except -1 nogil:
        cdef size_t i, size = self.cells.count * sizeof(int32_t) * (self.n_rules + self.n_views)
        reserve(&self.memo, size - self.memo.size)
        for i in range(<size_t> self.memo.size // sizeof(int32_t), size // sizeof(int32_t)):
            (<int32_t*> self.memo.data)[i] = UNSET
        self.memo.size = size
        return 0

    def expand(self, const int32_t[:, ::1] cells not None, const int64_t[::1] bounds not None):
        """ids[token, rule], from cells[column, token] as numbered in self.cells.

        A new feature gives −1 if the features may not grow.
        """
        array, edges = np.asarray(cells), np.asarray(bounds)
        if cells.shape[0] < self.n_columns or array.min(initial=0) < 0 or (
                array.max(initial=0) >= self.cells.count):
            raise ValueError("the cells do not fit the template")
        if edges[0] != 0 or edges[len(edges) - 1] != cells.shape[1] or (np.diff(edges) < 0).any():
            raise ValueError("bounds must rise from 0 to the number of tokens")
        ids = np.empty((cells.shape[1], self.n_rules), np.int32)
        cdef int32_t[:, ::1] out = ids
        cdef int64_t i, t
        with nogil:
            self.extend_memo()
            for i in range(bounds.shape[0] - 1):
                for t in range(bounds[i], bounds[i + 1]):
                    self.expand_token(&cells[0, 0], cells.shape[1], t, bounds[i], bounds[i + 1],
                                      &out[t, 0])
                    # Counted within the sentence, so that ids do not hang on where blocks end.
                    if (bounds[i + 1] - 1 - t) % RUN == 0:
                        self.look_up_wanted()
        return ids

    cdef int expand_token(self, const int32_t* cells, int64_t n_tokens, int64_t t, int64_t first,
                          int64_t end, int32_t* out) except -1 nogil:
        cdef const Rule* rule
        cdef const Macro* macro
        cdef int r, m
        cdef int32_t* known = NULL
        cdef Wanted wanted
        for r in range(self.n_rules):
            rule = <Rule*> self.rules.data + r
            macro = <Macro*> self.macros.data + rule.first_macro if rule.n_macros else NULL
            if rule.n_macros <= 1:
                known = self.memo_of(cell_at(cells, n_tokens, macro, t, first, end) if macro else 0)
                if known[r] != UNSET:
                    out[r] = known[r]
                    continue
            wanted.out, wanted.start = out + r, self.names.size
            self.append_text(rule.text_before)
            for m in range(rule.n_macros):
                self.append_text(self.view_of(cell_at(cells, n_tokens, macro + m, t, first, end),
                                              macro[m].view))
                self.append_text(macro[m].text_after)
            wanted.size = self.names.size - wanted.start
            if rule.n_macros <= 1:
                out[r] = known[r] = number_of(self.features, self.names.data + wanted.start,
                                              wanted.size, self.grow)
                self.names.size = wanted.start
            else:
                wanted.code = hash_name(self.names.data + wanted.start, wanted.size)
                prefetch(self.features.slots + (wanted.code & self.features.mask))
                append(&self.wanted, &wanted, sizeof(Wanted))
        return 0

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
        self.wanted.size = self.names.size = 0
        return 0

    cdef inline int append_text(self, int32_t text) except -1 nogil:
        return append(&self.names, name_text(self.texts, text), name_size(self.texts, text))

    cdef inline int32_t view_of(self, int32_t cell, int view) except -1 nogil:
        cdef int32_t* known = self.memo_of(cell) + self.n_rules + view
        if known[0] == UNSET:
            known[0] = self.apply(name_text(self.cells, cell), name_size(self.cells, cell),
                                  &self.views[view, 0, 0])
        return known[0]

    cdef int32_t apply(self, const char* text, Py_ssize_t size,
                       const int32_t* step) except -1 nogil:
        cdef Buffer* out = &self.first_scratch
        cdef Py_ssize_t start
        while step[0] >= 0:
            if step[0] == PREFIX:
                size = prefix_size(text, size, step[1])
            elif step[0] == SUFFIX:
                start = suffix_start(text, size, step[1])
                text, size = text + start, size - start
            else:
                reserve(out, 2 * size)
                size = to_lower(text, size, out.data) if step[0] == LOWER else to_shape(
                    text, size, out.data)
                text = out.data
                out = &self.second_scratch if out == &self.first_scratch else &self.first_scratch
            step += 2
        return number_of(self.texts, text, size, True)


cdef inline int32_t cell_at(const int32_t* cells, int64_t n_tokens, const Macro* macro, int64_t t,
                            int64_t first, int64_t end) noexcept nogil:
    t += macro.row
    if t < first:
        return <int32_t> (REACH + t - first)
    if t >= end:
        return <int32_t> (REACH + t - end)
    return cells[macro.column * n_tokens + t]
