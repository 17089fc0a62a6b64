"""Block-coordinate ascent on the n-slack dual, one example a block.

A sweep takes the examples in batches through three stages: score the tokens, decode, step.
Only scoring reads w and only stepping writes it, so one batch is stepped while the next is
decoded. A step reads its gradients afresh from w, so every step raises the dual, and the
batches are the same for any number of threads, so the result is too.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .corpus cimport Corpus, Example, add_loss, emit, example_at, prefetch_tokens
from .fsmo cimport optimise, working_gap
from .footprint cimport Footprint
from .labelling cimport Change, list_changes, margin
from .memory cimport Buffer, prefetch, prefetch_range, release, reserve, zeroed
from .names cimport mix_bits
from .scratch cimport Lattice, Lattices, useful_threads
from .stop cimport Stop
from .table cimport Table, open_transitions
from .team cimport Team, team_dismiss, team_finish, team_offer, team_start
from .vector cimport Transitions, vector_path
from .viterbi cimport best_path
from .working_set cimport (Constraint, Expansion, WorkingSet, add_constraint, drop_constraint,
                           free_working_set, holds)

import numpy as np

cdef enum:
    # Decoding sees weights up to two batches old. Larger batches cost more passes.
    BATCH_TOKENS = 160
    TASK_TOKENS = 12
    LEVELS = 4

cdef double STEP_SHARE = 0.1  # of its gap, at which a visit to an example ends


@cython.final
@cython.no_gc_clear
cdef class WorkingSets:
    cdef readonly Table table  # w = w0 + Σ α δΨ
    cdef readonly double gain  # of the dual, in the last sweep or polish
    cdef readonly int64_t work  # feature values read in it
    cdef Table prior
    cdef Corpus corpus
    cdef Stop stop
    cdef WorkingSet* sets
    cdef double[::1] budgets
    cdef double tolerance  # an example with a gap below this times its budget is left alone
    cdef double clock  # examples visited since the averaging window opened
    cdef uint64_t random_state
    cdef int64_t[::1] order, unsettled
    cdef int64_t n_unsettled
    cdef double[::1] gaps  # by place in order

    # The batch in hand: task j covers order[task_starts[j]:task_starts[j + 1]].
    cdef int64_t batch_tokens
    cdef int64_t[::1] task_starts, task_offsets
    cdef double* batch_scores
    cdef Transitions batch_edges
    cdef Lattices lattices
    cdef Expansion* expansions
    cdef bint out_of_memory

    # Scratch for steps.
    cdef Footprint pending
    cdef Buffer numbers

    def __cinit__(self, Table prior not None, Corpus corpus not None, budgets, uint64_t seed,
                  int threads, Stop stop not None):
        corpus.check_fits(prior, True)
        cdef int64_t n = corpus.n_examples, stride = prior.layout.stride
        if len(budgets) != n:
            raise ValueError("each example needs a budget")
        self.prior, self.corpus, self.stop = prior, corpus, stop
        self.table = prior.copy(64 * corpus.n_features)
        self.budgets, self.random_state = np.array(budgets, np.float64), seed
        self.sets = <WorkingSet*> zeroed(n * sizeof(WorkingSet))
        self.order, self.unsettled = np.arange(n, dtype=np.int64), np.empty(n, np.int64)
        self.gaps = np.zeros(n)
        # Decoding sees weights up to two batches old, so small problems get small batches.
        self.batch_tokens = max(1, min(<int64_t> BATCH_TOKENS, corpus.gold.shape[0] // 128))
        self.task_starts = np.empty(self.batch_tokens + 2, np.int64)
        self.task_offsets = np.empty(self.batch_tokens + 2, np.int64)
        self.batch_scores = <double*> zeroed(
            (self.batch_tokens + corpus.longest) * stride * sizeof(double))
        if prior.edges.weights != NULL:
            open_transitions(&self.batch_edges, corpus.n_labels)
        self.lattices = Lattices(useful_threads(threads, corpus.n_values), corpus.longest,
                                 stride)
        self.expansions = <Expansion*> zeroed(self.lattices.count * sizeof(Expansion))
        self.pending = Footprint(corpus.longest, stride)

    def __dealloc__(self):
        cdef int64_t i
        if self.sets != NULL:
            for i in range(self.corpus.n_examples):
                free_working_set(self.sets + i)
        if self.expansions != NULL:
            for i in range(self.lattices.count):
                free(self.expansions[i].entries)
        release(self.sets)
        release(self.expansions)
        release(self.batch_scores)
        release(self.batch_edges.weights)
        free(self.numbers.data)

    def sweep(self, double negligible):
        """Decode and step every example once. Returns the sum of the gaps met on the way.

        An example is left alone while its gap is within its share of the negligible total.
        """
        cdef int64_t n = self.corpus.n_examples, stepped = 0, first = 0, end, n_tasks
        cdef Team team
        self.tolerance = negligible / (np.sum(self.budgets) or 1.0)
        self.gain, self.n_unsettled = 0, 0
        self.work = self.corpus.n_values + self.corpus.gold.shape[0]
        with nogil:
            self.shuffle(&self.order[0], n)
            team_start(&team, self.lattices.count)
            try:
                while stepped < n and not self.stop.requested:
                    n_tasks = self.plan_batch(first)
                    end = self.task_starts[n_tasks]
                    team_offer(&team, score_task, <void*> self, n_tasks)
                    self.freeze_transitions()
                    team_finish(&team)
                    team_offer(&team, decode_task, <void*> self, n_tasks)
                    self.step_batch(stepped, first)
                    team_finish(&team)
                    stepped, first = first, end
            finally:
                team_finish(&team)
                team_dismiss(&team)
        if self.out_of_memory:
            raise MemoryError()
        return float(np.sum(self.gaps))

    def polish(self):
        """Step the unsettled examples again, without decoding. Returns the gaps met."""
        cdef int64_t j, n = self.n_unsettled
        cdef double total = 0
        self.gain, self.work, self.n_unsettled = 0, 0, 0
        with nogil:
            self.shuffle(&self.unsettled[0], n)
            for j in range(n):
                if self.stop.requested:
                    break
                self.clock += 1
                self.look_ahead(&self.unsettled[j], n - j, False)
                total += self.step(self.unsettled[j])
        return total

    def restart_average(self):
        cdef int64_t i, c
        self.clock = 0
        for i in range(self.corpus.n_examples):
            for c in range(self.sets[i].size):
                self.sets[i].constraints[c].lag = 0

    def weights(self, bint averaged):
        """A new table built from α, or from its mean since restart_average."""
        cdef Table table = self.prior.copy(self.table.layout.used * sizeof(double))
        cdef double lag_share = 1 / self.clock if averaged and self.clock else 0, amount
        cdef int64_t i, c
        cdef Example example
        cdef Constraint* cut
        with nogil:
            for i in range(self.corpus.n_examples):
                example = example_at(self.corpus, i)
                for c in range(1, self.sets[i].size):
                    cut = self.sets[i].constraints + c
                    amount = cut.alpha - cut.lag * lag_share
                    if amount > 0:
                        self.pending.add(table, &example, cut.changes, cut.n_changes, amount)
                self.pending.flush(table, &example)
            if table.edges.weights != NULL:
                vector_path.bound_rows(&table.edges)
        return table

    def weighted_loss(self):
        """Σ α L."""
        cdef double total = 0
        cdef int64_t i, c
        for i in range(self.corpus.n_examples):
            for c in range(1, self.sets[i].size):
                total += self.sets[i].constraints[c].alpha * self.sets[i].constraints[c].loss
        return total

    def n_support_vectors(self):
        cdef int64_t i, c, count = 0
        for i in range(self.corpus.n_examples):
            for c in range(1, self.sets[i].size):
                count += self.sets[i].constraints[c].alpha > 0
        return count

    def rescale(self, double factor):
        """Multiply every budget and every α by factor, and rebuild w."""
        cdef int64_t i, c
        for i in range(self.corpus.n_examples):
            self.budgets[i] *= factor
            for c in range(self.sets[i].size):
                self.sets[i].constraints[c].alpha *= factor
        self.table = self.weights(False)

    cdef void shuffle(self, int64_t* items, int64_t n) noexcept nogil:
        cdef int64_t i, j
        for i in range(n - 1, 0, -1):
            self.random_state += 0x9E3779B97F4A7C15ULL
            j = mix_bits(mix_bits(self.random_state)) % <uint64_t> (i + 1)
            items[i], items[j] = items[j], items[i]

    cdef inline void prefetch_example(self, int64_t i, int level, bint every_token) noexcept nogil:
        """Examples come in random order, and reaching one's features takes LEVELS dependent loads.
        Prefetching them a level at a time, well ahead, means that none has to be waited for."""
        cdef Example example
        cdef const WorkingSet* cuts = self.sets + i
        cdef int64_t c, j
        if level == 0:
            prefetch(cuts)
            prefetch(&self.corpus.bounds[i])
            prefetch(&self.budgets[i])
            return
        example = example_at(self.corpus, i)
        if level == 1:
            prefetch_range(example.starts, (example.n_tokens + 1) * sizeof(int64_t))
            prefetch_range(example.gold, example.n_tokens * sizeof(int32_t))
            prefetch_range(cuts.constraints, cuts.size * sizeof(Constraint))
        elif level == 2:
            for c in range(1, cuts.size):
                prefetch_range(cuts.constraints[c].changes,
                               cuts.constraints[c].n_changes * sizeof(Change))
            prefetch_range(cuts.gram, cuts.size * cuts.capacity * sizeof(double))
        elif every_token or example.n_tokens == 1:
            prefetch_tokens(&example, 0, example.n_tokens)
        elif cuts.size > 1:  # the newest labelling has most of the tokens that the others have
            for j in range(cuts.constraints[cuts.size - 1].n_changes):
                prefetch_tokens(&example, cuts.constraints[cuts.size - 1].changes[j].position, 1)

    cdef void look_ahead(self, const int64_t* queue, int64_t n, bint every_token) noexcept nogil:
        cdef int level
        for level in range(LEVELS):
            if LEVELS - level < n:
                self.prefetch_example(queue[LEVELS - level], level, every_token)

    cdef int64_t plan_batch(self, int64_t at) noexcept nogil:
        """Split the batch that starts at this place in the order into tasks; count them."""
        cdef int64_t n_tasks = 0, n_tokens = 0, task_end = 0, i
        while at < self.corpus.n_examples and n_tokens < self.batch_tokens:
            if n_tokens >= task_end:
                self.task_starts[n_tasks], self.task_offsets[n_tasks] = at, n_tokens
                n_tasks, task_end = n_tasks + 1, n_tokens + TASK_TOKENS
            i = self.order[at]
            n_tokens += self.corpus.bounds[i + 1] - self.corpus.bounds[i]
            at += 1
        self.task_starts[n_tasks] = at
        return n_tasks

    cdef void freeze_transitions(self) noexcept nogil:
        if self.batch_edges.weights != NULL:
            memcpy(self.batch_edges.weights, self.table.edges.weights,
                   <size_t> self.batch_edges.n_labels * self.batch_edges.stride * sizeof(double))
            vector_path.bound_rows(&self.batch_edges)

    cdef void run_task(self, int64_t task, int worker, bint decoding) noexcept nogil:
        cdef int64_t at, stride = self.prior.layout.stride
        cdef double* scores = self.batch_scores + self.task_offsets[task] * stride
        cdef Example example
        for at in range(self.task_starts[task], self.task_starts[task + 1]):
            example = example_at(self.corpus, self.order[at])
            if decoding:
                self.gaps[at] = self.decode(self.order[at], &example, scores, worker)
            else:
                self.look_ahead(&self.order[at], self.corpus.n_examples - at, True)
                emit(&self.table.layout, &example, scores)
                add_loss(&self.table.layout, &example, scores)
            scores += example.n_tokens * stride

    cdef double decode(self, int64_t i, const Example* example, const double* scores,
                       int worker) noexcept nogil:
        """Add the most violated labelling, drop idle ones, and return the example's gap."""
        cdef Lattice* lattice = self.lattices.of_worker + worker
        cdef WorkingSet* cuts = self.sets + i
        cdef int64_t c, stride = self.prior.layout.stride
        if not best_path(&self.batch_edges, self.corpus.n_labels, stride, scores, example.n_tokens,
                         lattice.best, lattice.path, &self.stop.requested):
            return 0
        cdef int64_t n = list_changes(example, lattice.path, lattice.changes)
        cdef double violation = -margin(example, lattice.changes, n, scores, stride,
                                        &self.batch_edges)
        cdef double gap = self.budgets[i] * max(violation, 0.0)
        cdef Constraint* cut
        for c in range(cuts.size - 1, 0, -1):
            cut = cuts.constraints + c
            if cut.alpha > 0:
                gap += cut.alpha * margin(example, cut.changes, cut.n_changes, scores, stride,
                                          &self.batch_edges)
            else:
                drop_constraint(cuts, c)
        if violation > 0 and gap > self.tolerance * self.budgets[i] and not holds(
                cuts, lattice.changes, n):
            if not add_constraint(cuts, example, lattice.changes, n, self.budgets[i],
                                  self.batch_edges.stride, self.expansions + worker):
                self.out_of_memory = True
        return gap

    cdef int step_batch(self, int64_t first, int64_t end) except -1 nogil:
        cdef int64_t at, i
        cdef int level
        for level in range(LEVELS):
            for at in range(first, end):
                if self.gaps[at] > 0:
                    self.prefetch_example(self.order[at], level, False)
        for at in range(first, end):
            i = self.order[at]
            self.clock += 1
            if self.gaps[at] > self.tolerance * self.budgets[i]:
                self.step(i)
            else:
                self.note_if_unsettled(i, False)
        return 0

    cdef double step(self, int64_t i) except -1 nogil:
        """FSMO within one example. Returns the gap that its working set had."""
        cdef WorkingSet* cuts = self.sets + i
        if cuts.size < 2:
            return 0
        cdef Example example = example_at(self.corpus, i)
        cdef double* scores = self.lattices.of_worker[0].scores
        cdef int c, top
        cdef Constraint* cut
        reserve(&self.numbers, 2 * cuts.size * sizeof(double))
        cdef double* g = <double*> self.numbers.data
        cdef double* alpha = g + cuts.size
        for c in range(1, cuts.size):
            self.pending.mark(&example, cuts.constraints[c].changes, cuts.constraints[c].n_changes)
        self.work += 2 * self.pending.score(self.table, &example, scores)
        for c in range(cuts.size):
            cut = cuts.constraints + c
            alpha[c] = cut.alpha
            g[c] = cut.loss - margin(&example, cut.changes, cut.n_changes, scores,
                                     self.table.layout.stride, &self.table.edges)
        cdef double gap = working_gap(g, alpha, cuts.size, &top), change
        cdef bint moves = gap > self.tolerance * self.budgets[i]
        if moves:
            self.gain += optimise(cuts.gram, cuts.capacity, g, alpha, cuts.size, STEP_SHARE * gap,
                                  10 * cuts.size)
            for c in range(cuts.size):
                cut = cuts.constraints + c
                change = alpha[c] - cut.alpha
                if change != 0:
                    cut.alpha = alpha[c]
                    cut.lag += change * (self.clock - 1)
                    self.pending.add(self.table, &example, cut.changes, cut.n_changes, change)
            self.pending.flush(self.table, &example)
        self.pending.clear()
        self.note_if_unsettled(i, moves)
        return max(gap, 0.0)

    cdef inline void note_if_unsettled(self, int64_t i, bint moved) noexcept nogil:
        """An example that rests with its whole budget on one labelling is likely to stay there."""
        cdef int c, n_active = 0
        for c in range(self.sets[i].size):
            n_active += self.sets[i].constraints[c].alpha > 0
        if moved or n_active > 1:
            self.unsettled[self.n_unsettled] = i
            self.n_unsettled += 1


cdef void score_task(void* context, int64_t task, int worker) noexcept nogil:
    (<WorkingSets> context).run_task(task, worker, False)


cdef void decode_task(void* context, int64_t task, int worker) noexcept nogil:
    (<WorkingSets> context).run_task(task, worker, True)
