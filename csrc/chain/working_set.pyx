"""One example's constraints and their Gram matrix, which grows a row at a time."""

from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcmp, memcpy, memset

from .corpus cimport dense_row, loss_at
from .labelling cimport changed_edges
from .names cimport mix_bits
from .vector cimport View

cdef uint64_t EDGE = 1ULL << 62  # keys of transitions; the others are (feature + 1) << 16 | label


cdef inline Entry* entry_for(const Expansion* vector, uint64_t key) noexcept nogil:
    cdef uint64_t at = mix_bits(key) >> vector.shift
    while vector.entries[at].key != key and vector.entries[at].key != 0:
        at = (at + 1) & (<uint64_t> -1 >> vector.shift)
    return vector.entries + at


cdef inline double dot_entry(Expansion* vector, uint64_t key, double value, bint store) noexcept nogil:
    """Add value at key and return the rise in ‖vector‖², or return its product with vector."""
    cdef Entry* entry = entry_for(vector, key)
    cdef double old = entry.value
    if not store:
        return old * value
    entry.key, entry.value = key, old + value
    return value * (2 * old + value)


cdef inline double dot_features(Expansion* vector, const Example* example, int64_t t, int label,
                                 double sign, bint store) noexcept nogil:
    cdef double total = 0
    cdef int64_t j
    for j in range(example.starts[t], example.starts[t + 1]):
        total += dot_entry(vector, <uint64_t> (example.ids[j] + 1) << 16 | label,
                      sign if example.values == NULL else sign * example.values[j], store)
    return total


cdef inline double dot_token(Expansion* vector, const Example* example, int64_t t, int label,
                              double sign, bint store) noexcept nogil:
    if store:
        vector.labels |= 1ULL << (label & 63)
        return dot_features(vector, example, t, label, sign, True)
    if not vector.labels >> (label & 63) & 1:
        return 0
    cdef Remembered* known = vector.tokens + (
        mix_bits(<uint64_t> t << 16 | label) >> (64 - REMEMBERED_BITS))
    if known.stamp != vector.stamp or known.position != t or known.label != label:
        known[0] = Remembered(vector.stamp, <int32_t> t, label,
                              dot_features(vector, example, t, label, 1, False))
    return sign * known.product


cdef inline double dot_labelling(Expansion* vector, const Example* example,
                                  const Constraint* cut, int64_t edge_stride,
                                  bint store) noexcept nogil:
    cdef int64_t gold[2]
    cdef int64_t taken[2]
    cdef int64_t i, t
    cdef int e
    cdef double total = 0
    for i in range(cut.n_changes):
        t = cut.changes[i].position
        total += dot_token(vector, example, t, example.gold[t], 1, store)
        total += dot_token(vector, example, t, cut.changes[i].label, -1, store)
        if edge_stride:
            for e in range(changed_edges(example, cut.changes, cut.n_changes, i, edge_stride,
                                         gold, taken)):
                total += dot_entry(vector, EDGE | gold[e], 1, store)
                total += dot_entry(vector, EDGE | taken[e], -1, store)
    return total


