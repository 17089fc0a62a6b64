"""Block-coordinate ascent on the n-slack dual, one cluster of tokens a block.

A sweep takes the examples in random order, long ones in stretches, and in batches through three
stages: score, decode, step. Only scoring reads w and only stepping writes it, so while threads
decode one batch, the first of them steps the batch before, and then other unsettled clusters. A
step reads its gradients afresh, so it raises the dual, and the batches are the same for any number
of threads, so the result is too.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from .cluster cimport Cluster
from .corpus cimport Corpus, Example, example_at
from .flows cimport Flows, Slots
from .memory cimport prefetch, prefetch_range, release, return_freed_memory, zeroed
from .packed_tokens cimport PackedTokens
from .packed_weights cimport PackedWeights, prefetch_ids, prefetch_rows, prefetch_starts
from .proposing cimport Proposer
from .schedule cimport BATCH_TOKENS, Schedule, Stretch, length_of, slots_of_stretch
from .scratch cimport useful_threads
from .step_queue cimport StepQueue
from .stepping cimport Stepper
from .stop cimport Stop
from .table cimport Table
from .team cimport Team, team_dismiss, team_finish, team_offer, team_start

cdef enum:
    MOST_FAILURES = 6  # of the certificate, after which floats give way to doubles
    LARGE_VALUES = 1 << 20  # past so many, memory matters more than the time to pack again
    FIRST_STEP_WORK = 200  # a guess of the work of a step, until some have been taken

cdef double POLISH_SHARE = 0.3  # of the work of decoding a batch, spent beside it on other clusters
cdef double WINDOW_START = 0.6  # the part of a sweep that is left out of the mean


# The steps that a sweep takes on unsettled clusters, while other threads decode.
cdef struct Polishing:
    double allowance  # of work, for each token that is decoded
    double credit  # the work that may yet be spent
    double gain, work, n_steps


@cython.final
@cython.no_gc_clear
cdef class WorkingSets:
    """The `WorkingSets` of problems/problem.py, for a first-order chain.

    `loss` and `norm` are a typical mistake's cost and a typical token's ‖x‖². They set the
    precision of the flows and of the working weights.
    """

    cdef Table w0
    cdef Corpus corpus
    cdef Stop stop
    cdef double loss, norm
    cdef int threads, n_workers
    cdef bint streams, is_large

    cdef Flows flows
    cdef Schedule schedule
    cdef Proposer proposer
    cdef Stepper stepper
    cdef StepQueue queue

    cdef PackedWeights packed  # the working weights, or None
    cdef bint must_rebuild  # them from the flows
    cdef Table built  # the exact weights of the flows, or None if they have moved since
    cdef int n_failures  # of certificates, for this C

    cdef double* scores  # of the batch
    cdef int64_t next_copy  # of the transitions for the decoders, in tokens seen
    cdef bint worth_polishing

    def __cinit__(self, Table w0 not None, Corpus corpus not None, budgets, double loss,
                  double norm, uint64_t seed, int threads, Stop stop not None, bint streams):
        corpus.check_fits(w0, True)
        self.w0 = w0
        self.corpus = corpus
        self.stop = stop
        self.loss = loss
        self.norm = norm
        self.threads = threads
        self.n_workers = useful_threads(threads, corpus.n_values)
        self.streams = streams
        self.is_large = corpus.ids.shape[0] > LARGE_VALUES and corpus.values is None

        self.flows = Flows(corpus, budgets, w0.edges.weights != NULL and corpus.longest > 1)
        self.schedule = Schedule(self.flows, seed)
        self.proposer = Proposer(self.flows, w0, self.n_workers, stop)
        self.stepper = Stepper(self.flows)
        self.queue = StepQueue(self.schedule, self.stepper, stop)
        self.scores = <double*> zeroed(
            (BATCH_TOKENS + corpus.longest) * w0.layout.stride * sizeof(double))
        self.rescale(1)

    def __dealloc__(self):
        release(self.scores)
        if self.is_large:
            self.packed = self.flows = self.schedule = None
            self.proposer = self.stepper = self.queue = None
            return_freed_memory()

    @property
    def gain(self):
        return self.stepper.gain

    @property
    def work(self):
        return self.stepper.work

    @property
    def table(self):
        return self.weights(False) if self.built is None else self.built

    def weighted_loss(self):
        if self.built is None:
            self.weights(False)
        return self.flows.weighted_loss

    def n_support_vectors(self):
        return self.flows.n_support_vectors()

    def restart_average(self):
        self.open_window()

    def weights(self, bint averaged):
        self.built = None
        self.worth_polishing = False
        if self.is_large:
            self.queue.forget_unsettled()
            self.drop_packed()

        cdef double lag_share = 0
        if averaged and self.stepper.clock:
            lag_share = 1 / self.stepper.clock
        self.built = self.flows.weights(self.w0, lag_share, self.threads)
        return self.built

    def rescale(self, double factor):
        """Multiply every budget by a factor, and α by as much of it as suits the dual.

        Along α the dual is s (Σ α L − drift) − s² distance / 2, which is a parabola in s.
        """
        cdef double scale = factor
        if self.built is not None:
            distance, drift, _ = self.built.compare(self.w0, self.threads)
            if distance > 0 and self.flows.weighted_loss > drift:
                scale = min(factor, (self.flows.weighted_loss - drift) / distance)

        cdef double usual_step = self.loss / (self.norm + self.flows.chained)
        self.flows.rescale(factor, scale, usual_step, self.schedule.tokens_seen == 0)
        self.built = None
        self.n_failures = 0
        self.must_rebuild = True

    def polish(self):
        self.stepper.gain = 0
        self.stepper.work = 0
        self.built = None
        if not self.worth_polishing:
            return 0.0

        cdef double total
        with nogil:
            self.queue.add_unsettled(self.flows.n_slots)
            total = self.queue.step_all()
        return total

    def sweep(self, double negligible):
        self.prepare(negligible)
        self.stepper.gain = 0
        self.stepper.work = 0
        self.next_copy = 0

        cdef double token_work = self.token_work()
        cdef Polishing polishing = Polishing(POLISH_SHARE * token_work, 0, 0, 0, 0)
        cdef double total
        cdef Team team
        with nogil:
            self.queue.clear()
            self.queue.release_all()
            self.schedule.plan_sweep(self.n_failures)
            team_start(&team, self.n_workers)
            try:
                total = self.run_batches(&team, &polishing)
            finally:
                team_finish(&team)
                team_dismiss(&team)
            self.schedule.end_sweep()
        self.proposer.check_memory()

        self.stepper.work += <int64_t> (token_work * self.flows.n_tokens)
        self.worth_polishing = (polishing.gain * self.stepper.work
                                >= self.stepper.gain * polishing.work)
        return total

    cdef double token_work(self) noexcept:
        """Guess the work of scoring and decoding a token, in the units of Stepper.work."""
        cdef int64_t n_sparse = self.corpus.ids.shape[0]
        cdef int64_t n_dense = self.corpus.n_values - n_sparse
        cdef double n_rows = (n_sparse + n_dense / 64.0) / self.flows.n_tokens
        return (1 + self.w0.layout.stride // 16) * (8 + n_rows)

    cdef int prepare(self, double negligible) except -1:
        """Set the tolerance of the steps, and make the working weights ready for a sweep."""
        cdef double alpha, total_budget = 0, weighted_tokens = 0
        cdef int64_t i
        for i in range(self.corpus.n_examples):
            alpha = self.flows.budgets[i].alpha
            total_budget += alpha
            weighted_tokens += alpha * (self.corpus.bounds[i + 1] - self.corpus.bounds[i])
        self.queue.tolerance = negligible / (weighted_tokens or 1.0)

        # Weights are built only to be certified, so another sweep means that they failed. Then the
        # working weights are rebuilt, free of rounding drift, and stretches get longer.
        if self.built is not None:
            self.built = None
            self.n_failures += 1
            self.must_rebuild = True

        cdef bint is_loose = negligible >= 1e-6 * self.loss * total_budget
        cdef bint is_in_range = 1e-12 < self.norm < 1e12 and 1e-9 < self.loss < 1e9
        cdef bint floats_suffice = is_loose and is_in_range and self.n_failures < MOST_FAILURES
        if self.packed is None or (self.packed.kinds.narrow and not floats_suffice):
            self.drop_packed()
            self.packed = PackedWeights(self.corpus, self.w0, floats_suffice, self.streams,
                                        self.n_workers)
        if self.must_rebuild:
            self.stepper.rebuild(self.packed)
            self.must_rebuild = False
        return 0

    cdef int drop_packed(self) except -1:
        self.packed = None
        self.stepper.weights = None
        self.must_rebuild = True
        if self.is_large:
            return_freed_memory()
        return 0

    cdef void open_window(self) noexcept nogil:
        self.flows.window += 1
        self.stepper.clock = 0

    cdef double run_batches(self, Team* team, Polishing* polishing) except? -1 nogil:
        """Take the planned stretches through the three stages, and return the sum of their gaps."""
        cdef int64_t n = self.schedule.n_stretches
        cdef int64_t at, end, first = 0, n_stepped = 0
        cdef bint is_averaging = False
        cdef double total = 0
        cdef const Stretch* stretch
        while n_stepped < n and not self.stop.requested:
            if first >= WINDOW_START * n and not is_averaging:
                is_averaging = True
                self.open_window()

            # While the team scores this batch, the clusters of the last one are queued.
            end = self.schedule.plan_batch(first)
            team_offer(team, score_task, <void*> self, self.schedule.n_tasks)
            self.share_transitions()
            for at in range(first, end):
                self.queue.hold(slots_of_stretch(self.flows, self.schedule.stretches + at))
            for at in range(n_stepped, first):
                stretch = self.schedule.stretches + at
                self.queue.add_decoded(slots_of_stretch(self.flows, stretch))
                total += stretch.gap
                polishing.credit += polishing.allowance * length_of(stretch)
            team_finish(team)

            # While the team decodes it, they are stepped.
            team_offer(team, propose_task, <void*> self, self.schedule.n_tasks)
            self.queue.step_all()
            self.spend_credit(polishing)
            team_finish(team)

            n_stepped = first
            first = end
        return total

    cdef void share_transitions(self) noexcept nogil:
        """Copy the transitions for the decoders. At labels² a time, it waits for enough tokens."""
        cdef int64_t seen = self.schedule.tokens_seen
        cdef int64_t interval = <int64_t> self.w0.layout.stride * self.corpus.n_labels // 128
        if seen >= self.next_copy:
            self.proposer.set_transitions(&self.stepper.transitions[0, 0])
            self.next_copy = seen + min(interval, seen // 64)

    cdef int spend_credit(self, Polishing* polishing) except -1 nogil:
        """Step as many unsettled clusters as the credit is likely to pay for."""
        cdef double gain_before = self.stepper.gain
        cdef double work_before = self.stepper.work
        cdef double step_work = (polishing.work + FIRST_STEP_WORK) / (polishing.n_steps + 1)
        polishing.n_steps += self.queue.add_unsettled(<int64_t> (polishing.credit / step_work))
        self.queue.step_all()

        polishing.gain += self.stepper.gain - gain_before
        polishing.work += self.stepper.work - work_before
        polishing.credit -= self.stepper.work - work_before
        polishing.credit = min(polishing.credit, polishing.allowance * BATCH_TOKENS)
        return 0

    cdef inline double* scores_of(self, const Stretch* stretch) noexcept nogil:
        return self.scores + <int64_t> stretch.offset * self.w0.layout.stride

    cdef void score(self, int64_t at, int worker) noexcept nogil:
        cdef const Stretch* stretch = self.schedule.stretches + at
        cdef Example example = example_at(self.corpus, stretch.example)
        self.packed.score(<PackedTokens> self.packed.twin_of[worker], &example, stretch.first,
                          stretch.end, self.scores_of(stretch))

    cdef void propose(self, int64_t at, int worker) noexcept nogil:
        cdef Stretch* stretch = self.schedule.stretches + at
        stretch.gap = self.proposer.propose(stretch, self.scores_of(stretch),
                                            <PackedTokens> self.packed.twin_of[worker], worker)

    cdef inline const Stretch* stretch_at(self, int64_t at) noexcept nogil:
        """Return a stretch of the sweep, or its last one if there are fewer."""
        return self.schedule.stretches + min(at, self.schedule.n_stretches - 1)

    cdef inline void prefetch_flows(self, int64_t at) noexcept nogil:
        """Start the first loads for a stretch soon after this one, since they lie anywhere."""
        cdef const Stretch* stretch = self.stretch_at(at + 3)
        cdef Slots slots = slots_of_stretch(self.flows, stretch)
        prefetch(&self.corpus.bounds[stretch.example])
        prefetch(self.flows.budgets + stretch.example)
        prefetch_range(&self.corpus.gold[stretch.first], length_of(stretch) * sizeof(int32_t))
        prefetch_range(self.flows.clusters + slots.first,
                       (slots.end - slots.first) * sizeof(Cluster*))

    cdef inline void prefetch_features(self, int64_t at) noexcept nogil:
        """Start the loads that scoring needs, and fetch clusters while no thread replaces them."""
        cdef const Stretch* stretch = self.stretch_at(at + 3)
        prefetch_starts(self.packed.tokens, stretch.first, stretch.end)

        stretch = self.stretch_at(at + 2)
        prefetch_ids(self.packed.tokens, stretch.first, stretch.end)

        stretch = self.stretch_at(at + 1)
        prefetch_rows(self.packed, stretch.first, stretch.end)
        cdef Slots slots = slots_of_stretch(self.flows, stretch)
        cdef int64_t slot
        for slot in range(slots.first, slots.end):
            if self.flows.clusters[slot] != NULL:
                prefetch_range(self.flows.clusters[slot], 192)


cdef void score_task(void* sets, int64_t task, int worker) noexcept nogil:
    cdef const int64_t* starts = (<WorkingSets> sets).schedule.task_starts
    cdef int64_t at
    for at in range(starts[task], starts[task + 1]):
        (<WorkingSets> sets).prefetch_flows(at)
        (<WorkingSets> sets).prefetch_features(at)
        (<WorkingSets> sets).score(at, worker)


cdef void propose_task(void* sets, int64_t task, int worker) noexcept nogil:
    cdef const int64_t* starts = (<WorkingSets> sets).schedule.task_starts
    cdef int64_t at
    for at in range(starts[task], starts[task + 1]):
        (<WorkingSets> sets).prefetch_flows(at)
        (<WorkingSets> sets).propose(at, worker)
