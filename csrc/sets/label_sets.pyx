"""The loops of a multi-label problem, whose dual has one α for each example and label.

With s = ±1 for a label that the example has or lacks, w_k = w0_k + Σ_i α_ik s_ik x_i.
Where nobody says, s and α are 0.
"""

from libc.stdint cimport int8_t, int32_t, int64_t

from .corpus cimport Corpus, Example, dense_row, emit, example_at
from .stop cimport Stop
from .table cimport Table, add_weight
from .vector cimport DENSE_ROW, Row, View, value_at

import numpy as np


# Amounts of one example, to be added to the weights of some labels.
cdef struct Steps:
    int count
    int32_t* labels
    double* amounts


cdef inline void list_step(Steps* steps, int label, double amount) noexcept nogil:
    """List a step unless it is zero. It is written either way, which spares a branch."""
    steps.labels[steps.count] = label
    steps.amounts[steps.count] = amount
    steps.count += amount != 0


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
    if steps.count == 0:
        return 0

    cdef int64_t j
    for j in range(example.starts[0], example.starts[1]):
        add_value(table, example.ids[j], value_at(example.values, j), steps)

    cdef const View* view
    cdef const float* row
    cdef int v
    for v in range(example.n_views):
        view = example.views + v
        row = dense_row(example, view, 0)
        if row != NULL:
            for j in range(view.width):
                add_value(table, view.ids[j], view.scale * row[j], steps)
    return 0


cdef int check_shape(Table table, Corpus corpus, Py_ssize_t n_rows,
                     Py_ssize_t n_columns) except -1:
    """Check that the table and a matrix by example and label both fit the corpus."""
    corpus.check_fits(table, False)
    if corpus.longest != 1 or n_rows != corpus.n_examples or n_columns != corpus.n_labels:
        raise ValueError("each example needs one row of features, and a number for each label")
    return 0


cdef double dense_square_norm(const Example* example) noexcept nogil:
    cdef double value, total = 0
    cdef const View* view
    cdef const float* row
    cdef int64_t v, j
    for v in range(example.n_views):
        view = example.views + v
        row = dense_row(example, view, 0)
        if row != NULL:
            for j in range(view.width):
                value = view.scale * row[j]
                total += value * value
    return total


def square_norms(Corpus corpus not None):
    """Return ‖x‖² of each example's first row, which may list a feature twice."""
    cdef double[::1] norms = np.zeros(corpus.n_examples)
    cdef double[::1] x = np.zeros(corpus.n_features)
    cdef Example example
    cdef int64_t i, j
    with nogil:
        for i in range(corpus.n_examples):
            example = example_at(corpus, i)
            for j in range(example.starts[0], example.starts[1]):
                x[example.ids[j]] += value_at(example.values, j)

            norms[i] = dense_square_norm(&example)
            for j in range(example.starts[0], example.starts[1]):
                norms[i] += x[example.ids[j]] * x[example.ids[j]]
                x[example.ids[j]] = 0
    return np.asarray(norms)


def add_examples(Table table not None, Corpus corpus not None,
                 const double[:, ::1] amounts not None):
    """Add Σ_i amounts[i, k] x_i to the weights of each label k."""
    check_shape(table, corpus, amounts.shape[0], amounts.shape[1])

    cdef int32_t[::1] step_labels = np.zeros(corpus.n_labels, np.int32)
    cdef double[::1] step_amounts = np.zeros(corpus.n_labels)
    cdef Steps steps = Steps(0, &step_labels[0], &step_amounts[0])
    cdef Example example
    cdef int64_t i
    cdef int k
    with nogil:
        for i in range(corpus.n_examples):
            steps.count = 0
            for k in range(corpus.n_labels):
                list_step(&steps, k, amounts[i, k])
            example = example_at(corpus, i)
            add_example(table, &example, &steps)


def sweep(Table table not None, Corpus corpus not None, const int8_t[:, ::1] signs not None,
          double loss, const double[::1] budgets not None, const double[::1] norms not None,
          const int64_t[::1] order not None, double[:, ::1] alpha not None, Stop stop not None):
    """Give each example of the order its best α. Returns the gaps met, and the dual's rise.

    An example's labels touch different weights, so with g = loss − s w_k·x, the best α_k is
    α_k + g/‖x‖², kept from 0 to the budget. Its gap is budget × max(0, g) − α_k g.
    """
    check_shape(table, corpus, signs.shape[0], signs.shape[1])
    check_shape(table, corpus, alpha.shape[0], alpha.shape[1])
    if not len(budgets) == len(norms) == corpus.n_examples:
        raise ValueError("each example needs a budget and a norm")
    if len(order) and not 0 <= np.min(order) <= np.max(order) < corpus.n_examples:
        raise ValueError("an example of the order is out of range")

    cdef int32_t[::1] step_labels = np.zeros(corpus.n_labels, np.int32)
    cdef double[::1] step_amounts = np.zeros(corpus.n_labels)
    cdef Steps steps = Steps(0, &step_labels[0], &step_amounts[0])
    cdef double[::1] scores = np.zeros(table.layout.stride)
    cdef double g, best, step, gaps = 0, gain = 0
    cdef Example example
    cdef int64_t at, i
    cdef int k
    with nogil:
        for at in range(order.shape[0]):
            if stop.requested:
                break
            i = order[at]
            example = example_at(corpus, i)
            emit(&table.layout, &example, &scores[0])

            steps.count = 0
            for k in range(corpus.n_labels):
                g = loss - signs[i, k] * scores[k]
                if (g <= 0 and alpha[i, k] == 0) or signs[i, k] == 0:
                    continue
                gaps += budgets[i] * max(0.0, g) - alpha[i, k] * g

                best = alpha[i, k] + g / norms[i] if norms[i] else budgets[i]
                best = min(max(best, 0.0), budgets[i])
                step = best - alpha[i, k]
                alpha[i, k] = best
                gain += step * (g - step * norms[i] / 2)
                list_step(&steps, k, step * signs[i, k])
            add_example(table, &example, &steps)
    return gaps, gain
