from libc.stdint cimport int64_t

cdef extern from "team.h" nogil:
    enum: MAX_THREADS
    ctypedef void (*Task)(void* context, int64_t index, int worker) noexcept nogil
    ctypedef struct Team:
        pass
    void team_start(Team* team, int n_threads)
    void team_offer(Team* team, Task task, void* context, int64_t n_tasks)
    void team_finish(Team* team)
    void team_dismiss(Team* team)
    int64_t team_claim(int64_t* used, int64_t amount)
    void team_run_once(int n_threads, Task task, void* context, int64_t n_tasks)
