"""Products and sums of matrices in compressed rows, with columns ascending and no zeros."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from .memory cimport prefetch

import numpy as np

cdef enum:
    ROWS_AHEAD = 16  # at which rows that lie anywhere are fetched

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(unsigned long long bits)

ctypedef fused entry:
    int32_t
    double


def check_rows(starts, columns, values, int64_t n_rows, int64_t n_columns):
    """Raise ValueError unless these are compressed rows of that shape. `values` may be None."""
    if len(starts) != n_rows + 1 or starts[0] != 0 or (starts[1:] < starts[:n_rows]).any():
        raise ValueError("the starts of a matrix must rise from 0, with one for each row")
    if starts[n_rows] != len(columns) or (values is not None and len(values) != len(columns)):
        raise ValueError("each entry of a matrix needs a column and a value")
    if len(columns) and not 0 <= columns.min() <= columns.max() < n_columns:
        raise ValueError("a column of a matrix is out of range")


def count_columns(const int32_t[::1] columns not None, int64_t n_columns):
    """Count the entries of each column. Unlike np.bincount, this makes no wider copy of them."""
    cdef int64_t[::1] counts = np.zeros(n_columns, np.int64)
    cdef int64_t j
    with nogil:
        for j in range(columns.shape[0]):
            if not 0 <= columns[j] < n_columns:
                raise ValueError("a column of a matrix is out of range")
            counts[columns[j]] += 1
    return np.asarray(counts)


def take_rows(matrix, const int64_t[::1] rows not None):
    """Return those rows of (starts, columns, values), in that order.

    Row −1 is an empty one, and so is the row just past the last, the id of unknown features.
    The values may be None.
    """
    cdef const int64_t[::1] old_starts
    cdef const int32_t[::1] old_columns
    cdef const double[::1] old_values
    old_starts, old_columns, old_values = matrix
    cdef int64_t n_rows = old_starts.shape[0] - 1
    cdef int64_t n_entries = old_columns.shape[0]
    if old_values is not None:
        n_entries = min(n_entries, old_values.shape[0])

    cdef int64_t[::1] starts = np.zeros(rows.shape[0] + 1, np.int64)
    cdef int64_t i, row
    with nogil:
        for i in range(rows.shape[0]):
            prefetch(&old_starts[0] + rows[min(i + ROWS_AHEAD, rows.shape[0] - 1)])
            row = rows[i]
            starts[i + 1] = starts[i]
            if row < 0 or row == n_rows:
                continue
            if row > n_rows:
                raise ValueError("a row is out of range")
            if not 0 <= old_starts[row] <= old_starts[row + 1] <= n_entries:
                raise ValueError("the starts of a matrix must rise, within its entries")
            starts[i + 1] += old_starts[row + 1] - old_starts[row]

    columns = np.empty(starts[rows.shape[0]], np.int32)
    copy_rows[int32_t](old_starts, old_columns, rows, starts, columns)
    if old_values is None:
        return np.asarray(starts), columns, None
    values = np.empty(len(columns))
    copy_rows[double](old_starts, old_values, rows, starts, values)
    return np.asarray(starts), columns, values


cdef void copy_rows(const int64_t[::1] old_starts, const entry[::1] old, const int64_t[::1] rows,
                    const int64_t[::1] starts, entry[::1] out) noexcept:
    cdef int64_t i, j
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(starts[i + 1] - starts[i]):
                out[starts[i] + j] = old[old_starts[rows[i]] + j]


def multiply_add(a, b, c, int n_columns):
    """Return a b + c. Each is (starts, columns, values), and each sum is formed in that order.

    The values of b may be None, if all are 1.
    """
    if a[2] is None or c[2] is None:
        raise ValueError("only the second matrix may lack values")
    cdef int64_t n_rows = len(a[0]) - 1, n_inner = len(b[0]) - 1
    check_rows(*a, n_rows, n_inner)
    check_rows(*b, n_inner, n_columns)
    check_rows(*c, n_rows, n_columns)

    cdef const int64_t[::1] a_starts, b_starts, c_starts
    cdef const int32_t[::1] a_columns, b_columns, c_columns
    cdef const double[::1] a_values, b_values, c_values
    a_starts, a_columns, a_values = a
    b_starts, b_columns, b_values = b
    c_starts, c_columns, c_values = c

    cdef int64_t i, room = c_values.shape[0] + 1
    with nogil:
        for i in range(a_columns.shape[0]):
            room += b_starts[a_columns[i] + 1] - b_starts[a_columns[i]]
    room = min(room, n_rows * n_columns + 1)
    cdef int64_t[::1] starts = np.zeros(n_rows + 1, np.int64)
    cdef int32_t[::1] columns = np.empty(room, np.int32)
    cdef double[::1] values = np.empty(room)

    # Each row is summed in full, with a bit for each column that it has touched.
    cdef double[::1] sums = np.zeros(n_columns)
    cdef uint64_t[::1] touched = np.zeros((n_columns + 63) // 64, np.uint64)
    cdef int64_t row, j, word, n_entries = 0
    cdef int32_t column
    with nogil:
        for row in range(n_rows):
            for i in range(a_starts[row], a_starts[row + 1]):
                for j in range(b_starts[a_columns[i]], b_starts[a_columns[i] + 1]):
                    sums[b_columns[j]] += a_values[i] * (1 if b_values is None else b_values[j])
                    touched[b_columns[j] >> 6] |= 1ULL << (b_columns[j] & 63)
            for j in range(c_starts[row], c_starts[row + 1]):
                sums[c_columns[j]] += c_values[j]
                touched[c_columns[j] >> 6] |= 1ULL << (c_columns[j] & 63)

            for word in range(touched.shape[0]):
                while touched[word]:
                    column = 64 * word + lowest_bit(touched[word])
                    touched[word] &= touched[word] - 1
                    columns[n_entries] = column
                    values[n_entries] = sums[column]
                    n_entries += sums[column] != 0
                    sums[column] = 0
            starts[row + 1] = n_entries

    return np.asarray(starts), np.asarray(columns)[:n_entries], np.asarray(values)[:n_entries]
