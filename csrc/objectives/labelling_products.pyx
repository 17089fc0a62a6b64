"""One labelling's δΨ in a hash table, for its products with others of the same example.

Storing and multiplying walk a labelling's entries alike, so one walk does both.
"""

cimport cython
from libc.math cimport fmax
from libc.stdlib cimport free
from libc.string cimport memset

from .corpus cimport dense_row
from .labelling cimport changed_edges
from .memory cimport release, reserve, zeroed
from .names cimport mix_bits
from .vector cimport View, value_at
from .windows cimport Window, shorten

# A key is its kind, shifted by 56, and then a run of labels or feature << 16 | column.
# Transitions have their order as their kind.
cdef enum:
    BY_LABEL = 4
    BY_PAIR = 5

cdef enum:
    FEWEST_SLOTS = 64
    CHEAP_SLOTS = 2048  # up to which a table is kept emptier, since clearing it costs little


cdef struct Slot:
    uint64_t key  # 0 if the slot is empty
    double value


@cython.final
cdef class Difference:
    def __cinit__(self, HighOrderTable shape not None, int64_t longest):
        self.shape = shape
        self.stride = shape.first.layout.stride
        self.label_stamps = <int64_t*> zeroed(self.stride * sizeof(int64_t))
        self.token_stamps = <int64_t*> zeroed(longest * self.stride * sizeof(int64_t))
        self.token_products = <double*> zeroed(longest * self.stride * sizeof(double))

    def __dealloc__(self):
        free(self.slots.data)
        release(self.label_stamps)
        release(self.token_stamps)
        release(self.token_products)

    cdef double store(self, const Example* example, const Example* paired,
                      const Labelling* labelling) except -1 nogil:
        """Hold this labelling's δΨ in place of the last, and return its square norm."""
        self.example = example[0]
        self.paired = paired[0]
        self.stamp += 1

        cdef int64_t n_pairs = count_key_pairs(self, labelling), n_slots = FEWEST_SLOTS
        while n_slots < (8 if n_slots < CHEAP_SLOTS else 3) * n_pairs:
            n_slots *= 2
        reserve(&self.slots, n_slots * sizeof(Slot))
        memset(self.slots.data, 0, n_slots * sizeof(Slot))
        self.mask = n_slots - 1

        self.storing = True
        cdef double square_norm = self.dot(labelling)
        self.storing = False
        return fmax(square_norm, 0)

    cdef double dot(self, const Labelling* labelling) noexcept nogil:
        """Return the product of the stored δΨ with that of another labelling."""
        cdef int64_t gold[2]
        cdef int64_t taken[2]
        cdef double total = 0
        cdef int64_t i, t
        cdef int e, n_edges
        for i in range(labelling.n_changes):
            t = labelling.changes[i].position
            total += visit_label(self, t, self.example.gold[t], 1)
            total += visit_label(self, t, labelling.changes[i].label, -1)
            if self.shape.first.edges.weights == NULL:
                continue

            n_edges = changed_edges(&self.example, labelling.changes, labelling.n_changes, i,
                                    self.stride, gold, taken)
            for e in range(n_edges):
                total += visit(self, 1, gold[e], 1)
                total += visit(self, 1, taken[e], -1)

        cdef bint has_pairs = self.shape.pairs is not None
        cdef Window part
        cdef int order
        for i in range(labelling.n_windows):
            for order in range(2, self.shape.order + 1):
                if shorten(self.shape, labelling.windows[i], order, &part):
                    total += visit(self, order, part.gold, 1)
                    total += visit(self, order, part.taken, -1)

            if has_pairs and shorten(self.shape, labelling.windows[i], 1, &part):
                total += visit_token(self, &self.paired, part.position, BY_PAIR, part.gold, 1)
                total += visit_token(self, &self.paired, part.position, BY_PAIR, part.taken, -1)
        return total


cdef inline int64_t count_key_pairs(Difference self, const Labelling* labelling) noexcept nogil:
    """Bound the number of keys from above, counting a gold one and a taken one as a pair."""
    cdef int64_t i, t, n = 2 * labelling.n_changes + 2 * labelling.n_windows
    for i in range(self.example.n_views):
        n += self.example.views[i].width * min(labelling.n_changes, self.shape.n_labels)
    for i in range(labelling.n_changes):
        t = labelling.changes[i].position
        n += self.example.starts[t + 1] - self.example.starts[t]
    if self.shape.pairs is not None:
        for i in range(labelling.n_windows):
            t = labelling.windows[i].position
            n += self.paired.starts[t + 1] - self.paired.starts[t]
    return n


cdef inline double visit(Difference self, uint64_t kind, uint64_t place,
                         double value) noexcept nogil:
    """Return an entry's product with the vector. Or store it, and return the rise in ‖·‖²."""
    cdef Slot* slots = <Slot*> self.slots.data
    cdef uint64_t key = (kind << 56) | place
    cdef uint64_t at = (mix_bits(key) >> 24) & self.mask
    while slots[at].key != key and slots[at].key != 0:
        at = (at + 1) & self.mask

    cdef double held = slots[at].value
    if not self.storing:
        return value * held
    slots[at] = Slot(key, held + value)
    return value * (2 * held + value)


cdef inline double visit_token(Difference self, const Example* example, int64_t t, int kind,
                               int column, double sign) noexcept nogil:
    """Visit each of a token's features, at one label or pair of labels."""
    cdef double total = 0
    cdef int64_t j
    for j in range(example.starts[t], example.starts[t + 1]):
        total += visit(self, kind, (<uint64_t> example.ids[j] << 16) | column,
                       sign * value_at(example.values, j))
    if kind == BY_PAIR:  # which no dense feature weighs
        return total

    cdef const View* view
    cdef const float* row
    cdef int v
    for v in range(example.n_views):
        view = example.views + v
        row = dense_row(example, view, t)
        if row != NULL:
            for j in range(view.width):
                total += visit(self, kind, (<uint64_t> view.ids[j] << 16) | column,
                               sign * view.scale * row[j])
    return total


cdef inline double visit_label(Difference self, int64_t t, int label, double sign) noexcept nogil:
    """Visit a token at a label. Labellings share most changes, so the product is remembered."""
    if self.storing:
        self.label_stamps[label] = self.stamp
        return visit_token(self, &self.example, t, BY_LABEL, label, sign)
    if self.label_stamps[label] != self.stamp:
        return 0

    cdef int64_t at = t * self.stride + label
    if self.token_stamps[at] != self.stamp:
        self.token_stamps[at] = self.stamp
        self.token_products[at] = visit_token(self, &self.example, t, BY_LABEL, label, 1)
    return sign * self.token_products[at]
