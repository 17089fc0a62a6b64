from libc.stdint cimport int32_t, int64_t

from .digest cimport Fingerprint
from .memory cimport Buffer
from .names cimport Names

cdef enum:
    REACH = 8  # CRF++'s rows run from −REACH to REACH
    WAPITI_REACH = 5  # Wapiti has one name for all the places that lie so far outside, or further
    N_OUTSIDE = 2 * (REACH + WAPITI_REACH)  # cells that stand for the places outside a sentence

cdef enum Addressing:
    RELATIVE, WAPITI_RELATIVE, WAPITI_ABSOLUTE


# Where a macro finds its cell, as seen from a token.
cdef struct Place:
    Addressing addressing
    int32_t row, column
    int32_t first_rule, n_rules  # in grouped_rules: those that read only this place


# A function of an earlier view of a cell. View 0 is the cell's spelling.
cdef struct View:
    int32_t parent, function, argument
    int32_t joined  # its number among the views that conjunctions read, or −1


cdef struct Macro:
    int32_t place, view, text_after


cdef struct Rule:
    int32_t head, first_macro, n_macros
    int32_t place  # the only one that it reads, or −1 for a conjunction of several


cdef struct Span:
    Py_ssize_t start, size


cdef class CompiledTemplate:
    cdef Names texts  # those around the macros
    cdef Names outside
    cdef list callbacks
    cdef bint folds
    cdef Place* places
    cdef View* views
    cdef Macro* macros
    cdef Rule* rules
    cdef Rule* grouped_rules  # the conjunctions, and then each place's own rules
    cdef Fingerprint* text_prints  # of the texts
    cdef readonly int n_places, n_views, n_macros, n_rules, n_columns
    cdef int n_conjunctions, n_joined_views

    cdef int view_cell(self, const char* cell, Py_ssize_t size, Buffer* text,
                       Span* spans) except -1 nogil
    cdef int view_outside(self, int cell, Buffer* text, Span* spans) except -1 nogil
    cdef int call(self, int callback, Span source, Buffer* text) except -1 with gil


cdef int check_bounds(const int64_t[::1] bounds, int64_t n_tokens) except -1


cdef inline int64_t token_at(const Place* place, int64_t t, int64_t first,
                             int64_t end) noexcept nogil:
    """Return the token at a place, seen from token t of the sentence from first to end.

    Outside the sentence, return −1 − c, where c numbers the cell that stands there.
    """
    if place.addressing != WAPITI_ABSOLUTE:
        t += place.row
    elif place.row < 0:
        t = end + place.row
    else:
        t = first + place.row - 1
    if first <= t < end:
        return t

    cdef int64_t distance = first - 1 - t if t < first else t - end
    cdef int is_after = t >= end
    if place.addressing == RELATIVE:
        return -1 - (is_after * REACH + distance)
    return -1 - (2 * REACH + is_after * WAPITI_REACH + min(distance, WAPITI_REACH - 1))
