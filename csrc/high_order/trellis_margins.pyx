"""Each token's margin: how far the best path with another label there falls short of the best.

The best path through a state joins its best prefix, which the trellis has, and its best suffix.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from .memory cimport release, zeroed
from .table cimport open_reversed_transitions
from .trellis cimport n_states, top_row
from .viterbi cimport chain_margins

cdef extern from "trellis_loops.h" nogil:
    double largest_sum(int k, const double* row, const double* ahead)


@cython.final
cdef class Margins:
    def __cinit__(self, Trellis trellis not None):
        self.trellis = trellis
        self.path = <int32_t*> zeroed(trellis.longest * sizeof(int32_t))
        self.layers = <double*> zeroed(2 * trellis.layer * sizeof(double))
        self.suffixes = self.layers
        self.later_suffixes = self.layers + trellis.layer

        self.row = <double*> zeroed(trellis.stride * sizeof(double))
        cdef int label
        for label in range(trellis.n_labels, trellis.stride):
            self.row[label] = -INFINITY

        if trellis.chain != NULL:
            open_reversed_transitions(&self.reversed_edges, trellis.chain)

    def __dealloc__(self):
        release(self.path)
        release(self.layers)
        release(self.row)
        release(self.reversed_edges.weights)

    cdef void find(self, const int32_t* labels, int64_t step, double top,
                   double* margins) noexcept nogil:
        """Fill in the margins of the best path, which has labels[t * step] and the score `top`."""
        cdef int64_t t
        for t in range(self.trellis.n_tokens):
            self.path[t] = labels[t * step]
        if self.trellis.chain != NULL and not self.trellis.is_pruned:
            chain_margins(&self.reversed_edges, self.trellis.scores, self.trellis.best,
                          self.trellis.layer, self.path, self.trellis.n_tokens, self.layers,
                          margins)
            return

        memset(self.suffixes, 0, self.trellis.layer * sizeof(double))
        for t in range(self.trellis.n_tokens - 1, -1, -1):
            margins[t] = max(0.0, top - best_rival(self, t, self.path[t]))
            if t > 0:
                step_back(self, t)


cdef inline double best_rival(Margins self, int64_t t, int chosen) noexcept nogil:
    """Return the score of the best path with another label at token t."""
    cdef const double* prefixes = self.trellis.best + t * self.trellis.layer
    cdef const double* suffixes = self.suffixes
    cdef int64_t group, label, k = self.trellis.n_labels
    cdef double rival = -INFINITY
    for group in range(n_states(self.trellis, t) // k):
        for label in range(k):
            if label != chosen:
                rival = max(rival, prefixes[group * k + label] + suffixes[group * k + label])
    return rival


cdef inline void step_back(Margins self, int64_t t) noexcept nogil:
    """Turn the suffixes of the states at token t into those of the states at t − 1."""
    self.suffixes, self.later_suffixes = self.later_suffixes, self.suffixes

    # A group is the labels that a state shares with those after it.
    cdef int n_shared = min(t, self.trellis.order - 1), k = self.trellis.n_labels
    cdef int64_t group, label, oldest, state
    cdef double* row = self.row
    cdef double top
    for group in range(self.trellis.table.powers[n_shared]):
        self.trellis.score_step(t, group, n_shared, self.trellis.scores, 0, row)
        for label in range(k):
            row[label] += self.later_suffixes[group * k + label]

        if t < self.trellis.order:  # so the group is the whole state
            top = -INFINITY
            for label in range(k):
                top = max(top, row[label])
            self.suffixes[group] = top
        else:
            for oldest in range(k):
                state = oldest * self.trellis.n_groups + group
                self.suffixes[state] = largest_sum(k, top_row(self.trellis, t, state), row)
