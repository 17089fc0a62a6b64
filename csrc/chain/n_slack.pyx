"""Block-coordinate ascent on the n-slack dual, one cluster of tokens a block.

A sweep takes the examples in random order, long ones in stretches, and in batches through three
stages: score, decode, step. Only scoring reads w and only stepping writes it, so while threads
decode one batch, the first of them steps the batch before, and then other unsettled clusters. A
step reads its gradients afresh, so it raises the dual, and the batches are the same for any number
of threads, so the result is too.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free

from .cluster cimport Cluster, Parts, add_transitions, is_gold, node_amounts, parts_of
from .combination cimport Combination
from .corpus cimport Corpus, Example, example_at
from .memory cimport Buffer, append, prefetch, prefetch_range, release, reserve, zeroed
from .names cimport mix_bits
from .packed cimport Packed
from .proposing cimport Budget, Proposer, Stretch
from .scratch cimport useful_threads
from .stepping cimport Stepper
from .stop cimport Stop
from .table cimport Table
from .team cimport MAX_THREADS, Team, team_dismiss, team_finish, team_offer, team_start

import numpy as np

cdef extern from * nogil:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad) 0
    #endif
    """
    int malloc_trim(size_t pad)  # gives freed memory back to the system

cdef enum:
    STRETCH_TOKENS = 64
    BATCH_TOKENS = 320
    TASK_TOKENS = 16
    MOST_FAILURES = 6  # of the certificate, after which floats give way to doubles
    LEVELS = 4  # of Packed.prefetch

cdef enum:  # a token's marks
    LISTED = 1  # among the unsettled
    BUSY = 2  # in the batch that is being decoded

cdef double POLISH_SHARE = 0.3  # of the work of decoding a batch, spent beside it on other clusters
cdef double WINDOW_START = 0.6  # the part of a sweep that is left out of the mean


# The steps that a sweep takes on unsettled clusters, while other threads decode.
cdef struct Polishing:
    double credit  # the work that may yet be spent
    double gain, work, n_steps


