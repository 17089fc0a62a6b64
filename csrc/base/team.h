/* Threads that share numbered tasks for the length of one native call.
 *
 * Rounds last tens of microseconds, too short to sleep between. The caller works too, and waits
 * only for tasks that were taken, so a helper that gets no processor delays nobody. */
#ifndef PRIOR_SSVM_TEAM_H
#define PRIOR_SSVM_TEAM_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#define MAX_THREADS 64

typedef void (*Task)(void *context, int64_t index, int worker);

typedef struct {
    /* The counters run on from round to round, so a late helper cannot take a stale task. */
    _Alignas(64) _Atomic int64_t taken;
    _Atomic int64_t offered;
    Task task;
    void *context;
    int64_t round_start;
    _Atomic int dismissed;
    _Alignas(64) _Atomic int64_t finished;
    _Alignas(64) _Atomic int n_named;
    int n_helpers;
    pthread_t helpers[MAX_THREADS];
} Team;

/* Spins at first, then gives way to other threads, and at last sleeps. */
static inline void team_wait(int64_t idle_turns) {
    if (idle_turns < 1000) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
    } else if (idle_turns < 3000) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){0, 100000}, NULL);
    }
}

/* Runs one task if any is left, and says whether it did. */
static inline int team_take_one(Team *team, int worker) {
    int64_t ticket = atomic_load(&team->taken);
    while (ticket < atomic_load(&team->offered))
        if (atomic_compare_exchange_weak(&team->taken, &ticket, ticket + 1)) {
            team->task(team->context, ticket - team->round_start, worker);
            atomic_fetch_add(&team->finished, 1);
            return 1;
        }
    return 0;
}

static inline void *team_help(void *argument) {
    Team *team = argument;
    int worker = atomic_fetch_add(&team->n_named, 1);
    for (int64_t idle_turns = 0; !atomic_load(&team->dismissed);)
        if (team_take_one(team, worker))
            idle_turns = 0;
        else
            team_wait(idle_turns++);
    return NULL;
}

/* The caller is worker 0. If the system refuses a thread, the team is simply smaller. */
static inline void team_start(Team *team, int n_threads) {
    atomic_init(&team->taken, 0);
    atomic_init(&team->offered, 0);
    atomic_init(&team->finished, 0);
    atomic_init(&team->dismissed, 0);
    atomic_init(&team->n_named, 1);

    team->n_helpers = 0;
    while (team->n_helpers + 1 < n_threads && team->n_helpers + 1 < MAX_THREADS &&
           pthread_create(&team->helpers[team->n_helpers], NULL, team_help, team) == 0)
        team->n_helpers++;
}

/* Lets the helpers begin a round. The caller may do other work before it calls team_finish. */
static inline void team_offer(Team *team, Task task, void *context, int64_t n_tasks) {
    team->task = task;
    team->context = context;
    team->round_start = atomic_load(&team->offered);
    atomic_store(&team->offered, team->round_start + n_tasks);
}

/* Helps with the round, and waits for its end. */
static inline void team_finish(Team *team) {
    while (team_take_one(team, 0)) continue;
    for (int64_t turns = 0; atomic_load(&team->finished) < atomic_load(&team->offered);)
        team_wait(turns++);
}

static inline void team_dismiss(Team *team) {
    atomic_store(&team->dismissed, 1);
    for (int i = 0; i < team->n_helpers; i++) pthread_join(team->helpers[i], NULL);
}

/* Takes the next `amount` of something that the workers share, and returns where it starts. */
static inline int64_t team_claim(int64_t *used, int64_t amount) {
    return __atomic_fetch_add(used, amount, __ATOMIC_RELAXED);
}

static inline void team_run_once(int n_threads, Task task, void *context, int64_t n_tasks) {
    Team team;
    team_start(&team, n_threads < n_tasks ? n_threads : (int)n_tasks);
    team_offer(&team, task, context, n_tasks);
    team_finish(&team);
    team_dismiss(&team);
}

#endif