cdef double dot_dense(const Example* example, const Constraint* one,
                      const Constraint* other) noexcept nogil:
    """The dense features' part of the product of two δΨ."""
    cdef const View* view
    cdef const float* x
    cdef const float* y
    cdef Change a, b
    cdef int64_t i, j, v, d
    cdef double total = 0
    cdef float sums[16]
    cdef int sign, lane
    for i in range(one.n_changes):
        for j in range(other.n_changes):
            a, b = one.changes[i], other.changes[j]
            sign = ((example.gold[a.position] == example.gold[b.position]) + (a.label == b.label)
                    - (example.gold[a.position] == b.label) - (a.label == example.gold[b.position]))
            for v in range(example.n_views if sign else 0):
                view = example.views + v
                x, y = dense_row(example, view, a.position), dense_row(example, view, b.position)
                if x == NULL or y == NULL:
                    continue
                memset(sums, 0, sizeof(sums))
                for d in range(view.width // 16):
                    for lane in range(16):
                        sums[lane] += x[16 * d + lane] * y[16 * d + lane]
                for d in range(view.width // 16 * 16, view.width):
                    sums[0] += x[d] * y[d]
                for lane in range(16):
                    total += sign * view.scale * view.scale * sums[lane]
    return total


cdef bint clear_for(Expansion* vector, const Example* example,
                    const Constraint* cut) noexcept nogil:
    cdef int64_t i, t, n_entries = 0, size = 16
    for i in range(cut.n_changes):
        t = cut.changes[i].position
        n_entries += 2 * (example.starts[t + 1] - example.starts[t]) + 4
    vector.shift, vector.labels, vector.stamp = 60, 0, vector.stamp + 1
    # Collisions cost mispredicted branches, so small tables are kept very sparse.
    while size < (8 if size < 2048 else 2) * n_entries:
        size, vector.shift = 2 * size, vector.shift - 1
    if size > vector.capacity:
        free(vector.entries)
        vector.entries, vector.capacity = <Entry*> malloc(size * sizeof(Entry)), size
        if vector.entries == NULL:
            vector.capacity = 0
            return False
    memset(vector.entries, 0, size * sizeof(Entry))
    return True


cdef bint enlarge(WorkingSet* cuts) noexcept nogil:
    cdef size_t capacity = max(4, cuts.capacity + cuts.capacity // 2)
    cdef Constraint* constraints = <Constraint*> calloc(
        capacity, sizeof(Constraint) + capacity * sizeof(double))
    if constraints == NULL:
        return False
    cdef double* gram = <double*> (constraints + capacity)
    cdef int c
    for c in range(cuts.size):
        constraints[c] = cuts.constraints[c]
        memcpy(gram + c * capacity, cuts.gram + c * cuts.capacity, cuts.size * sizeof(double))
    free(cuts.constraints)
    cuts.constraints, cuts.gram, cuts.capacity = constraints, gram, capacity
    return True


cdef bint add_constraint(WorkingSet* cuts, const Example* example, const Change* changes,
                         int64_t n, double budget, int64_t edge_stride,
                         Expansion* scratch) noexcept nogil:
    """Add a labelling at α = 0. edge_stride is 0 without transitions. False if out of memory."""
    if cuts.size == cuts.capacity and not enlarge(cuts):
        return False
    if cuts.size == 0:
        cuts.constraints[0].alpha, cuts.size = budget, 1
    cdef Constraint cut = Constraint(<Change*> malloc(n * sizeof(Change)), <int32_t> n, 0, 0, 0)
    if cut.changes == NULL:
        return False
    memcpy(cut.changes, changes, n * sizeof(Change))
    cdef int64_t i, c, last = cuts.size, stride = cuts.capacity
    for i in range(n):
        cut.loss += loss_at(example, changes[i].position, changes[i].label)
    cdef double* row = cuts.gram + last * stride
    if example.n_tokens == 1 and last > 1:
        # Each δΨ is x at the gold label and −x at another: ‖δΨ‖² = 2‖x‖², and products are ‖x‖².
        row[last] = cuts.gram[stride + 1]
        for c in range(1, last):
            row[c] = 0.5 * row[last]
    elif clear_for(scratch, example, &cut):
        row[last] = dot_labelling(scratch, example, &cut, edge_stride, True)
        for c in range(1, last):
            row[c] = dot_labelling(scratch, example, cuts.constraints + c, edge_stride, False)
        if example.n_views:
            row[last] += dot_dense(example, &cut, &cut)
            for c in range(1, last):
                row[c] += dot_dense(example, &cut, cuts.constraints + c)
    else:
        free(cut.changes)
        return False
    for c in range(1, last):
        cuts.gram[c * stride + last] = row[c]
    cuts.constraints[last] = cut
    cuts.size += 1
    return True


cdef bint holds(const WorkingSet* cuts, const Change* changes, int64_t n) noexcept nogil:
    cdef int c
    for c in range(1, cuts.size):
        if cuts.constraints[c].n_changes == n and memcmp(
                cuts.constraints[c].changes, changes, n * sizeof(Change)) == 0:
            return True
    return False


cdef void drop_constraint(WorkingSet* cuts, int c) noexcept nogil:
    """The last constraint takes the place of c."""
    cdef int64_t d, last = cuts.size - 1, stride = cuts.capacity
    free(cuts.constraints[c].changes)
    cuts.constraints[c] = cuts.constraints[last]
    for d in range(last + 1):
        cuts.gram[c * stride + d] = cuts.gram[last * stride + d]
    for d in range(last):
        cuts.gram[d * stride + c] = cuts.gram[d * stride + last]
    cuts.size = last


cdef void free_working_set(WorkingSet* cuts) noexcept nogil:
    cdef int c
    for c in range(1, cuts.size):
        free(cuts.constraints[c].changes)
    free(cuts.constraints)
