"""Passes over a whole corpus with fixed weights. No result depends on the number of threads."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .corpus cimport Corpus, Example, emit, example_at, prefetch_tokens
from .memory cimport release
from .scratch cimport Lattice, Lattices, find_violation, useful_threads
from .stop cimport Stop
from .table cimport Table, open_limited_transitions, open_reversed_transitions
from .team cimport team_run_once
from .vector cimport Layout, Transitions
from .viterbi cimport best_path, chain_margins

import numpy as np

cdef enum:
    EXAMPLES_PER_TASK = 16


@cython.final
cdef class Limits:
    """Which labels may start a path, follow one another, and end it, with a table's transitions.

    Threads may share it, and so may the passes that use that table.
    """

    cdef Table table
    cdef const unsigned char[::1] starts, ends
    cdef Transitions edges  # −∞ where one label may not follow another
    cdef Transitions reversed_edges

    def __cinit__(self, Table table not None, starts, follows, ends):
        cdef int k = table.layout.n_labels
        covers_pairs = follows is None or follows.shape == (k, k)
        if not (starts.shape == ends.shape == (k,) and covers_pairs):
            raise ValueError("the limits on paths must cover every label")
        self.table = table
        self.starts = starts.view(np.uint8)
        self.ends = ends.view(np.uint8)

        open_limited_transitions(&self.edges, table, follows)
        open_reversed_transitions(&self.reversed_edges, &self.edges)

    def __dealloc__(self):
        release(self.edges.weights)
        release(self.reversed_edges.weights)

    cdef bint allow(self, const int32_t* path, int64_t n_tokens) noexcept nogil:
        cdef int64_t t
        for t in range(1, n_tokens):
            if self.edges.weights[<int64_t> path[t - 1] * self.edges.stride + path[t]] == -INFINITY:
                return False
        return self.starts[path[0]] and self.ends[path[n_tokens - 1]]

    cdef bint decode(self, Lattice* lattice, int64_t n_tokens, Stop stop) noexcept nogil:
        """Put the best path that is allowed in lattice.path, and tell whether there is any."""
        cdef int k
        for k in range(self.edges.n_labels):
            if not self.starts[k]:
                lattice.scores[k] = -INFINITY
            if not self.ends[k]:
                lattice.scores[(n_tokens - 1) * self.edges.stride + k] = -INFINITY
        if not best_path(&self.edges, self.edges.n_labels, self.edges.stride, lattice.scores,
                         n_tokens, lattice.best, lattice.path, &stop.requested):
            return False
        return self.allow(lattice.path, n_tokens)

    cdef void repair(self, Lattice* lattice, int64_t n_tokens, int32_t* path,
                     Stop stop) noexcept nogil:
        """Replace a path that is not allowed by the best one that is, if there is any.

        Forbidden transitions loosen the bounds by which Viterbi skips labels, and most best paths
        are allowed as they are, so this is quicker than always decoding within the limits.
        """
        if not self.allow(path, n_tokens) and self.decode(lattice, n_tokens, stop):
            memcpy(path, lattice.path, n_tokens * sizeof(int32_t))


@cython.final
cdef class Pass:
    """Finds the emission scores, or the most violated labels, or else the best ones."""

    cdef Table table
    cdef Corpus corpus
    cdef Stop stop
    cdef Lattices lattices
    cdef Limits limits
    cdef int32_t[::1] labels
    cdef double[::1] violations  # by example, or None
    cdef double[:, ::1] scores  # by token, or None

    def __cinit__(self, Table table not None, Corpus corpus not None, int threads, Stop stop,
                  labels, violations, scores):
        corpus.check_fits(table, violations is not None)
        self.table = table
        self.corpus = corpus
        self.stop = Stop() if stop is None else stop
        self.labels = labels
        self.violations = violations
        self.scores = scores
        self.lattices = Lattices(useful_threads(threads, corpus.n_values), corpus.longest,
                                 table.layout.stride)

    def run(self):
        cdef int64_t n_tasks = (self.corpus.n_examples + EXAMPLES_PER_TASK - 1) // EXAMPLES_PER_TASK
        with nogil:
            team_run_once(self.lattices.count, visit_task, <void*> self, n_tasks)

    cdef void visit(self, int64_t i, Lattice* lattice) noexcept nogil:
        cdef Example example
        if i + 1 < self.corpus.n_examples:
            example = example_at(self.corpus, i + 1)
            prefetch_tokens(&example, 0, example.n_tokens)

        example = example_at(self.corpus, i)
        emit(&self.table.layout, &example, lattice.scores)

        cdef int64_t t
        if self.scores is not None:
            for t in range(example.n_tokens):
                memcpy(&self.scores[example.first + t, 0],
                       lattice.scores + t * self.table.layout.stride,
                       example.n_labels * sizeof(double))
        elif self.violations is not None:
            self.violations[i] = find_violation(&self.table.layout, &self.table.edges, &example,
                                                lattice, &self.labels[example.first],
                                                &self.stop.requested)
        else:
            self.decode(&example, lattice, &self.labels[example.first])

    cdef inline void decode(self, const Example* example, Lattice* lattice,
                            int32_t* path) noexcept nogil:
        best_path(&self.table.edges, example.n_labels, self.table.layout.stride, lattice.scores,
                  example.n_tokens, lattice.best, path, &self.stop.requested)
        if self.limits is not None:
            self.limits.repair(lattice, example.n_tokens, path, self.stop)


cdef void visit_task(void* work, int64_t task, int worker) noexcept nogil:
    cdef int64_t i, first = task * EXAMPLES_PER_TASK
    for i in range(first, min(first + EXAMPLES_PER_TASK, (<Pass> work).corpus.n_examples)):
        if not (<Pass> work).stop.requested:
            (<Pass> work).visit(i, (<Pass> work).lattices.of_worker + worker)


def best_labels(Table table, Corpus corpus not None, int threads=1, Limits limits=None):
    """Return the best labelling of every example, as a label for each token."""
    if limits is not None and limits.table is not table:
        raise ValueError("the limits are for another table")
    labels = np.zeros(corpus.starts.shape[0] - 1, np.int32)
    cdef Pass work = Pass(table, corpus, threads, None, labels, None, None)
    work.limits = limits
    work.run()
    return labels


def labels_and_margins(Corpus corpus not None, Limits limits not None):
    """Return (labels[token], scores[example], margins[token]) of the best allowed labellings.

    An example that has none gets the labels −1 and the score −∞.
    """
    corpus.check_fits(limits.table, False)
    cdef const Layout* layout = &limits.table.layout
    cdef int64_t i, first, last, n_tokens = corpus.starts.shape[0] - 1
    arrays = np.empty(n_tokens, np.int32), np.empty(corpus.n_examples), np.zeros(n_tokens)
    cdef int32_t[::1] labels = arrays[0]
    cdef double[::1] scores = arrays[1], margins = arrays[2]
    cdef Lattices forward = Lattices(1, corpus.longest, layout.stride)
    cdef Lattices backward = Lattices(1, 2, layout.stride)
    cdef Lattice* lattice = forward.of_worker
    cdef Stop stop = Stop()
    cdef Example example
    with nogil:
        for i in range(corpus.n_examples):
            example = example_at(corpus, i)
            first = example.first
            last = example.n_tokens - 1
            emit(layout, &example, lattice.scores)
            if not limits.decode(lattice, example.n_tokens, stop):
                labels[first:first + example.n_tokens] = -1
                scores[i] = -INFINITY
                continue

            memcpy(&labels[first], lattice.path, example.n_tokens * sizeof(int32_t))
            scores[i] = lattice.best[last * layout.stride + lattice.path[last]]
            chain_margins(&limits.reversed_edges, lattice.scores, lattice.best, layout.stride,
                          lattice.path, example.n_tokens, backward.of_worker.best, &margins[first])
    return arrays


def emission_scores(Table table, Corpus corpus not None, int threads=1):
    """Return the scores [token, label] that the features give, without transitions."""
    scores = np.zeros((corpus.starts.shape[0] - 1, corpus.n_labels))
    Pass(table, corpus, threads, None, None, None, scores).run()
    return scores


def most_violated(Table table, Corpus corpus not None, int threads=1, Stop stop=None):
    """Return (labels, violations): for each example, the argmax and the max of L − w·δΨ."""
    labels = np.zeros(corpus.starts.shape[0] - 1, np.int32)
    violations = np.zeros(corpus.n_examples)
    Pass(table, corpus, threads, stop, labels, violations, None).run()
    return labels, violations
