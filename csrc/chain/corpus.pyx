"""A Dataset's arrays, checked once so that the loops over them need no checks."""

cimport cython

from .memory cimport release, zeroed

import numpy as np


cdef bint all_below(const int32_t[::1] numbers, int64_t limit) noexcept nogil:
    cdef int32_t low = 0, high = -1
    cdef Py_ssize_t i
    for i in range(numbers.shape[0]):
        low, high = min(low, numbers[i]), max(high, numbers[i])
    return low >= 0 and high < limit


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


@cython.final
cdef class Corpus:
    def __cinit__(self, starts, ids, values, bounds, int64_t n_features, int n_labels, gold=None,
                  double loss=1, unknown=None, unknown_loss=None, dense=(), losses=None):
        self.starts, self.ids, self.values, self.bounds = starts, ids, values, bounds
        self.gold, self.unknown, self.unknown_loss = gold, unknown, unknown_loss
        self.n_examples, self.n_features, self.n_labels = len(bounds) - 1, n_features, n_labels
        n_tokens = len(starts) - 1
        if n_tokens < 0 or starts[0] != 0 or starts[n_tokens] != len(ids) or (
                starts[1:] < starts[:n_tokens]).any():
            raise ValueError("row starts must rise from 0 to the number of features")
        lengths = np.diff(bounds)
        if self.n_examples < 0 or bounds[0] != 0 or bounds[self.n_examples] != n_tokens or (
                lengths <= 0).any():
            raise ValueError("bounds must rise strictly from 0 to the number of tokens")
        self.longest = lengths.max(initial=1)
        if not all_below(self.ids, n_features):
            raise ValueError("a feature id is out of range")
        self.whole.starts, self.whole.ids, self.whole.loss = &self.starts[0], &self.ids[0], loss
        if values is not None:
            if len(values) != len(ids):
                raise ValueError("each feature needs a value")
            self.whole.values = &self.values[0]
        if gold is not None:
            if len(gold) != n_tokens or not all_below(self.gold, n_labels):
                raise ValueError("each token needs a label in range")
            self.whole.gold = &self.gold[0]
        if unknown is not None:
            if gold is None or len(unknown) != n_tokens or len(unknown_loss) != n_labels:
                raise ValueError("unknown needs a flag for each token and a loss for each label")
            if unknown_loss[gold[unknown != 0]].any():
                raise ValueError("an imputed label must have no loss")
            self.whole.unknown, self.whole.unknown_loss = &self.unknown[0], &self.unknown_loss[0]
        self.whole.n_labels = n_labels
        if losses is not None:
            if losses.shape != (n_labels, n_labels) or losses.diagonal().any() or not (
                    np.isfinite(losses) & (losses >= 0)).all():
                raise ValueError("losses must be labels × labels, at least 0, and 0 for gold")
            self.losses = np.ascontiguousarray(loss * losses, float)
            self.whole.losses = &self.losses[0, 0]
        self.blocks, self.n_values = tuple(dense), len(ids)
        self.whole.views = <View*> zeroed(sum(len(block.ids) for block in dense) * sizeof(View))
        for block in dense:
            add_views(self, block.rows, block.ids, block.offsets, block.scales)

    def __dealloc__(self):
        release(<void*> self.whole.views)

    @property
    def n_sparse_values(self):
        return self.ids.shape[0]

    cdef int check_fits(self, Table table, bint labelled) except -1:
        if table.n_features != self.n_features or table.layout.n_labels != self.n_labels:
            raise ValueError("the weights and the data differ in features or labels")
        if labelled and self.gold is None:
            raise ValueError("the data has no labels")
        return 0
