"""Adds multiples of δΨ to a weight table."""

cimport cython

from .memory cimport release, zeroed
from .table cimport find_weight
from .vector cimport DENSE_ROW, Row


@cython.final
cdef class Accumulator:
    def __cinit__(self, int64_t longest, int64_t stride):
        self.amounts = <double*> zeroed(longest * stride * sizeof(double))
        self.labels = <uint16_t*> zeroed(longest * stride * sizeof(uint16_t))
        self.counts = <uint16_t*> zeroed(longest * sizeof(uint16_t))
        self.touched = <int32_t*> zeroed(longest * sizeof(int32_t))

    def __dealloc__(self):
        release(self.amounts)
        release(self.labels)
        release(self.counts)
        release(self.touched)

    cdef void add(self, Table table, const Example* example, const Change* changes, int64_t n,
                  double amount) noexcept nogil:
        """Transitions reach the table at once, and their bounds go stale; the rest awaits flush."""
        cdef int64_t gold[2]
        cdef int64_t taken[2]
        cdef int64_t i, t, stride = table.layout.stride
        cdef int e
        for i in range(n):
            t = changes[i].position
            if self.counts[t] == 0:
                self.touched[self.n_touched] = <int32_t> t
                self.n_touched += 1
            credit(self, t, stride, example.gold[t], amount)
            credit(self, t, stride, changes[i].label, -amount)
            if table.edges.weights != NULL:
                for e in range(changed_edges(example, changes, n, i, stride, gold, taken)):
                    table.edges.weights[gold[e]] += amount
                    table.edges.weights[taken[e]] -= amount

    cdef int flush(self, Table table, const Example* example) except -1 nogil:
        cdef int64_t i, j, t, stride = table.layout.stride
        cdef int c, count
        cdef int32_t feature
        cdef const uint16_t* labels
        cdef const double* amounts
        cdef double* weight
        cdef double value
        cdef Row row
        for i in range(self.n_touched):
            t = self.touched[i]
            labels, amounts = self.labels + t * stride, self.amounts + t * stride
            count = self.counts[t]
            self.counts[t] = 0
            for j in range(example.starts[t], example.starts[t + 1]):
                feature = example.ids[j]
                value = 1 if example.values == NULL else example.values[j]
                row = table.layout.rows[feature]
                if row.size == DENSE_ROW:
                    weight = table.layout.pool + row.offset
                    for c in range(count):
                        weight[labels[c]] += amounts[c] * value
                    continue
                for c in range(count):
                    weight = find_weight(&table.layout, feature, labels[c])
                    if weight == NULL:
                        weight = table.insert(feature, labels[c])
                    weight[0] += amounts[c] * value
        self.n_touched = 0
        return 0


cdef inline void credit(Accumulator self, int64_t t, int64_t stride, int label,
                        double amount) noexcept nogil:
    cdef uint16_t* labels = self.labels + t * stride
    cdef double* amounts = self.amounts + t * stride
    cdef int c
    for c in range(self.counts[t]):
        if labels[c] == label:
            amounts[c] += amount
            return
    labels[self.counts[t]], amounts[self.counts[t]] = label, amount
    self.counts[t] += 1
