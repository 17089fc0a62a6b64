import numpy as np
import pytest
from test_dense import as_matrix

from prior_ssvm._native.sparse_rows import count_columns, take_rows
from prior_ssvm.models.weights import Weights


def test_columns_are_counted_as_numpy_counts_them():
    columns = np.random.default_rng(0).integers(0, 7, 100, dtype=np.int32)
    assert count_columns(columns, 9).tolist() == np.bincount(columns, minlength=9).tolist()
    with pytest.raises(ValueError, match="out of range"):
        count_columns(columns, 6)


def test_rows_are_taken_as_from_a_full_matrix():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(6, 4)) * (rng.random((6, 4)) < 0.5)
    weights, rows = Weights.from_dense(matrix), np.array([5, -1, 0, 6, 5, 2])
    expected = np.vstack([matrix, np.zeros(4)])[rows]
    assert as_matrix(weights.rows(rows)).tolist() == expected.tolist()
    with pytest.raises(ValueError, match="out of range"):
        take_rows(weights.arrays, np.array([7]))


def test_rows_of_ones_are_taken_without_values():
    matrix = np.array([0, 2, 2, 3]), np.array([4, 7, 1], np.int32), None
    starts, columns, values = take_rows(matrix, np.array([2, 1, 0]))
    assert (starts.tolist(), columns.tolist(), values) == ([0, 1, 1, 3], [1, 4, 7], None)