@cython.final
@cython.no_gc_clear
cdef class WorkingSets:
    """loss and norm, a typical mistake's cost and a typical token's ‖x‖², set the precision."""

    cdef Table w0, built
    cdef Corpus corpus
    cdef Stop stop
    cdef int threads, n_workers
    cdef bint large  # whether memory matters more than the time to pack again
    cdef double loss, norm, built_loss
    cdef Budget* budgets
    cdef Cluster** clusters  # by first token
    cdef bint streams
    cdef Packed packed
    cdef list twins  # by worker; the first is packed
    cdef void* twin_of[MAX_THREADS]
    cdef Proposer proposer
    cdef Stepper stepper
    cdef int n_failures  # of certificates, for this C
    cdef bint drifted  # whether the working weights must be rebuilt
    cdef double tolerance  # a gap below this, times the budget and the tokens, is left alone
    cdef int64_t tokens_seen
    cdef uint64_t random_state
    cdef Buffer stretches, task_starts
    cdef double* scores  # of the batch
    cdef unsigned char[::1] marks
    cdef Buffer waiting, unsettled  # first tokens of clusters, for this round and for the next
    cdef Buffer queue  # clusters to step now
    cdef bint worth_polishing
    cdef Buffer numbers

    def __cinit__(self, Table w0 not None, Corpus corpus not None, const double[::1] budgets,
                  double loss, double norm, uint64_t seed, int threads, Stop stop not None,
                  bint streams):
        corpus.check_fits(w0, True)
        if budgets.shape[0] != corpus.n_examples:
            raise ValueError("each example needs a budget")
        self.w0, self.corpus, self.stop, self.random_state = w0, corpus, stop, seed
        self.loss, self.norm, self.threads, self.streams = loss, norm, threads, streams
        self.large = corpus.ids.shape[0] > 1 << 20 and corpus.values is None
        self.n_workers = useful_threads(threads, corpus.n_values)
        self.budgets = <Budget*> zeroed(corpus.n_examples * sizeof(Budget))
        cdef int64_t i
        for i in range(corpus.n_examples):
            self.budgets[i].alpha = budgets[i]
        self.clusters = <Cluster**> zeroed(corpus.gold.shape[0] * sizeof(Cluster*))
        chained = w0.edges.weights != NULL and corpus.longest > 1
        self.proposer = Proposer(corpus, w0.layout.stride, chained, self.n_workers, stop)
        self.stepper = Stepper(corpus.n_labels, chained)
        self.scores = <double*> zeroed(
            (BATCH_TOKENS + corpus.longest) * w0.layout.stride * sizeof(double))
        self.marks = np.zeros(corpus.gold.shape[0], np.uint8)
        self.rescale(1)

    def __dealloc__(self):
        cdef int64_t t
        for t in range(self.corpus.gold.shape[0] if self.clusters != NULL else 0):
            free(self.clusters[t])
        release(self.clusters)
        release(self.budgets)
        free(self.stretches.data)
        free(self.task_starts.data)
        release(self.scores)
        free(self.waiting.data)
        free(self.queue.data)
        free(self.unsettled.data)
        free(self.numbers.data)
        if self.large:
            malloc_trim(0)

    @property
    def gain(self):
        return self.stepper.gain

    @property
    def work(self):
        return self.stepper.work

    @property
    def table(self):
        """The weights that were built last, which weighted_loss goes with."""
        return self.weights(False) if self.built is None else self.built

    def weighted_loss(self):
        if self.built is None:
            self.weights(False)
        return self.built_loss

    def sweep(self, double negligible):
        """Decode and step every example once. Returns the sum of the gaps met on the way."""
        self.prepare(negligible)
        np.asarray(self.marks)[:] &= LISTED
        cdef int64_t stepped = 0, first = 0, end, n, n_tasks
        cdef int64_t n_tokens = self.corpus.gold.shape[0], n_sparse = self.corpus.ids.shape[0]
        cdef int64_t stride = self.w0.layout.stride
        cdef Polishing polishing = Polishing(0, 0, 0, 0)
        cdef double total = 0
        # In the units of Stepper.work, roughly.
        cdef double token_work = (1 + stride // 16) * (
            8 + (n_sparse + (self.corpus.n_values - n_sparse) / 64.0) / n_tokens)
        cdef double allowance = POLISH_SHARE * token_work
        # Copying the transitions for the decoders costs labels², so it waits for enough tokens.
        cdef int64_t copy_at = 0, copy_interval = stride * self.corpus.n_labels // 128
        cdef Team team
        cdef Stretch* stretches
        cdef bint averaging = False
        self.stepper.gain, self.stepper.work = 0, 0
        with nogil:
            n = self.plan_stretches()
            stretches = <Stretch*> self.stretches.data
            team_start(&team, self.n_workers)
            try:
                while stepped < n and not self.stop.requested:
                    if first >= WINDOW_START * n and not averaging:
                        averaging = True
                        self.open_window()
                    end = self.plan_batch(first, n)
                    n_tasks = self.task_starts.size // sizeof(int64_t) - 1
                    team_offer(&team, score_task, <void*> self, n_tasks)
                    if self.tokens_seen >= copy_at:
                        self.proposer.set_transitions(&self.stepper.transitions[0, 0])
                        copy_at = self.tokens_seen + min(copy_interval, self.tokens_seen // 64)
                    self.queue.size = 0
                    while stepped < first:
                        total += stretches[stepped].gap
                        polishing.credit += allowance * (stretches[stepped].end
                                                         - stretches[stepped].first)
                        self.enqueue(stretches + stepped)
                        stepped += 1
                    team_finish(&team)
                    team_offer(&team, propose_task, <void*> self, n_tasks)
                    self.step_queue()
                    self.spend_credit(&polishing)
                    polishing.credit = min(polishing.credit, allowance * BATCH_TOKENS)
                    team_finish(&team)
                    first = end
            finally:
                team_finish(&team)
                team_dismiss(&team)
        self.proposer.check_memory()
        self.stepper.work += <int64_t> (token_work * n_tokens)
        self.worth_polishing = (polishing.gain * self.stepper.work
                                >= self.stepper.gain * polishing.work)
        return total

    cdef int spend_credit(self, Polishing* polishing) except -1 nogil:
        cdef double gain = self.stepper.gain, work = self.stepper.work
        cdef double step_work = (polishing.work + 200) / (polishing.n_steps + 1)
        polishing.n_steps += self.enqueue_unsettled(<int64_t> (polishing.credit / step_work))
        self.step_queue()
        polishing.gain += self.stepper.gain - gain
        polishing.work += self.stepper.work - work
        polishing.credit -= self.stepper.work - work
        return 0

    def polish(self):
        """Step the unsettled clusters again, without decoding. Returns the gaps met."""
        cdef double total
        self.stepper.gain, self.stepper.work, self.built = 0, 0, None
        if not self.worth_polishing:
            return 0.0
        with nogil:
            self.enqueue_unsettled(self.corpus.gold.shape[0])
            total = self.step_queue()
        return total

    def restart_average(self):
        self.open_window()

    cdef void open_window(self) noexcept nogil:
        self.stepper.clock = 0
        self.stepper.window = self.proposer.window = self.stepper.window + 1

    def weights(self, bint averaged):
        """A new table built from α, or from its mean since restart_average."""
        cdef double share = 1 / self.stepper.clock if averaged and self.stepper.clock else 0
        cdef double lag_share
        cdef Combination combination = Combination(self.corpus)
        cdef int n_labels = self.corpus.n_labels
        cdef int64_t stride = self.w0.layout.stride, token, t, node
        cdef double[::1] moved = np.zeros(n_labels * stride if self.stepper.chained else 0)
        cdef const Cluster* cluster
        cdef double* amounts
        cdef Parts parts
        self.built, self.built_loss, self.worth_polishing = None, 0, False
        if self.large:
            self.unpack()
        with nogil:
            for token in range(self.corpus.gold.shape[0]):
                cluster = self.clusters[token]
                if token + 32 < self.corpus.gold.shape[0] and self.clusters[token + 32] != NULL:
                    prefetch_range(self.clusters[token + 32], 256)
                if cluster == NULL:
                    continue
                reserve(&self.numbers, (cluster.n_nodes + 2) * sizeof(double))
                parts, amounts = parts_of(cluster), <double*> self.numbers.data
                lag_share = share * (cluster.window == self.stepper.window)
                node_amounts(cluster, lag_share, amounts)
                for node in range(cluster.n_nodes):
                    self.built_loss -= amounts[node] * parts.losses[node]
                for t in range(cluster.n_tokens):
                    node = parts.starts[t]
                    combination.add(cluster.example, cluster.position + t, parts.labels + node,
                                    amounts + node, parts.starts[t + 1] - node)
                if self.stepper.chained:
                    add_transitions(cluster, lag_share, &moved[0], stride, n_labels)
        self.built = combination.added_to(self.w0, moved, self.threads)
        return self.built

    def n_support_vectors(self):
        """Labellings other than gold: as many as an example's busiest token has edges in use."""
        cdef int64_t i, token, t, e, n_used, most, count = 0
        cdef const Cluster* cluster
        cdef Parts parts
        for i in range(self.corpus.n_examples):
            most = 0
            for token in range(self.corpus.bounds[i], self.corpus.bounds[i + 1]):
                cluster = self.clusters[token]
                if cluster == NULL:
                    continue
                parts, t, n_used = parts_of(cluster), 0, 0
                for e in range(1, cluster.n_edges):
                    if t < cluster.n_tokens and parts.edges[e].head >= parts.starts[t + 1]:
                        t, n_used = t + 1, 0
                    else:
                        n_used += parts.edges[e].flow > 0
                        most = max(most, n_used)
            count += most
        return count

    def rescale(self, double factor):
        """Multiply every budget by factor, and α by as much of it as suits the dual."""
        cdef double scale = factor, usable
        cdef double usual_step = self.loss / (self.norm + self.stepper.chained)
        cdef int64_t i
        if not self.tokens_seen:
            for i in range(self.corpus.n_examples):
                self.budgets[i].capacity = 0
        if self.built is not None:
            distance, drift, _ = self.built.compare(self.w0, self.threads)
            if distance > 0 and self.built_loss > drift:
                scale = min(factor, ((self.built_loss - drift) / distance))
        self.built, self.n_failures, self.drifted = None, 0, True
        cdef int64_t t, u, e, capacity
        cdef Budget* budget
        cdef Cluster* cluster
        cdef Parts parts
        for i in range(self.corpus.n_examples):
            budget = self.budgets + i
            budget.alpha *= factor
            usable = min(budget.alpha, usual_step * 2.0 ** 32)
            if budget.capacity:
                budget.unit = max(budget.unit * scale, usable / 2.0 ** 62)
            else:
                budget.unit = min(usable / 2.0 ** 52, usual_step / 2.0 ** 30)
            capacity = <int64_t> min(budget.alpha / budget.unit, 2.0 ** 62) if budget.unit else 0
            capacity = max(capacity, budget.capacity)
            for t in range(self.corpus.bounds[i], self.corpus.bounds[i + 1]):
                cluster = self.clusters[t]
                if cluster != NULL:
                    cluster.unit, parts, u = budget.unit, parts_of(cluster), 0
                    for e in range(cluster.n_edges):
                        u += u < cluster.n_tokens and parts.edges[e].head >= parts.starts[u + 1]
                        if is_gold(cluster, &parts, u, parts.edges + e):
                            parts.edges[e].flow += capacity - budget.capacity
            budget.capacity = capacity

    cdef int prepare(self, double negligible) except -1:
        """Weights were built only to be certified, so another sweep means that they failed. Then
        the working weights are rebuilt, free of rounding drift, and stretches get longer."""
        cdef double weighted_tokens = 0, total = 0
        cdef int64_t i
        for i in range(self.corpus.n_examples):
            total += self.budgets[i].alpha
            weighted_tokens += self.budgets[i].alpha * (
                self.corpus.bounds[i + 1] - self.corpus.bounds[i])
        self.tolerance = negligible / (weighted_tokens or 1.0)
        if self.built is not None:
            self.built, self.n_failures, self.drifted = None, self.n_failures + 1, True
        narrow = (negligible >= 1e-6 * self.loss * total and self.n_failures < MOST_FAILURES
                  and 1e-12 < self.norm < 1e12 and 1e-9 < self.loss < 1e9)
        if self.packed is None or (self.packed.narrow and not narrow):
            self.unpack()
            for i in range(self.n_workers):
                self.twins.append(Packed(self.corpus, self.w0, narrow, self.streams, self.packed))
                self.packed = self.stepper.packed = self.twins[0]
                self.twin_of[i] = <void*> self.twins[i]
        if self.drifted:
            self.rebuild_weights()
        return 0

    cdef int unpack(self) except -1:
        self.packed = self.stepper.packed = None
        self.twins, self.drifted = [], True
        if self.large:
            malloc_trim(0)
        return 0

    cdef int rebuild_weights(self) except -1:
        cdef int64_t t, j, k, n_labels = self.corpus.n_labels
        for twin in self.twins:
            (<Packed> twin).reset(True)
        with nogil:
            for j in range(n_labels if self.stepper.chained else 0):
                for k in range(n_labels):
                    self.stepper.transitions[j, k] = self.w0.edges.weights[
                        j * self.w0.edges.stride + k]
            for t in range(self.corpus.gold.shape[0]):
                if self.clusters[t] != NULL:
                    self.stepper.add(self.clusters[t])
        self.drifted = False
        return 0

    cdef inline int64_t random_below(self, int64_t limit) noexcept nogil:
        self.random_state += 0x9E3779B97F4A7C15ULL
        return mix_bits(mix_bits(self.random_state)) % <uint64_t> limit

    cdef int64_t plan_stretches(self) except -1 nogil:
        """Cut long examples at tokens that are in no cluster, at new places in each sweep."""
        cdef int64_t i, j, t, length, goal, n
        cdef int64_t size = <int64_t> STRETCH_TOKENS << min(self.n_failures, 30)
        cdef Cluster** clusters
        cdef Stretch stretch
        self.stretches.size = 0
        for i in range(self.corpus.n_examples):
            if not self.budgets[i].capacity:
                continue
            length = self.corpus.bounds[i + 1] - self.corpus.bounds[i]
            clusters, t = self.clusters + self.corpus.bounds[i], 0
            while t < length:
                stretch = Stretch(i, <int32_t> t, <int32_t> length, 0, 0)
                if length - t > size + size // 2:
                    goal = t + size // 2 + self.random_below(size)
                    while t < length and (t < goal or clusters[t] != NULL):
                        t += 1 if clusters[t] == NULL else clusters[t].n_tokens
                    stretch.end = <int32_t> t
                t = stretch.end + self.stepper.chained
                append(&self.stretches, &stretch, sizeof(Stretch))
        cdef Stretch* stretches = <Stretch*> self.stretches.data
        n = self.stretches.size // sizeof(Stretch)
        for i in range(n - 1, 0, -1):
            j = self.random_below(i + 1)
            stretches[i], stretches[j] = stretches[j], stretches[i]
        return n

    cdef int64_t plan_batch(self, int64_t at, int64_t n) except -1 nogil:
        """Split the next batch into tasks, and return its end.

        A batch is decoded with the weights that it starts with. They change quickly at first, so
        the first batches are small.
        """
        cdef Stretch* stretches = <Stretch*> self.stretches.data
        cdef int64_t t, n_tokens = 0, task_end = 0, first
        cdef int64_t size = 1 + min(self.tokens_seen, self.corpus.gold.shape[0]) // 128
        self.task_starts.size = 0
        while at < n and n_tokens < min(size, <int64_t> BATCH_TOKENS):
            if n_tokens >= task_end:
                append(&self.task_starts, &at, sizeof(int64_t))
                task_end = n_tokens + TASK_TOKENS
            stretches[at].offset, first = n_tokens, self.corpus.bounds[stretches[at].example]
            for t in range(first + stretches[at].first, first + stretches[at].end):
                self.marks[t] |= BUSY
            n_tokens, at = n_tokens + stretches[at].end - stretches[at].first, at + 1
        append(&self.task_starts, &at, sizeof(int64_t))
        self.tokens_seen += n_tokens
        return at

    cdef void run_task(self, int64_t task, int worker, bint decoding) noexcept nogil:
        cdef const int64_t* starts = <int64_t*> self.task_starts.data
        cdef Stretch* stretch
        cdef Example example
        cdef double* scores
        cdef int64_t at
        for at in range(starts[task], starts[task + 1]):
            stretch = <Stretch*> self.stretches.data + at
            scores = self.scores + stretch.offset * self.w0.layout.stride
            self.look_ahead(at, decoding)
            if decoding:
                stretch.gap = self.proposer.propose(
                    stretch, self.budgets + stretch.example,
                    self.clusters + self.corpus.bounds[stretch.example], scores,
                    <Packed> self.twin_of[worker], worker)
            else:
                example = example_at(self.corpus, stretch.example)
                (<Packed> self.twin_of[worker]).score(&example, stretch.first, stretch.end, scores)

    cdef inline void look_ahead(self, int64_t at, bint decoding) noexcept nogil:
        """Stretches come in random order, so the next few are fetched a level at a time."""
        cdef int64_t t, first, end, n = self.stretches.size // sizeof(Stretch)
        cdef const Stretch* stretch
        cdef int level
        if at + 5 < n:
            prefetch(&self.corpus.bounds[(<Stretch*> self.stretches.data)[at + 5].example])
        for level in range(3):
            if at + 3 - level >= n:
                continue
            stretch = <Stretch*> self.stretches.data + at + 3 - level
            first = self.corpus.bounds[stretch.example] + stretch.first
            end = first + stretch.end - stretch.first
            if not decoding:
                self.packed.prefetch(first, end, level)
            if level == 0:
                prefetch(self.budgets + stretch.example)
                prefetch_range(self.clusters + first, (end - first) * sizeof(Cluster*))
                prefetch_range(&self.corpus.gold[first], (end - first) * sizeof(int32_t))
            elif level == 2 and not decoding:  # when no thread is replacing clusters
                for t in range(first, end):
                    if self.clusters[t] != NULL:
                        prefetch_range(self.clusters[t], 256)

    cdef int enqueue(self, const Stretch* stretch) except -1 nogil:
        cdef int64_t t, first = self.corpus.bounds[stretch.example]
        for t in range(first + stretch.first, first + stretch.end):
            self.marks[t] &= ~BUSY
            if self.clusters[t] != NULL:
                append(&self.queue, self.clusters + t, sizeof(Cluster*))
        return 0

    cdef int64_t enqueue_unsettled(self, int64_t most) except -1 nogil:
        """Unsettled clusters go in rounds, each in a new order. Returns the number queued."""
        cdef int64_t i, j, n = self.unsettled.size // sizeof(int64_t)
        cdef int64_t* tokens
        if self.waiting.size == 0:
            self.waiting, self.unsettled = self.unsettled, self.waiting
            tokens = <int64_t*> self.waiting.data
            for i in range(n - 1, 0, -1):
                j = self.random_below(i + 1)
                tokens[i], tokens[j] = tokens[j], tokens[i]
        tokens, n = <int64_t*> self.waiting.data, self.waiting.size // sizeof(int64_t)
        self.queue.size = 0
        for i in range(n - 1, max(0, n - most) - 1, -1):
            if i >= 16:
                prefetch(self.clusters + tokens[i - 16])
                prefetch(&self.marks[tokens[i - 16]])
            if self.marks[tokens[i]] == LISTED and self.clusters[tokens[i]] != NULL:
                append(&self.queue, self.clusters + tokens[i], sizeof(Cluster*))
            self.marks[tokens[i]] &= ~LISTED
            self.waiting.size -= sizeof(int64_t)
        return self.queue.size // sizeof(Cluster*)

    cdef double step_queue(self) except -1 nogil:
        cdef Cluster** queue = <Cluster**> self.queue.data
        cdef Cluster* cluster
        cdef int64_t t, at, ahead, n = self.queue.size // sizeof(Cluster*)
        cdef double total = 0
        cdef Parts parts
        cdef int level
        for at in range(-LEVELS - 2, n):
            if self.stop.requested:
                break
            if at + LEVELS + 2 < n:
                prefetch_range(queue[at + LEVELS + 2], 192)
            for level in range(LEVELS):
                ahead = at + LEVELS - level
                if 0 <= ahead < n and not queue[ahead].resting:
                    cluster, parts = queue[ahead], parts_of(queue[ahead])
                    self.packed.prefetch(cluster.token, cluster.token + cluster.n_tokens, level)
                    if level == 0:
                        prefetch(self.budgets + cluster.example)
                        prefetch_range(cluster, parts.end - <char*> cluster)
                    for t in range(min(cluster.n_tokens, 8) if level == 3 else 0):
                        self.packed.prefetch_labels(cluster.token + t,
                                                    parts.labels + parts.starts[t],
                                                    parts.starts[t + 1] - parts.starts[t])
            if at < 0 or queue[at].resting:
                continue
            cluster = queue[at]
            total += self.stepper.step(
                cluster, self.tolerance * cluster.unit * self.budgets[cluster.example].capacity
                * cluster.n_tokens)
            if self.stepper.unsettled and not self.marks[cluster.token] & LISTED:
                self.marks[cluster.token] |= LISTED
                append(&self.unsettled, &cluster.token, sizeof(int64_t))
        return total


cdef void score_task(void* context, int64_t task, int worker) noexcept nogil:
    (<WorkingSets> context).run_task(task, worker, False)


cdef void propose_task(void* context, int64_t task, int worker) noexcept nogil:
    (<WorkingSets> context).run_task(task, worker, True)
