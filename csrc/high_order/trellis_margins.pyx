"""Each token's margin: how far the best path with another label there falls short of the best.

The best path through a state joins its best prefix, which the trellis has, and its best suffix.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from .memory cimport release, zeroed
from .table cimport open_transitions
from .trellis cimport n_states, top_row
from .vector cimport vector_path

cdef extern from "trellis_loops.h" nogil:
    double largest_sum(int k, const double* row, const double* ahead)


@cython.final
cdef class Margins:
    def __cinit__(self, Trellis trellis not None):
        self.trellis = trellis
        self.suffixes = <double*> zeroed(trellis.layer * sizeof(double))
        self.later_suffixes = <double*> zeroed(trellis.layer * sizeof(double))

        cdef int64_t a, b, stride = trellis.stride
        self.row = <double*> zeroed(stride * sizeof(double))
        for a in range(trellis.n_labels, stride):
            self.row[a] = -INFINITY

        if trellis.chain != NULL:
            open_transitions(&self.reversed_edges, trellis.n_labels)
            for a in range(trellis.n_labels):
                for b in range(trellis.n_labels):
                    self.reversed_edges.weights[b * stride + a] = trellis.edges[a * stride + b]
            vector_path.bound_rows(&self.reversed_edges)

    def __dealloc__(self):
        release(self.suffixes)
        release(self.later_suffixes)
        release(self.row)
        release(self.reversed_edges.weights)

    cdef void find(self, const int32_t* labels, int64_t step, double top,
                   double* margins) noexcept nogil:
        """Fill in the margins of the best path, which has labels[t * step] and the score `top`."""
        if self.trellis.chain != NULL and not self.trellis.is_pruned:
            find_in_chain(self, labels, step, top, margins)
            return

        memset(self.suffixes, 0, self.trellis.layer * sizeof(double))
        cdef int64_t t
        for t in range(self.trellis.n_tokens - 1, -1, -1):
            margins[t] = max(0.0, top - best_rival(self, t, labels[t * step]))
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


cdef void find_in_chain(Margins self, const int32_t* labels, int64_t step, double top,
                        double* margins) noexcept nogil:
    """Run Viterbi backward. A prefix and a suffix then share their token's score."""
    cdef int64_t t, label, last = self.trellis.n_tokens - 1, stride = self.trellis.stride
    cdef double* suffixes = self.suffixes
    cdef double* later_suffixes = self.later_suffixes
    cdef const double* prefixes
    cdef const double* scores
    cdef double rival
    for t in range(last, -1, -1):
        scores = self.trellis.scores + t * stride
        suffixes, later_suffixes = later_suffixes, suffixes
        if t == last:
            memcpy(suffixes, scores, stride * sizeof(double))
        else:
            vector_path.advance(&self.reversed_edges, later_suffixes, scores, suffixes)

        prefixes = self.trellis.best + t * self.trellis.layer
        rival = -INFINITY
        for label in range(self.trellis.n_labels):
            if label != labels[t * step] and scores[label] > -INFINITY:
                rival = max(rival, prefixes[label] + suffixes[label] - scores[label])
        margins[t] = max(0.0, top - rival)
