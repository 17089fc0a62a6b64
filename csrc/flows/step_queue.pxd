from libc.stdint cimport int64_t

from .flows cimport Flows, Slots
from .memory cimport Buffer
from .schedule cimport Schedule
from .stepping cimport Stepper
from .stop cimport Stop


cdef class StepQueue:
    cdef Flows flows
    cdef Schedule schedule
    cdef Stepper stepper
    cdef Stop stop
    cdef double tolerance  # a gap below this, times the budget and the tokens, is left alone
    cdef unsigned char* marks  # by slot
    cdef Buffer queued  # clusters to step now
    cdef Buffer this_round, next_round  # the slots of unsettled clusters

    cdef void clear(self) noexcept nogil
    cdef void forget_unsettled(self) noexcept nogil
    cdef void hold(self, Slots slots) noexcept nogil
    cdef void release_all(self) noexcept nogil
    cdef int add_decoded(self, Slots slots) except -1 nogil
    cdef int64_t add_unsettled(self, int64_t most) except -1 nogil
    cdef double step_all(self) except -1 nogil
