"""A feature template, compiled into what depends on one cell and what does not.

A rule is a line of the template: a head, and then macros with a text after each. A macro reads
the cell at a place, through a view such as its lower case. A rule whose macros all read one place
is a function of that cell alone, and any other is a conjunction. Threads may share a template.
"""

cimport cython

from .digest cimport fingerprint_of
from .folding cimport fold
from .memory cimport append, release, reserve, zeroed
from .names cimport name_size, name_text
from .word_functions cimport prefix_size, suffix_start, to_lower, to_shape

cdef enum:
    LOWER, SHAPE, PREFIX, SUFFIX, CALLBACK

ADDRESSINGS = {"relative": RELATIVE, "wapiti": WAPITI_RELATIVE, "absolute": WAPITI_ABSOLUTE}
FUNCTIONS = {"lower": LOWER, "shape": SHAPE, "prefix": PREFIX, "suffix": SUFFIX}
OUTSIDE = [
    *(f"_B{side}{distance}" for side in "-+" for distance in range(1, REACH + 1)),
    *(f"_x{side}{distance}" for side in "-+" for distance in "1234#"),
]


@cython.final
cdef class CompiledTemplate:
    """Each rule is given as (texts, macros), with a text on either side of every macro.

    A macro is (row, column, functions, addressing). A function is (name, number), or else a
    hashable callable from bytes to bytes of UTF-8. If folds is set, each cell is first folded.
    """

    def __cinit__(self, rules, bint folds):
        self.folds = folds
        self.texts = Names([""])
        self.outside = Names(OUTSIDE)
        self.callbacks = []
        self.n_rules = len(rules)
        self.rules = <Rule*> zeroed(self.n_rules * sizeof(Rule))
        self.macros = <Macro*> zeroed(sum(len(macros) for _, macros in rules) * sizeof(Macro))

        places = {}
        views = {(): 0}  # by the functions that give each
        for r, (texts, macros) in enumerate(rules):
            first_macro = self.n_macros
            read = set()
            for text, (row, column, functions, addressing) in zip(texts[1:], macros, strict=True):
                place = places.setdefault((addressing, row, column), len(places))
                read.add(place)
                for n_applied in range(len(functions) + 1):
                    view = views.setdefault(tuple(functions[:n_applied]), len(views))
                self.macros[self.n_macros] = Macro(place, view, self.texts.add(text))
                self.n_macros += 1
            # A constant rule goes with the first place, whose cell it ignores.
            place = min(read, default=0) if len(read) <= 1 else -1
            self.rules[r] = Rule(self.texts.add(texts[0]), first_macro, len(macros), place)

        store_places(self, list(places) or [("relative", 0, 0)])
        store_views(self, views)
        group_rules(self)
        store_fingerprints(self)

    def __dealloc__(self):
        release(self.places)
        release(self.views)
        release(self.macros)
        release(self.rules)
        release(self.grouped_rules)
        release(self.text_prints)

    cdef int view_cell(self, const char* cell, Py_ssize_t size, Buffer* text,
                       Span* spans) except -1 nogil:
        """Work out every view of a cell. Each is a span of text, which is overwritten."""
        # View 0 is the spelling that the template sees. All else derives from it, in training
        # and in tagging alike, and this runs once for each distinct cell.
        text.size = 0
        if self.folds:
            reserve(text, size)
            text.size = fold(cell, size, text.data)
        else:
            append(text, cell, size)
        spans[0] = Span(0, text.size)

        cdef View view
        cdef Span source
        cdef Py_ssize_t start
        cdef int v
        for v in range(1, self.n_views):
            view = self.views[v]
            source = spans[view.parent]
            if view.function == PREFIX:
                size = prefix_size(text.data + source.start, source.size, view.argument)
                spans[v] = Span(source.start, size)
            elif view.function == SUFFIX:
                start = suffix_start(text.data + source.start, source.size, view.argument)
                spans[v] = Span(source.start + start, source.size - start)
            else:
                start = text.size
                if view.function == CALLBACK:
                    self.call(view.argument, source, text)
                else:
                    append_mapped(view.function, source, text)
                spans[v] = Span(start, text.size - start)
        return 0

    cdef int view_outside(self, int cell, Buffer* text, Span* spans) except -1 nogil:
        """Do the same for a cell outside the sentence, to which only Wapiti applies functions."""
        cdef const char* name = name_text(self.outside, cell)
        cdef Py_ssize_t size = name_size(self.outside, cell)
        cdef int v
        if cell >= 2 * REACH:
            return self.view_cell(name, size, text, spans)
        text.size = 0
        append(text, name, size)
        for v in range(self.n_views):
            spans[v] = Span(0, size)
        return 0

    cdef int call(self, int callback, Span source, Buffer* text) except -1 with gil:
        cdef bytes result = self.callbacks[callback](
            text.data[source.start:source.start + source.size])
        return append(text, <const char*> result, len(result))


