"""A Dataset's arrays, checked once so that the loops over them need no checks."""

cimport cython

from .memory cimport release, zeroed

import numpy as np


cdef bint all_below(const int32_t[::1] numbers, int64_t limit) noexcept nogil:
    cdef int32_t low = 0, high = -1
    cdef Py_ssize_t i
    for i in range(numbers.shape[0]):
        low = min(low, numbers[i])
        high = max(high, numbers[i])
    return low >= 0 and high < limit


cdef int64_t longest_step(const int64_t[::1] offsets, int64_t end, int64_t least) noexcept nogil:
    """Return the longest step of offsets that rise from 0 to end by least or more, or else −1."""
    cdef Py_ssize_t i, n = offsets.shape[0] - 1
    cdef int64_t shortest = least, longest = least
    if n < 0 or offsets[0] != 0 or offsets[n] != end:
        return -1
    for i in range(n):
        if not 0 <= offsets[i] <= end:
            return -1
        shortest = min(shortest, offsets[i + 1] - offsets[i])
        longest = max(longest, offsets[i + 1] - offsets[i])
    return longest if shortest >= least else -1


cdef int add_views(Corpus corpus, const float[:, ::1] rows, const int32_t[:, ::1] ids, offsets,
                   scales) except -1:
    cdef View* views = <View*> corpus.whole.views
    cdef int v
    if rows.shape[0] != corpus.starts.shape[0] - 1 or rows.shape[1] != ids.shape[1] or not (
            len(offsets) == len(scales) == ids.shape[0]):
        raise ValueError("a dense block needs a row for each token and an id for each column")
    for v in range(ids.shape[0]):
        if not all_below(ids[v], corpus.n_features):
            raise ValueError("a feature id is out of range")
        views[corpus.whole.n_views] = View(&rows[0, 0], &ids[v, 0], rows.shape[1],
                                           <int32_t> offsets[v], scales[v])
        corpus.whole.n_views += 1
        corpus.n_values += rows.shape[0] * rows.shape[1]
    return 0


cdef int add_features(Corpus corpus, starts, ids, values) except -1:
    corpus.starts = starts
    corpus.ids = ids
    if longest_step(corpus.starts, len(ids), 0) < 0:
        raise ValueError("row starts must rise from 0 to the number of features")
    if not all_below(corpus.ids, corpus.n_features):
        raise ValueError("a feature id is out of range")
    corpus.whole.starts = &corpus.starts[0]
    corpus.whole.ids = &corpus.ids[0]
    corpus.n_values = len(ids)

    corpus.values = values
    if values is not None:
        if len(values) != len(ids):
            raise ValueError("each feature needs a value")
        corpus.whole.values = &corpus.values[0]
    return 0


cdef int add_labels(Corpus corpus, gold, unknown, unknown_loss) except -1:
    cdef int64_t n_tokens = corpus.starts.shape[0] - 1
    corpus.gold = gold
    corpus.unknown = unknown
    corpus.unknown_loss = unknown_loss
    if gold is not None:
        if len(gold) != n_tokens or not all_below(corpus.gold, corpus.n_labels):
            raise ValueError("each token needs a label in range")
        corpus.whole.gold = &corpus.gold[0]
    if unknown is not None:
        if gold is None or len(unknown) != n_tokens or len(unknown_loss) != corpus.n_labels:
            raise ValueError("unknown needs a flag for each token and a loss for each label")
        if unknown_loss[gold[unknown != 0]].any():
            raise ValueError("an imputed label must have no loss")
        corpus.whole.unknown = &corpus.unknown[0]
        corpus.whole.unknown_loss = &corpus.unknown_loss[0]
    return 0


cdef int add_losses(Corpus corpus, losses) except -1:
    if losses.shape != (corpus.n_labels, corpus.n_labels) or losses.diagonal().any() or not (
            np.isfinite(losses) & (losses >= 0)).all():
        raise ValueError("losses must be labels × labels, at least 0, and 0 for gold")
    corpus.losses = np.ascontiguousarray(corpus.whole.loss * losses, float)
    corpus.whole.losses = &corpus.losses[0, 0]
    return 0


@cython.final
cdef class Corpus:
    """given[token, label] adds to the features' scores when decoding. It is no part of training,
    and its rows are padded as a table's are."""

    def __cinit__(self, starts not None, ids not None, values, bounds not None, int64_t n_features,
                  int n_labels, gold=None, double loss=1, unknown=None, unknown_loss=None, dense=(),
                  losses=None, given=None):
        self.n_features = n_features
        self.n_labels = self.whole.n_labels = n_labels
        self.whole.loss = loss
        add_features(self, starts, ids, values)

        self.bounds = bounds
        self.n_examples = len(bounds) - 1
        self.longest = longest_step(self.bounds, len(starts) - 1, 1)
        if self.longest < 0:
            raise ValueError("bounds must rise strictly from 0 to the number of tokens")

        add_labels(self, gold, unknown, unknown_loss)
        if losses is not None:
            add_losses(self, losses)

        self.blocks = tuple(dense)
        self.whole.views = <View*> zeroed(sum([len(block.ids) for block in dense]) * sizeof(View))
        for block in dense:
            add_views(self, block.rows, block.ids, block.offsets, block.scales)

        self.given = given
        if given is not None:
            if gold is not None or len(given) != len(starts) - 1:
                raise ValueError("given scores need a row for each token, and no labels")
            self.whole.given = &self.given[0, 0]

    def __dealloc__(self):
        release(<void*> self.whole.views)

    @property
    def n_sparse_values(self):
        return self.ids.shape[0]

    cdef int check_fits(self, Table table, bint labelled) except -1:
        if table.n_features != self.n_features or table.layout.n_labels != self.n_labels:
            raise ValueError("the weights and the data differ in features or labels")
        if self.given is not None and self.given.shape[1] != table.layout.stride:
            raise ValueError("the given scores are not padded as the weights are")
        if labelled and self.gold is None:
            raise ValueError("the data has no labels")
        return 0
