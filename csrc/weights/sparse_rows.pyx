"""Products and sums of matrices in compressed rows, with columns ascending and no zeros."""

from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(unsigned long long bits)


def _checked(matrix, int64_t n_rows, int64_t n_columns):
    starts, columns, values = matrix
    if (len(starts) != n_rows + 1 or starts[0] != 0 or (starts[1:] < starts[:n_rows]).any()
            or not starts[n_rows] == len(columns) == len(values)
            or (len(columns) and not 0 <= columns.min() <= columns.max() < n_columns)):
        raise ValueError("the matrices do not fit")
    return starts, columns, values


def multiply_add(a, b, c, int n_columns):
    """a b + c. Each is (starts, columns, values), and each sum is formed in that order."""
    cdef const int64_t[::1] a_starts, b_starts, c_starts
    cdef const int32_t[::1] a_columns, b_columns, c_columns
    cdef const double[::1] a_values, b_values, c_values
    cdef int64_t n_rows = len(a[0]) - 1, n_words = (n_columns + 63) // 64
    a_starts, a_columns, a_values = _checked(a, n_rows, len(b[0]) - 1)
    b_starts, b_columns, b_values = _checked(b, len(b[0]) - 1, n_columns)
    c_starts, c_columns, c_values = _checked(c, n_rows, n_columns)
    cdef int64_t row, i, j, word, n = 0, room = c_values.shape[0] + 1
    cdef int32_t column
    with nogil:
        for i in range(a_columns.shape[0]):
            room += b_starts[a_columns[i] + 1] - b_starts[a_columns[i]]
    room = min(room, n_rows * n_columns + 1)
    arrays = np.zeros(n_rows + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    cdef int64_t[::1] starts = arrays[0]
    cdef int32_t[::1] columns = arrays[1]
    cdef double[::1] values = arrays[2], sums = np.zeros(n_columns)
    cdef uint64_t[::1] touched = np.zeros(n_words, np.uint64)
    with nogil:
        for row in range(n_rows):
            for i in range(a_starts[row], a_starts[row + 1]):
                for j in range(b_starts[a_columns[i]], b_starts[a_columns[i] + 1]):
                    sums[b_columns[j]] += a_values[i] * b_values[j]
                    touched[b_columns[j] >> 6] |= 1ULL << (b_columns[j] & 63)
            for j in range(c_starts[row], c_starts[row + 1]):
                sums[c_columns[j]] += c_values[j]
                touched[c_columns[j] >> 6] |= 1ULL << (c_columns[j] & 63)
            for word in range(n_words):
                while touched[word]:
                    column = 64 * word + lowest_bit(touched[word])
                    touched[word] &= touched[word] - 1
                    columns[n], values[n], sums[column] = column, sums[column], 0
                    n += values[n] != 0
            starts[row + 1] = n
    return arrays[0], arrays[1][:n], arrays[2][:n]
