"""The clusters that are to be stepped: those just decoded, and those that a step left unsettled."""

cimport cython
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memset

from .cluster cimport Budget, Cluster, Parts, parts_of, size_of
from .flows cimport slot_of
from .memory cimport append, empty, prefetch, prefetch_range, release, reserve, zeroed
from .packed_weights cimport (PackedWeights, prefetch_common_weights, prefetch_ids,
                              prefetch_rare_weights, prefetch_rows, prefetch_starts)

cdef enum:  # a slot's marks
    LISTED = 1  # among the unsettled
    HELD = 2  # in the batch that is being decoded, whose clusters are being replaced

cdef enum:
    SLOTS_AHEAD = 16  # in a round, at which they are fetched
    CLUSTERS_AHEAD = 6  # in the queue, at which they are fetched
    MOST_FETCHED_TOKENS = 8  # of a cluster, whose common weights are fetched


@cython.final
cdef class StepQueue:
    def __cinit__(self, Schedule schedule not None, Stepper stepper not None, Stop stop not None):
        self.flows = schedule.flows
        self.schedule = schedule
        self.stepper = stepper
        self.stop = stop
        self.marks = <unsigned char*> zeroed(self.flows.n_slots)

    def __dealloc__(self):
        release(self.marks)
        free(self.queued.data)
        free(self.this_round.data)
        free(self.next_round.data)

    cdef void clear(self) noexcept nogil:
        self.queued.size = 0

    cdef void forget_unsettled(self) noexcept nogil:
        """Give back the memory of the lists, which the next sweep will make again."""
        memset(self.marks, 0, self.flows.n_slots)
        empty(&self.queued)
        empty(&self.this_round)
        empty(&self.next_round)

    cdef void hold(self, Slots slots) noexcept nogil:
        """Keep the clusters of these slots out of the queue, until they are added as decoded."""
        cdef unsigned char* marks = self.marks
        cdef int64_t slot
        for slot in range(slots.first, slots.end):
            marks[slot] |= HELD

    cdef void release_all(self) noexcept nogil:
        """Let go of any slots that a stopped sweep has left held."""
        cdef unsigned char* marks = self.marks
        cdef int64_t slot
        for slot in range(self.flows.n_slots):
            marks[slot] &= LISTED

    cdef int add_decoded(self, Slots slots) except -1 nogil:
        """Queue the clusters of these slots."""
        reserve(&self.queued, (slots.end - slots.first + 1) * sizeof(Cluster*))
        cdef Cluster** clusters = self.flows.clusters
        cdef Cluster** end = <Cluster**> (self.queued.data + self.queued.size)
        cdef int64_t slot
        for slot in range(slots.first, slots.end):  # an empty one is written over, without a branch
            self.marks[slot] &= LISTED
            end[0] = clusters[slot]
            end += clusters[slot] != NULL
        self.queued.size = <char*> end - self.queued.data
        return 0

    cdef int64_t add_unsettled(self, int64_t most) except -1 nogil:
        """Queue up to so many unsettled clusters of this round, and return how many there were."""
        if self.this_round.size == 0:
            begin_round(self)

        cdef Cluster** clusters = self.flows.clusters
        cdef const uint32_t* slots = <uint32_t*> self.this_round.data
        cdef int64_t i, slot, n_queued = 0, n = self.this_round.size // sizeof(uint32_t)
        for i in range(n - 1, max(0, n - most) - 1, -1):
            if i >= SLOTS_AHEAD:
                prefetch(clusters + slots[i - SLOTS_AHEAD])
                prefetch(self.marks + slots[i - SLOTS_AHEAD])

            slot = slots[i]
            if self.marks[slot] == LISTED and clusters[slot] != NULL:
                append(&self.queued, clusters + slot, sizeof(Cluster*))
                n_queued += 1
            self.marks[slot] &= HELD
            self.this_round.size -= sizeof(uint32_t)
        return n_queued

    cdef double step_all(self) except -1 nogil:
        """Step each queued cluster, and return the sum of their gaps."""
        cdef Cluster** queued = <Cluster**> self.queued.data
        cdef int64_t at, n = self.queued.size // sizeof(Cluster*)
        cdef double total = 0
        for at in range(-CLUSTERS_AHEAD, n):
            if self.stop.requested:
                break
            look_ahead(self, queued, at, n)
            if at >= 0 and not queued[at].resting:
                total += step(self, queued[at])

        self.clear()
        return total