cdef inline int append_mapped(int function, Span source, Buffer* text) except -1 nogil:
    reserve(text, 2 * source.size)
    if function == LOWER:
        text.size += to_lower(text.data + source.start, source.size, text.data + text.size)
    else:
        text.size += to_shape(text.data + source.start, source.size, text.data + text.size)
    return 0


cdef int store_places(CompiledTemplate template, list places) except -1:
    template.n_places = len(places)
    template.places = <Place*> zeroed(len(places) * sizeof(Place))
    for i, (addressing, row, column) in enumerate(places):
        if column < 0 or (addressing == "relative" and abs(row) > REACH):
            raise ValueError("a macro is out of reach")
        template.places[i] = Place(ADDRESSINGS[addressing], row, column, 0, 0)
        template.n_columns = max(template.n_columns, column + 1)
    return 0


cdef int store_views(CompiledTemplate template, dict views) except -1:
    template.n_views = len(views)
    template.views = <View*> zeroed(len(views) * sizeof(View))
    for functions, v in views.items():
        if not functions:
            template.views[v].joined = -1
            continue
        *earlier, last = functions
        parent = views[tuple(earlier)]
        if callable(last):
            template.views[v] = View(parent, CALLBACK, len(template.callbacks), -1)
            template.callbacks.append(last)
        else:
            template.views[v] = View(parent, FUNCTIONS[last[0]], last[1], -1)
    return 0


cdef int group_rules(CompiledTemplate template) except -1:
    cdef int i, r
    places = [template.rules[r].place for r in range(template.n_rules)]
    template.grouped_rules = <Rule*> zeroed(template.n_rules * sizeof(Rule))
    for i, r in enumerate(sorted(range(template.n_rules), key=places.__getitem__)):
        template.grouped_rules[i] = template.rules[r]
        if places[r] < 0:
            template.n_conjunctions += 1
            join_views(template, template.rules + r)
            continue
        place = template.places + template.rules[r].place
        if not place.n_rules:
            place.first_rule = i
        place.n_rules += 1
    return 0


cdef void join_views(CompiledTemplate template, const Rule* conjunction) noexcept:
    cdef int m
    for m in range(conjunction.first_macro, conjunction.first_macro + conjunction.n_macros):
        view = template.views + template.macros[m].view
        if view.joined < 0:
            view.joined = template.n_joined_views
            template.n_joined_views += 1


cdef int store_fingerprints(CompiledTemplate template) except -1:
    cdef Names texts = template.texts
    cdef int i
    template.text_prints = <Fingerprint*> zeroed(texts.count * sizeof(Fingerprint))
    for i in range(texts.count):
        template.text_prints[i] = fingerprint_of(name_text(texts, i), name_size(texts, i))
    return 0


cdef int check_bounds(const int64_t[::1] bounds, int64_t n_tokens) except -1:
    cdef Py_ssize_t i, n_sentences = bounds.shape[0] - 1
    cdef bint fits = n_sentences >= 0 and bounds[0] == 0 and bounds[n_sentences] == n_tokens
    for i in range(n_sentences):
        fits &= bounds[i] <= bounds[i + 1]
    if not fits:
        raise ValueError("bounds must rise from 0 to the number of tokens")
    return 0
