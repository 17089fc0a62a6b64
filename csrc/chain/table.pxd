from libc.stdint cimport int32_t, int64_t, uint32_t

from .vector cimport DENSE_ROW, GROUP_SIZE, Group, Layout, Row, Transitions

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(unsigned long long bits)
    int count_bits "__builtin_popcountll"(unsigned long long bits)

cdef enum:
    REUSED_GROUPS = 64  # the room of an outgrown row is used again, up to this size


cdef class Table:
    cdef Layout layout
    cdef Transitions edges  # edges.weights is NULL without transitions
    cdef size_t capacity  # of the pool, in doubles
    cdef uint32_t spare[REUSED_GROUPS + 1]  # by size: 1 + the offset of an outgrown row, or 0
    cdef readonly int64_t n_features

    cdef double* insert(self, int32_t feature, int label) except NULL nogil
    cdef int widen(self, int32_t feature, int size) except -1 nogil


cdef int open_transitions(Transitions* edges, int n_labels) except -1 nogil
cdef int open_limited_transitions(Transitions* edges, Table table, follows) except -1
cdef int open_reversed_transitions(Transitions* edges, const Transitions* origin) except -1
cdef void copy_transitions(Transitions* edges, const Transitions* origin) noexcept nogil


cdef inline int groups_for(int64_t size) noexcept nogil:
    return <int> ((size + GROUP_SIZE - 1) // GROUP_SIZE)


cdef inline bint is_kept_dense(const Layout* layout, int64_t size) noexcept nogil:
    """Say whether a row is past a quarter of the labels, where a dense one is quicker to add."""
    return 4 * groups_for(size) * GROUP_SIZE > layout.stride


cdef inline int places_in(const Layout* layout, Row row) noexcept nogil:
    """Return the number of weights that a row stores."""
    return layout.n_labels if row.size == DENSE_ROW else row.size


cdef inline double* place_at(const Layout* layout, Row row, int i, int* label) noexcept nogil:
    """Return the row's i-th stored weight, and set its label."""
    if row.size == DENSE_ROW:
        label[0] = i
        return layout.pool + row.offset + i

    cdef Group* group = <Group*> (layout.pool + row.offset) + (i >> 2)
    label[0] = group.labels[i & 3]
    return &group.weights[i & 3]


cdef inline int place_in_group(const Group* group, int label) noexcept nogil:
    """Return the first place that has the label, or GROUP_SIZE, without a branch."""
    return lowest_bit((group.labels[0] == label) | (group.labels[1] == label) << 1
                      | (group.labels[2] == label) << 2 | (group.labels[3] == label) << 3
                      | 1 << GROUP_SIZE)


cdef inline double* find_weight(const Layout* layout, int64_t feature, int label) noexcept nogil:
    """Return where w[feature, label] is kept, or NULL if it is an unstored zero."""
    cdef Row row = layout.rows[feature]
    if row.size == DENSE_ROW:
        return layout.pool + row.offset + label

    cdef Group* group = <Group*> (layout.pool + row.offset)
    cdef int at, left = row.size
    while left > 0:
        at = place_in_group(group, label)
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
