"""One labelling's δΨ in a hash table, for its products with others of the same example."""

cimport cython
from libc.math cimport fmax
from libc.stdlib cimport free
from libc.string cimport memset

from .corpus cimport dense_row
from .labelling cimport changed_edges
from .memory cimport release, reserve, zeroed
from .names cimport mix_bits
from .vector cimport View
from .windows cimport Window, shortened

# A key is its kind, shifted by 56, and then a run of labels or feature << 16 | column.
# Transitions have their order as their kind.
cdef enum:
    BY_LABEL = 4
    BY_PAIR = 5


@cython.final
cdef class Difference:
    def __cinit__(self, HighOrderTable shape not None, int64_t longest):
        self.shape, self.stride = shape, shape.first.layout.stride
        self.label_stamps = <int64_t*> zeroed(self.stride * sizeof(int64_t))
        self.token_stamps = <int64_t*> zeroed(longest * self.stride * sizeof(int64_t))
        self.token_products = <double*> zeroed(longest * self.stride * sizeof(double))

    def __dealloc__(self):
        free(self.slots.data)
        release(self.label_stamps)
        release(self.token_stamps)
        release(self.token_products)

    cdef double become(self, const Example* example, const Example* paired,
                       const Labelling* labelling) except -1 nogil:
        """Hold this labelling's δΨ, and return its squared norm."""
        cdef int64_t i, t, n = 2 * labelling.n_changes + 2 * labelling.n_windows, size = 64
        for i in range(example.n_views):
            n += example.views[i].width * min(labelling.n_changes, self.shape.n_labels)
        for i in range(labelling.n_changes):
            t = labelling.changes[i].position
            n += example.starts[t + 1] - example.starts[t]
        for i in range(labelling.n_windows if self.shape.pairs is not None else 0):
            t = labelling.windows[i].position
            n += paired.starts[t + 1] - paired.starts[t]
        while size < (8 if size < 2048 else 3) * n:  # at most 2n keys
            size *= 2
        reserve(&self.slots, size * sizeof(Slot))
        memset(self.slots.data, 0, size * sizeof(Slot))
        self.example, self.paired, self.mask = example[0], paired[0], size - 1
        self.storing, self.stamp = True, self.stamp + 1
        cdef double square_norm = self.dot(labelling)
        self.storing = False
        return fmax(square_norm, 0)

    cdef double dot(self, const Labelling* labelling) noexcept nogil:
        cdef int64_t gold[2]
        cdef int64_t taken[2]
        cdef int64_t i, t
        cdef int e, order
        cdef Window part
        cdef double total = 0
        for i in range(labelling.n_changes):
            t = labelling.changes[i].position
            total += visit_label(self, t, self.example.gold[t], 1)
            total += visit_label(self, t, labelling.changes[i].label, -1)
            if self.shape.first.edges.weights != NULL:
                for e in range(changed_edges(&self.example, labelling.changes, labelling.n_changes,
                                             i, self.stride, gold, taken)):
                    total += visit(self, 1, gold[e], 1)
                    total += visit(self, 1, taken[e], -1)
        for i in range(labelling.n_windows):
            for order in range(2, self.shape.order + 1):
                if shortened(self.shape, labelling.windows[i], order, &part):
                    total += visit(self, order, part.gold, 1)
                    total += visit(self, order, part.taken, -1)
            if self.shape.pairs is not None and shortened(self.shape, labelling.windows[i], 1,
                                                          &part):
                total += visit_token(self, &self.paired, part.position, BY_PAIR, part.gold, 1)
                total += visit_token(self, &self.paired, part.position, BY_PAIR, part.taken, -1)
        return total


cdef inline double visit(Difference self, uint64_t kind, uint64_t place,
                         double value) noexcept nogil:
    """An entry's product with the vector; or while storing, add it and give the rise in ‖·‖²."""
    cdef Slot* slots = <Slot*> self.slots.data
    cdef uint64_t key = kind << 56 | place, at = mix_bits(key) >> 24 & self.mask
    while slots[at].key != key and slots[at].key != 0:
        at = (at + 1) & self.mask
    cdef double held = slots[at].value
    if self.storing:
        slots[at] = Slot(key, held + value)
        return value * (2 * held + value)
    return value * held


cdef inline double visit_token(Difference self, const Example* example, int64_t t, int kind,
                               int column, double sign) noexcept nogil:
    cdef const View* view
    cdef const float* row
    cdef double total = 0
    cdef int64_t j, v
    for j in range(example.starts[t], example.starts[t + 1]):
        total += visit(self, kind, <uint64_t> example.ids[j] << 16 | column,
                       sign * (1 if example.values == NULL else example.values[j]))
    for v in range(example.n_views if kind == BY_LABEL else 0):
        view = example.views + v
        row = dense_row(example, view, t)
        for j in range(view.width if row != NULL else 0):
            total += visit(self, kind, <uint64_t> view.ids[j] << 16 | column,
                           sign * view.scale * row[j])
    return total


cdef inline double visit_label(Difference self, int64_t t, int label, double sign) noexcept nogil:
    """Labellings of one example share most of their changes, so those products are remembered."""
    cdef int64_t at = t * self.stride + label
    if self.storing:
        self.label_stamps[label] = self.stamp
        return visit_token(self, &self.example, t, BY_LABEL, label, sign)
    if self.label_stamps[label] != self.stamp:
        return 0
    if self.token_stamps[at] != self.stamp:
        self.token_stamps[at] = self.stamp
        self.token_products[at] = visit_token(self, &self.example, t, BY_LABEL, label, 1)
    return sign * self.token_products[at]
