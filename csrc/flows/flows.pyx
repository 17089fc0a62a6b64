"""The whole n-slack dual of a chain: each example's budget, and the clusters of its flow."""

cimport cython
from libc.stdlib cimport free

from .cluster cimport Edge, Parts, add_transitions, is_gold, leads_past, node_amounts, parts_of
from .combination cimport Combination
from .memory cimport Buffer, prefetch_range, release, reserve, zeroed

import numpy as np

cdef enum:
    SLOTS_AHEAD = 32  # at which a walk over the clusters fetches them

cdef double MOST_FLOW = 2.0 ** 62
cdef double FIRST_FLOW = 2.0 ** 52  # of a budget, which leaves room for C to grow
cdef double LEAST_STEP_FLOW = 2.0 ** 30  # of a usual step, so that small steps can still be taken
cdef double MOST_STEPS = 2.0 ** 32  # usual ones that a budget is worth; the rest is never used


@cython.final
cdef class Flows:
    """Starts with all of the flow on the gold labels. `rescale` must then choose the units."""

    def __cinit__(self, Corpus corpus not None, const double[::1] budgets not None, bint chained):
        if corpus.gold is None or budgets.shape[0] != corpus.n_examples:
            raise ValueError("each example needs labels and a budget")
        if corpus.gold.shape[0] >= 0xFFFFFFFFL:
            raise MemoryError("there are more than 2³² tokens")
        self.corpus = corpus
        self.chained = chained
        self.n_tokens = corpus.gold.shape[0]

        cdef int64_t n_slots = slot_of(self, corpus.n_examples, self.n_tokens)
        self.clusters = <Cluster**> zeroed(n_slots * sizeof(Cluster*))
        self.n_slots = n_slots

        self.budgets = <Budget*> zeroed(corpus.n_examples * sizeof(Budget))
        cdef int64_t i
        for i in range(corpus.n_examples):
            self.budgets[i].alpha = budgets[i]

    def __dealloc__(self):
        cdef int64_t slot
        for slot in range(self.n_slots):
            free(self.clusters[slot])
        release(self.clusters)
        release(self.budgets)

    cdef void rescale(self, double factor, double scale, double usual_step,
                      bint is_empty) noexcept nogil:
        """Multiply each budget by `factor`, and α by `scale`, which is no larger.

        α is scaled through its unit, and whatever that leaves of the budget joins the gold flow.
        While there is no α at all, the units are chosen afresh.
        """
        cdef int64_t i, slot, capacity
        cdef Slots slots
        cdef Budget* budget
        cdef double usable
        for i in range(self.corpus.n_examples):
            budget = self.budgets + i
            budget.alpha *= factor
            if is_empty:
                budget.capacity = 0

            usable = min(budget.alpha, usual_step * MOST_STEPS)
            if budget.capacity:
                budget.unit = max(budget.unit * scale, usable / MOST_FLOW)
            else:
                budget.unit = min(usable / FIRST_FLOW, usual_step / LEAST_STEP_FLOW)

            capacity = budget.capacity
            if budget.unit:
                capacity = max(capacity, <int64_t> min(budget.alpha / budget.unit, MOST_FLOW))
            slots = slots_of_example(self, i)
            for slot in range(slots.first, slots.end):
                if self.clusters[slot] != NULL:
                    add_gold_flow(self.clusters[slot], capacity - budget.capacity)
            budget.capacity = capacity

    cdef Table weights(self, Table w0, double lag_share, int threads):
        """Build w0 + Σ α δΨ. `lag_share` is 0 for the present α, or 1 / time for its mean."""
        cdef Combination combination = Combination(self.corpus, count_nodes(self))
        cdef int64_t stride = w0.layout.stride
        cdef int n_labels = self.corpus.n_labels
        cdef double[::1] transitions = np.zeros(n_labels * stride if self.chained else 0)

        cdef Buffer amounts = Buffer(NULL, 0, 0)
        cdef const Cluster* cluster
        cdef double unit, share
        cdef int64_t slot
        self.weighted_loss = 0
        try:
            with nogil:
                for slot in range(self.n_slots):
                    cluster = self.clusters[min(slot + SLOTS_AHEAD, self.n_slots - 1)]
                    if cluster != NULL:
                        prefetch_range(cluster, 192)

                    cluster = self.clusters[slot]
                    if cluster == NULL:
                        continue

                    unit = self.budgets[cluster.example].unit
                    share = lag_share if cluster.window == self.window else 0
                    reserve(&amounts, (cluster.n_nodes + 2) * sizeof(double))
                    node_amounts(cluster, unit, share, <double*> amounts.data)
                    add_nodes(self, cluster, <double*> amounts.data, combination)
                    if self.chained:
                        add_transitions(cluster, unit, share, &transitions[0], stride, n_labels)
        finally:
            free(amounts.data)
        return combination.added_to(w0, transitions, threads)

    cdef int64_t n_support_vectors(self) noexcept nogil:
        """Count the labellings other than gold: as many as an example's busiest token needs."""
        cdef int64_t i, slot, most, count = 0
        cdef Slots slots
        for i in range(self.corpus.n_examples):
            most = 0
            slots = slots_of_example(self, i)
            for slot in range(slots.first, slots.end):
                if self.clusters[slot] != NULL:
                    most = max(most, most_edges_in_use(self.clusters[slot]))
            count += most
        return count


cdef int64_t count_nodes(Flows self) noexcept nogil:
    cdef int64_t slot, count = 0
    for slot in range(self.n_slots):
        if self.clusters[slot] != NULL:
            count += self.clusters[slot].n_nodes
    return count


cdef void add_gold_flow(Cluster* cluster, int64_t flow) noexcept nogil:
    cdef Parts parts = parts_of(cluster)
    cdef int64_t e, t = 0
    for e in range(cluster.n_edges):
        t += leads_past(cluster, &parts, t, parts.edges + e)
        if is_gold(cluster, &parts, t, parts.edges + e):
            parts.edges[e].flow += flow


cdef inline int add_nodes(Flows self, const Cluster* cluster, const double* amounts,
                          Combination combination) except -1 nogil:
    """Add the nodes' amounts to the combination, and their losses to the weighted loss."""
    cdef Parts parts = parts_of(cluster)
    cdef int64_t t, node, first, end
    for t in range(cluster.n_tokens):
        first = parts.starts[t]
        end = parts.starts[t + 1]
        combination.add(cluster.token + t, parts.labels + first, amounts + first, end - first)
        for node in range(first, end):
            self.weighted_loss -= amounts[node] * loss_of(
                &self.corpus.whole, cluster.token + t, parts.labels[first], parts.labels[node])
    return 0


cdef int64_t most_edges_in_use(const Cluster* cluster) noexcept nogil:
    """Return the most edges with flow, besides gold, that lead into any one token."""
    cdef Parts parts = parts_of(cluster)
    cdef const Edge* edge
    cdef int64_t e, t = 0, n_used = 0, most = 0
    for e in range(1, cluster.n_edges):
        edge = parts.edges + e
        if leads_past(cluster, &parts, t, edge):
            t += 1
            n_used = 0
        else:
            n_used += edge.flow > 0
            most = max(most, n_used)
    return most
