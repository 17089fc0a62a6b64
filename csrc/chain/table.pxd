from libc.stdint cimport int32_t, int64_t, uint32_t

from .vector cimport DENSE_ROW, GROUP_SIZE, Group, Layout, Row, Transitions

cdef enum:
    REUSED_GROUPS = 64


cdef class Table:
    cdef Layout layout
    cdef Transitions edges  # edges.weights is NULL without transitions
    cdef size_t capacity  # of the pool, in doubles
    cdef uint32_t spare[REUSED_GROUPS + 1]  # by size: 1 + the offset of an outgrown row, or 0
    cdef readonly int64_t n_features

    cdef double* insert(self, int32_t feature, int label) except NULL nogil
    cdef int widen(self, int32_t feature, int size) except -1 nogil
    cdef int64_t claim_groups(self, int n_groups) except -1 nogil
    cdef int64_t claim(self, size_t n_words, size_t alignment) except -1 nogil


cdef int open_transitions(Transitions* edges, int n_labels) except -1 nogil


cdef inline bint is_kept_dense(const Layout* layout, int64_t size) noexcept nogil:
    """Past a quarter of the labels, a dense row is quicker to add, at up to thrice the size."""
    return 4 * ((size + GROUP_SIZE - 1) // GROUP_SIZE) * GROUP_SIZE > layout.stride


cdef inline int places_in(const Layout* layout, Row row) noexcept nogil:
    return layout.n_labels if row.size == DENSE_ROW else row.size


cdef inline double* place_at(const Layout* layout, Row row, int i, int* label) noexcept nogil:
    """The row's i-th stored weight, and its label."""
    if row.size == DENSE_ROW:
        label[0] = i
        return layout.pool + row.offset + i
    cdef Group* group = <Group*> (layout.pool + row.offset) + (i >> 2)
    label[0] = group.labels[i & 3]
    return &group.weights[i & 3]


cdef inline double* find_weight(const Layout* layout, int64_t feature, int label) noexcept nogil:
    """Where w[feature, label] is kept, or NULL if it is an unstored zero."""
    cdef Row row = layout.rows[feature]
    if row.size == DENSE_ROW:
        return layout.pool + row.offset + label
    cdef Group* group = <Group*> (layout.pool + row.offset)
    cdef int left = row.size, at
    while left > 0:
        at = lowest_bit((group.labels[0] == label) | (group.labels[1] == label) << 1
                        | (group.labels[2] == label) << 2 | (group.labels[3] == label) << 3 | 16)
        if at < min(left, <int> GROUP_SIZE):
            return &group.weights[at]
        group += 1
        left -= GROUP_SIZE
    return NULL


cdef inline int add_weight(Table table, int32_t feature, int label, double amount) except -1 nogil:
    cdef double* weight = find_weight(&table.layout, feature, label)
    if weight == NULL:
        weight = table.insert(feature, label)
    weight[0] += amount
    return 0


cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(unsigned long long bits)
    int count_bits "__builtin_popcountll"(unsigned long long bits)
