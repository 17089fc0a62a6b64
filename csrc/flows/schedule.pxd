from libc.stdint cimport int64_t, uint32_t, uint64_t

from .flows cimport Flows, Slots, slots_of
from .memory cimport Buffer

cdef enum:
    BATCH_TOKENS = 320  # a batch ends with the stretch that reaches this many


# The tokens first to end of the corpus, in one example. Those on either side are in no cluster.
cdef struct Stretch:
    uint32_t example, first, end
    uint32_t offset  # of its first token in its batch
    double gap


cdef class Schedule:
    cdef Flows flows
    cdef uint64_t random_state
    cdef int64_t tokens_seen  # in all sweeps
    cdef Buffer stretch_list, task_list

    # The sweep.
    cdef Stretch* stretches
    cdef int64_t n_stretches

    # The batch: task i has the stretches from task_starts[i] to task_starts[i + 1].
    cdef const int64_t* task_starts
    cdef int64_t n_tasks

    cdef int64_t random_below(self, int64_t limit) noexcept nogil
    cdef int plan_sweep(self, int n_doublings) except -1 nogil
    cdef int64_t plan_batch(self, int64_t first) except -1 nogil
    cdef void end_sweep(self) noexcept nogil


cdef inline Slots slots_of_stretch(Flows flows, const Stretch* stretch) noexcept nogil:
    return slots_of(flows, stretch.example, stretch.first, stretch.end)


cdef inline int64_t length_of(const Stretch* stretch) noexcept nogil:
    return stretch.end - stretch.first
