"""The order of a sweep: examples in stretches, stretches at random in batches, batches in tasks.

None of it depends on the number of threads.
"""

cimport cython
from libc.stdlib cimport free

from .cluster cimport Cluster
from .flows cimport slot_of
from .memory cimport append, empty
from .names cimport mix_bits

cdef enum:
    STRETCH_TOKENS = 64
    TASK_TOKENS = 16
    SEEN_PER_BATCH_TOKEN = 128  # tokens that must have been seen for each one of an early batch


@cython.final
cdef class Schedule:
    def __cinit__(self, Flows flows not None, uint64_t seed):
        self.flows = flows
        self.random_state = seed

    def __dealloc__(self):
        free(self.stretch_list.data)
        free(self.task_list.data)

    cdef int64_t random_below(self, int64_t limit) noexcept nogil:
        self.random_state += 0x9E3779B97F4A7C15ULL
        return mix_bits(mix_bits(self.random_state)) % <uint64_t> limit

    cdef int plan_sweep(self, int n_doublings) except -1 nogil:
        """List the stretches in a new order, with their usual size doubled so many times."""
        cdef int64_t i, j, size = <int64_t> STRETCH_TOKENS << min(n_doublings, 30)
        self.stretch_list.size = 0
        for i in range(self.flows.corpus.n_examples):
            if self.flows.budgets[i].capacity:
                cut_example(self, i, size)
        self.stretches = <Stretch*> self.stretch_list.data
        self.n_stretches = self.stretch_list.size // sizeof(Stretch)

        for i in range(self.n_stretches - 1, 0, -1):
            j = self.random_below(i + 1)
            self.stretches[i], self.stretches[j] = self.stretches[j], self.stretches[i]
        return 0

    cdef int64_t plan_batch(self, int64_t first) except -1 nogil:
        """Split the batch that starts at this stretch into tasks, and return its end.

        A batch is decoded with the weights that it starts with. They change quickly at first, so
        the first batches are small.
        """
        cdef int64_t seen = min(self.tokens_seen, self.flows.n_tokens)
        cdef int64_t size = min(1 + seen // SEEN_PER_BATCH_TOKEN, <int64_t> BATCH_TOKENS)

        cdef int64_t at = first, n_tokens = 0, task_end = 0
        self.task_list.size = 0
        while at < self.n_stretches and n_tokens < size:
            if n_tokens >= task_end:
                append(&self.task_list, &at, sizeof(int64_t))
                task_end = n_tokens + TASK_TOKENS
            self.stretches[at].offset = <uint32_t> n_tokens
            n_tokens += length_of(self.stretches + at)
            at += 1
        append(&self.task_list, &at, sizeof(int64_t))

        self.task_starts = <int64_t*> self.task_list.data
        self.n_tasks = self.task_list.size // sizeof(int64_t) - 1
        self.tokens_seen += n_tokens
        return at

    cdef void end_sweep(self) noexcept nogil:
        """Give back the memory of the stretches."""
        empty(&self.stretch_list)
        self.stretches = NULL
        self.n_stretches = 0


cdef int cut_example(Schedule self, int64_t i, int64_t size) except -1 nogil:
    """Cut a long example at tokens that are in no cluster, at new places in each sweep."""
    cdef int64_t first = self.flows.corpus.bounds[i], end = self.flows.corpus.bounds[i + 1]
    cdef int64_t cut
    cdef Stretch stretch
    while first < end:
        cut = end
        if end - first > size + size // 2:
            cut = find_cut(self.flows, i, first, first + size // 2 + self.random_below(size))
        stretch = Stretch(<uint32_t> i, <uint32_t> first, <uint32_t> cut, 0, 0)
        append(&self.stretch_list, &stretch, sizeof(Stretch))

        # In a chain, a token that keeps its gold label must lie between two stretches.
        first = cut + 1 if self.flows.chained else cut
    return 0


cdef int64_t find_cut(Flows flows, int64_t i, int64_t first, int64_t goal) noexcept nogil:
    """Return example i's first token from the goal on that is in no cluster, or else its end."""
    cdef int64_t t = first, end = flows.corpus.bounds[i + 1]
    cdef const Cluster* cluster
    while t < end:
        cluster = flows.clusters[slot_of(flows, i, t)]
        if cluster != NULL and cluster.token == t:
            t += cluster.n_tokens
        elif t < goal:
            t += 1
        else:
            break
    return t
