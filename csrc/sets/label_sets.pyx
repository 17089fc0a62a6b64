"""The loops of a multi-label problem, whose dual has one α for each example and label.

With s = ±1 for a label that the example has or lacks, w_k = w0_k + Σ_i α_ik s_ik x_i.
Where nobody says, s and α are 0.
"""

from libc.stdint cimport int8_t, int32_t, int64_t

from .corpus cimport Corpus, Example, dense_row, emit, example_at
from .stop cimport Stop
from .table cimport Table, add_weight
from .vector cimport DENSE_ROW, Row, View

import numpy as np


# Amounts of one example, to be added to the weights of some labels.
cdef struct Steps:
    int count
    int32_t* labels
    double* amounts


cdef inline int add_value(Table table, int32_t feature, double value,
                          const Steps* steps) except -1 nogil:
    cdef Row row = table.layout.rows[feature]
    cdef double* weights = table.layout.pool + row.offset
    cdef int j
    if row.size == DENSE_ROW:
        for j in range(steps.count):
            weights[steps.labels[j]] += value * steps.amounts[j]
    else:
        for j in range(steps.count):
            add_weight(table, feature, steps.labels[j], value * steps.amounts[j])
    return 0


cdef int add_example(Table table, const Example* example, const Steps* steps) except -1 nogil:
    cdef const View* view
    cdef const float* row
    cdef int64_t j
    cdef int v
    if steps.count == 0:
        return 0
    for j in range(example.starts[0], example.starts[1]):
        add_value(table, example.ids[j], example.values[j] if example.values else 1, steps)
    for v in range(example.n_views):
        view = example.views + v
        row = dense_row(example, view, 0)
        for j in range(view.width if row else 0):
            add_value(table, view.ids[j], view.scale * row[j], steps)
    return 0


cdef int check_shape(Table table, Corpus corpus, Py_ssize_t n, Py_ssize_t k) except -1:
    corpus.check_fits(table, False)
    if corpus.longest != 1 or n != corpus.n_examples or k != corpus.n_labels:
        raise ValueError("each example needs one row of features, and a number for each label")
    return 0


def square_norms(Corpus corpus not None):
    """‖x‖² of each example's first row, which may list a feature twice."""
    cdef double[::1] norms = np.zeros(corpus.n_examples), x = np.zeros(corpus.n_features)
    cdef Example example
    cdef const View* view
    cdef const float* row
    cdef int64_t i, j
    cdef int v
    with nogil:
        for i in range(corpus.n_examples):
            example = example_at(corpus, i)
            for j in range(example.starts[0], example.starts[1]):
                x[example.ids[j]] += example.values[j] if example.values else 1
            for v in range(example.n_views):
                view = example.views + v
                row = dense_row(&example, view, 0)
                for j in range(view.width if row else 0):
                    norms[i] += (view.scale * row[j]) * (view.scale * row[j])
            for j in range(example.starts[0], example.starts[1]):
                norms[i] += x[example.ids[j]] * x[example.ids[j]]
                x[example.ids[j]] = 0
    return np.asarray(norms)


def add_examples(Table table not None, Corpus corpus not None,
                 const double[:, ::1] amounts not None):
    """w_k += Σ_i amounts[i, k] x_i."""
    check_shape(table, corpus, amounts.shape[0], amounts.shape[1])
    cdef int32_t[::1] labels = np.zeros(corpus.n_labels, np.int32)
    cdef double[::1] listed = np.zeros(corpus.n_labels)
    cdef Steps steps = Steps(0, &labels[0], &listed[0])
    cdef Example example
    cdef int64_t i
    cdef int k
    with nogil:
        for i in range(corpus.n_examples):
            steps.count = 0
            for k in range(corpus.n_labels):
                labels[steps.count], listed[steps.count] = k, amounts[i, k]
                steps.count += amounts[i, k] != 0
            example = example_at(corpus, i)
            add_example(table, &example, &steps)


def sweep(Table table not None, Corpus corpus not None, const int8_t[:, ::1] signs not None,
          double loss, const double[::1] budgets not None, const double[::1] norms not None,
          const int64_t[::1] order not None, double[:, ::1] alpha not None, Stop stop not None):
    """Give each of those examples in turn its best α. Returns (the gaps met, the dual's rise).

    An example's labels touch different weights, so with g = loss − s w_k·x, the best α_k is
    α_k + g/‖x‖², kept from 0 to the budget. Its gap is budget × max(0, g) − α_k g.
    """
    check_shape(table, corpus, signs.shape[0], signs.shape[1])
    check_shape(table, corpus, alpha.shape[0], alpha.shape[1])
    if not len(budgets) == len(norms) == corpus.n_examples or not (
            0 <= np.min(order, initial=0) <= np.max(order, initial=0) < corpus.n_examples):
        raise ValueError("each example needs a budget and a norm, and the order must be of them")
    cdef int32_t[::1] labels = np.zeros(corpus.n_labels, np.int32)
    cdef double[::1] amounts = np.zeros(corpus.n_labels), scores = np.zeros(table.layout.stride)
    cdef Steps steps = Steps(0, &labels[0], &amounts[0])
    cdef Example example
    cdef double gaps = 0, gain = 0, g, best, step
    cdef int64_t at, i
    cdef int k
    with nogil:
        for at in range(order.shape[0]):
            if stop.requested:
                break
            i, steps.count = order[at], 0
            example = example_at(corpus, i)
            emit(&table.layout, &example, &scores[0])
            for k in range(corpus.n_labels):
                g = loss - signs[i, k] * scores[k]
                if (g <= 0 and alpha[i, k] == 0) or signs[i, k] == 0:
                    continue
                gaps += budgets[i] * max(0.0, g) - alpha[i, k] * g
                best = alpha[i, k] + g / norms[i] if norms[i] else budgets[i]
                best = min(max(best, 0.0), budgets[i])
                step, alpha[i, k] = best - alpha[i, k], best
                gain += step * (g - step * norms[i] / 2)
                labels[steps.count], amounts[steps.count] = k, step * signs[i, k]
                steps.count += step != 0
            add_example(table, &example, &steps)
    return gaps, gain