cdef void begin_round(StepQueue self) noexcept nogil:
    """Take the clusters that have been listed since the last round began, in a new order."""
    self.this_round, self.next_round = self.next_round, self.this_round

    cdef uint32_t* slots = <uint32_t*> self.this_round.data
    cdef int64_t i, j, n = self.this_round.size // sizeof(uint32_t)
    for i in range(n - 1, 0, -1):
        j = self.schedule.random_below(i + 1)
        slots[i], slots[j] = slots[j], slots[i]


cdef inline double step(StepQueue self, Cluster* cluster) except -1 nogil:
    """Step one cluster, list it if it is worth another step, and return its gap."""
    cdef const Budget* budget = self.flows.budgets + cluster.example
    cdef double tolerance = self.tolerance * budget.unit * budget.capacity * cluster.n_tokens
    cdef double gap = self.stepper.step(cluster, tolerance)

    cdef uint32_t slot = <uint32_t> slot_of(self.flows, cluster.example, cluster.token)
    if self.stepper.unsettled and not self.marks[slot] & LISTED:
        self.marks[slot] |= LISTED
        append(&self.next_round, &slot, sizeof(uint32_t))
    return gap


cdef inline const Cluster* to_step(Cluster** queued, int64_t at, int64_t n) noexcept nogil:
    """Return the cluster at a place in the queue, or NULL if there is none to step."""
    if 0 <= at < n and not queued[at].resting:
        return queued[at]
    return NULL


cdef inline void look_ahead(StepQueue self, Cluster** queued, int64_t at, int64_t n) noexcept nogil:
    """Start one of the dependent loads for each of the next few clusters, which lie anywhere."""
    if at + CLUSTERS_AHEAD < n:
        prefetch_range(queued[at + CLUSTERS_AHEAD], 128)

    cdef const Cluster* cluster = to_step(queued, at + 4, n)
    if cluster != NULL:
        prefetch_range(cluster, size_of(cluster))
        prefetch(self.flows.budgets + cluster.example)
        prefetch(self.marks + slot_of(self.flows, cluster.example, cluster.token))
        prefetch_starts(self.stepper.weights.tokens, cluster.token, end_of(cluster))
        if self.stepper.weights.tokens.n_views:
            prefetch(&self.flows.corpus.bounds[cluster.example])

    cluster = to_step(queued, at + 3, n)
    if cluster != NULL:
        prefetch_ids(self.stepper.weights.tokens, cluster.token, end_of(cluster))

    cluster = to_step(queued, at + 2, n)
    if cluster != NULL:
        prefetch_rows(self.stepper.weights, cluster.token, end_of(cluster))

    cluster = to_step(queued, at + 1, n)
    if cluster != NULL and not self.stepper.weights.tokens.streams:
        prefetch_weights(self.stepper.weights, cluster)


cdef inline int64_t end_of(const Cluster* cluster) noexcept nogil:
    return cluster.token + cluster.n_tokens


cdef inline void prefetch_weights(PackedWeights weights, const Cluster* cluster) noexcept nogil:
    prefetch_rare_weights(weights, weights.tokens, cluster.token, end_of(cluster))

    cdef Parts parts = parts_of(cluster)
    cdef int64_t t
    for t in range(min(cluster.n_tokens, <int> MOST_FETCHED_TOKENS)):
        prefetch_common_weights(weights, cluster.token + t, parts.labels + parts.starts[t],
                                parts.starts[t + 1] - parts.starts[t])
