"""The cuts of the 1-slack solver on a chain: one labelling of every example, a = Σ_i share_i δΨ_i.

A cut is kept as the tokens that it gets wrong. As a sparse vector it would cost that times the
features of a token, in time and in memory.

Any sum of cuts is Σ amount × (a token's features at a label), so it is first added up token by
token, and each of those terms is then written once into packed weights. Products with a cut come
from the emission scores of its wrong tokens. No Table is built until the weights are to be saved.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.stdlib cimport free
from libc.string cimport memset

from .combination cimport Combination
from .corpus cimport Corpus, Example, example_at
from .memory cimport Buffer, prefetch_range, release, reserve, zeroed
from .packed_tokens cimport PackedTokens, load, token_at
from .packed_weights cimport PackedWeights, prefetch_rare_weights, prefetch_rows
from .scratch cimport Lattice, Lattices, find_violation, useful_threads
from .stop cimport Stop
from .table cimport Table
from .team cimport Team, team_dismiss, team_finish, team_offer, team_run_once, team_start
from .vector cimport vector_path

import numpy as np

cdef enum:
    # Cuts are added and multiplied a block of tokens at a time, whose scores stay in the cache.
    # Sums are formed block by block, so that threads cannot reorder them.
    BLOCK_TOKENS = 256
    EXAMPLES_PER_TASK = 16
    TOKENS_AHEAD = 8  # of the one that is written, at which rare weights are fetched


cdef struct Mistake:
    uint16_t position  # in its block
    uint16_t label


# One cut's arrays, as the loops without the GIL see them.
cdef struct Mistakes:
    int64_t* starts  # by block, into items
    Mistake* items


@cython.final
cdef class Cut:
    """One labelling of every example. Only `ChainPlanes.most_violated` makes them."""

    cdef Corpus corpus
    cdef Mistakes mistakes
    cdef object edge_places  # where its transitions are not zero, as from * stride + to
    cdef object edge_values

    def __dealloc__(self):
        release(self.mistakes.starts)
        release(self.mistakes.items)


@cython.final
cdef class ChainPlanes:
    """Finds cuts at w = w0 + Σ amount × cut, and the products between cuts."""

    cdef Table w0
    cdef Corpus corpus
    cdef const double[::1] shares  # by example
    cdef const double[::1] token_shares  # the same, by token
    cdef const int64_t[::1] first_examples  # by block: the example of its first token
    cdef int64_t n_tokens, n_blocks, stride
    cdef int threads
    cdef PackedWeights packed
    cdef Lattices lattices

    # The cuts in hand.
    cdef tuple cuts
    cdef Mistakes* mistakes
    cdef Stop stop

    # Their sum, as terms: a label and an amount. Each block has room for as many as it could need.
    cdef const double[::1] amounts  # by cut
    cdef int64_t[::1] block_starts
    cdef int64_t[::1] term_starts  # by token
    cdef uint16_t[::1] term_counts  # by token
    cdef Buffer term_labels, term_amounts
    cdef double[:, :, ::1] wrong  # [worker, position, label], which is zero between uses
    cdef Table transitions  # with no features

    # What the workers give back.
    cdef int32_t[::1] labels  # by token
    cdef double[::1] violations  # by example
    cdef double[:, ::1] block_products  # [block, cut]

    def __cinit__(self, Table w0 not None, Corpus corpus not None,
                  const double[::1] shares not None, int threads, bint streams):
        corpus.check_fits(w0, True)
        if shares.shape[0] != corpus.n_examples:
            raise ValueError("each example needs a share")
        self.w0 = w0
        self.corpus = corpus
        self.shares = shares
        self.threads = threads
        self.stride = w0.layout.stride

        self.n_tokens = corpus.gold.shape[0]
        self.n_blocks = (self.n_tokens + BLOCK_TOKENS - 1) // BLOCK_TOKENS
        self.token_shares = np.repeat(shares, np.diff(corpus.bounds))
        first_tokens = BLOCK_TOKENS * np.arange(self.n_blocks)
        self.first_examples = np.searchsorted(corpus.bounds, first_tokens, "right") - 1

        cdef int n_workers = useful_threads(threads, corpus.n_values)
        cdef int64_t longest = max(corpus.longest, min(self.n_tokens, <int64_t> BLOCK_TOKENS))
        self.lattices = Lattices(n_workers, longest, self.stride)
        self.packed = PackedWeights(corpus, w0, False, streams, n_workers)

        self.block_starts = np.zeros(self.n_blocks, np.int64)
        self.term_starts = np.zeros(self.n_tokens, np.int64)
        self.term_counts = np.zeros(self.n_tokens, np.uint16)
        self.wrong = np.zeros((n_workers, BLOCK_TOKENS, corpus.n_labels))
        self.transitions = Table(0, corpus.n_labels, w0.edges.weights != NULL)
        self.labels = np.zeros(self.n_tokens, np.int32)

    def __dealloc__(self):
        release(self.mistakes)
        free(self.term_labels.data)
        free(self.term_amounts.data)

    def most_violated(self, cuts, amounts, Stop stop not None):
        """Return the most violated cut at w0 + Σ amount × cut, and the risk there."""
        self.add_up(cuts, amounts, stop)
        self.write_weights(True)
        self.set_transitions(self.sum_transitions(amounts))

        self.violations = violations = np.zeros(self.corpus.n_examples)
        cdef int64_t n_tasks = (self.corpus.n_examples + EXAMPLES_PER_TASK - 1) // EXAMPLES_PER_TASK
        with nogil:
            team_run_once(self.lattices.count, decode_task, <void*> self, n_tasks)
        return self.cut_of_labels(), float((violations * self.shares).sum())

    def products(self, Cut cut not None, cuts, Stop stop not None):
        """Return the product of one cut with each of the others."""
        self.add_up([cut], np.ones(1), stop)
        self.write_weights(False)
        transitions = self.sum_transitions(np.ones(1))

        self.take_cuts(cuts)
        self.block_products = block_products = np.zeros((self.n_blocks, len(self.cuts)))
        with nogil:
            team_run_once(self.lattices.count, multiply_task, <void*> self, self.n_blocks)

        products = block_products.sum(axis=0)
        cdef Cut other
        for c, other in enumerate(self.cuts):
            products[c] += (transitions[other.edge_places] * other.edge_values).sum()
        return products

    def weights(self, cuts, amounts, Stop stop not None):
        """Return w0 + Σ amount × cut as a new Table."""
        self.add_up(cuts, amounts, stop)

        cdef Combination combination = Combination(self.corpus, np.sum(self.term_counts))
        cdef int64_t t
        with nogil:
            for t in range(self.n_tokens):
                combination.add(t, self.labels_of(t), self.amounts_of(t), self.term_counts[t])
        return combination.added_to(self.w0, self.sum_transitions(amounts), self.threads)

    cdef int take_cuts(self, cuts) except -1:
        self.cuts = tuple(cuts)
        release(self.mistakes)
        self.mistakes = NULL
        self.mistakes = <Mistakes*> zeroed(len(self.cuts) * sizeof(Mistakes))

        cdef Py_ssize_t c
        cdef Cut cut
        for c, cut in enumerate(self.cuts):
            if cut is None or cut.corpus is not self.corpus:
                raise ValueError("the cut is of another corpus")
            self.mistakes[c] = cut.mistakes
        return 0

    cdef int add_up(self, cuts, const double[::1] amounts, Stop stop) except -1:
        """Take these cuts in hand, and list the terms of Σ amount × cut."""
        self.take_cuts(cuts)
        if amounts is None or amounts.shape[0] != len(self.cuts):
            raise ValueError("each cut needs an amount")
        self.amounts = amounts
        self.stop = stop

        cdef int64_t block, room = 0
        with nogil:
            for block in range(self.n_blocks):
                self.block_starts[block] = room
                room += self.most_terms(block)
            reserve(&self.term_labels, room * sizeof(uint16_t))
            reserve(&self.term_amounts, room * sizeof(double))
            team_run_once(self.lattices.count, add_up_task, <void*> self, self.n_blocks)
        return 0

    cdef inline int64_t most_terms(self, int64_t block) noexcept nogil:
        """Bound a block's terms: one for each mistake and each gold label, or for every label."""
        cdef int64_t c, count = BLOCK_TOKENS
        for c in range(self.amounts.shape[0]):
            count += self.mistakes[c].starts[block + 1] - self.mistakes[c].starts[block]
        return min(count, BLOCK_TOKENS * self.corpus.n_labels)

    cdef void add_up_block(self, int64_t block, int worker) noexcept nogil:
        # wrong[position, label] is the sum of the amounts of the cuts that make that mistake.
        cdef double* wrong = &self.wrong[worker, 0, 0]
        cdef unsigned char is_wrong[BLOCK_TOKENS]
        memset(is_wrong, 0, BLOCK_TOKENS)

        cdef int64_t c, j, n_labels = self.corpus.n_labels
        cdef Mistakes mistakes
        cdef Mistake mistake
        cdef double amount
        for c in range(self.amounts.shape[0]):
            mistakes = self.mistakes[c]
            amount = self.amounts[c]
            prefetch_next_block(mistakes, block)
            for j in range(mistakes.starts[block], mistakes.starts[block + 1]):
                mistake = mistakes.items[j]
                wrong[mistake.position * n_labels + mistake.label] += amount
                is_wrong[mistake.position] = True

        cdef int64_t t, first = block * BLOCK_TOKENS, start = self.block_starts[block]
        for t in range(first, min(first + BLOCK_TOKENS, self.n_tokens)):
            self.term_starts[t] = start
            self.term_counts[t] = 0
            if is_wrong[t - first]:
                self.term_counts[t] = self.list_terms(t, wrong + (t - first) * n_labels)
            start += self.term_counts[t]

    cdef inline int list_terms(self, int64_t t, double* wrong) noexcept nogil:
        """Move amounts from a token's wrong labels to gold, clear `wrong`, and count the terms."""
        cdef uint16_t* labels = self.labels_of(t)
        cdef double* amounts = self.amounts_of(t)
        cdef double share = self.token_shares[t]

        # Every label is written, and only those with an amount are kept: a branch is unpredictable.
        cdef int label, n = 0
        for label in range(self.corpus.n_labels):
            labels[n] = label
            amounts[n] = -share * wrong[label]
            n += wrong[label] != 0
            wrong[label] = 0

        cdef double total = 0
        cdef int i
        for i in range(n):
            total -= amounts[i]
        labels[n] = self.corpus.gold[t]
        amounts[n] = total
        return n + 1

    cdef int write_weights(self, bint with_w0) except -1:
        """Make the packed weights the sum of the terms, plus w0 if asked.

        A helper writes the common weights while this thread writes the others, which may grow and
        so may raise MemoryError.
        """
        self.packed.reset(with_w0)
        cdef Team team
        with nogil:
            team_start(&team, min(2, self.lattices.count))
            team_offer(&team, write_common_task, <void*> self, 1)
            try:
                self.write_others()
            finally:
                team_finish(&team)
                team_dismiss(&team)
        return 0

    cdef inline uint16_t* labels_of(self, int64_t t) noexcept nogil:
        return <uint16_t*> self.term_labels.data + self.term_starts[t]

    cdef inline double* amounts_of(self, int64_t t) noexcept nogil:
        return <double*> self.term_amounts.data + self.term_starts[t]

    cdef void write_common(self, PackedTokens tokens) noexcept nogil:
        cdef int64_t t
        for t in range(self.n_tokens):
            if self.term_counts[t] and not self.stop.requested:
                load(tokens, t, t + 1)
                self.packed.write_common(tokens, t, self.labels_of(t), self.term_counts[t],
                                         self.amounts_of(t))

    cdef int write_others(self) except -1 nogil:
        cdef Example example
        cdef int64_t i, t
        for i in range(self.corpus.n_examples):
            if self.stop.requested:
                break
            example = example_at(self.corpus, i)
            for t in range(example.first, example.first + example.n_tokens):
                self.prefetch_others(t)
                if self.term_counts[t]:
                    load(self.packed.tokens, t, t + 1)
                    self.packed.write_others(self.packed.tokens, &example, t, self.labels_of(t),
                                             self.term_counts[t], self.amounts_of(t))
        return 0

    cdef inline void prefetch_others(self, int64_t t) noexcept nogil:
        cdef int64_t near = t + TOKENS_AHEAD, far = t + 2 * TOKENS_AHEAD
        if far >= self.n_tokens or self.packed.tokens.streams:
            return
        if self.term_counts[far]:
            prefetch_rows(self.packed, far, far + 1)
        if self.term_counts[near]:
            prefetch_rare_weights(self.packed, self.packed.tokens, near, near + 1)

    cdef object sum_transitions(self, amounts):
        """Return the transitions of Σ amount × cut, for the cuts in hand, laid out as a Table's."""
        total = np.zeros(self.w0.edges.n_labels * self.stride)
        cdef Cut cut
        for cut, amount in zip(self.cuts, amounts):
            total[cut.edge_places] += amount * cut.edge_values
        return total

    cdef void set_transitions(self, const double[::1] change) noexcept:
        cdef int64_t j
        if change.shape[0]:
            for j in range(change.shape[0]):
                self.transitions.edges.weights[j] = self.w0.edges.weights[j] + change[j]
            vector_path.bound_rows(&self.transitions.edges)

    cdef void score(self, const Example* example, int64_t first, int64_t end, PackedTokens tokens,
                    double* scores) noexcept nogil:
        """Fill scores[token − first, label] for some tokens of an example."""
        self.packed.score(tokens, example, first, end, scores)

        # A feature of one token alone has that token's terms, times its value, as its weights.
        cdef int64_t t, j
        cdef double unique
        for t in range(first, end):
            unique = token_at(tokens, t).unique
            if unique != 0:
                for j in range(self.term_counts[t]):
                    scores[self.labels_of(t)[j]] += unique * self.amounts_of(t)[j]
            scores += self.stride

    cdef void decode(self, int64_t i, int worker) noexcept nogil:
        """Find example i's most violated labelling, and its violation."""
        cdef Example example = example_at(self.corpus, i)
        cdef Lattice* lattice = self.lattices.of_worker + worker
        self.score(&example, example.first, example.first + example.n_tokens,
                   <PackedTokens> self.packed.twin_of[worker], lattice.scores)
        self.violations[i] = find_violation(&self.w0.layout, &self.transitions.edges, &example,
                                            lattice, &self.labels[example.first],
                                            &self.stop.requested)

    cdef void multiply(self, int64_t block, int worker) noexcept nogil:
        """Find one block's part of the products of the packed weights with the cuts in hand."""
        cdef double* scores = self.lattices.of_worker[worker].scores
        cdef int64_t first = block * BLOCK_TOKENS
        cdef int64_t end = min(first + BLOCK_TOKENS, self.n_tokens)
        cdef int64_t stop, t = first, i = self.first_examples[block]
        cdef Example example
        while t < end:
            example = example_at(self.corpus, i)
            stop = min(end, example.first + example.n_tokens)
            self.score(&example, t, stop, <PackedTokens> self.packed.twin_of[worker],
                       scores + (t - first) * self.stride)
            t = stop
            i += 1

        cdef double gold_scores[BLOCK_TOKENS]
        for t in range(first, end):
            gold_scores[t - first] = scores[(t - first) * self.stride + self.corpus.gold[t]]

        cdef const double* shares = &self.token_shares[first]
        cdef int64_t c, j
        cdef Mistakes mistakes
        cdef Mistake mistake
        cdef double total, score
        for c in range(self.block_products.shape[1]):
            mistakes = self.mistakes[c]
            prefetch_next_block(mistakes, block)
            total = 0
            for j in range(mistakes.starts[block], mistakes.starts[block + 1]):
                mistake = mistakes.items[j]
                score = scores[mistake.position * self.stride + mistake.label]
                total += shares[mistake.position] * (gold_scores[mistake.position] - score)
            self.block_products[block, c] = total

    cdef Cut cut_of_labels(self):
        """Return the labels that were decoded last, as a cut."""
        cdef Cut cut = Cut()
        cdef const int32_t* gold = self.corpus.whole.gold
        cdef const int32_t* labels = &self.labels[0]
        cdef int64_t t, n = np.count_nonzero(np.not_equal(self.labels, self.corpus.gold))
        cut.mistakes.starts = <int64_t*> zeroed((self.n_blocks + 1) * sizeof(int64_t))
        cut.mistakes.items = <Mistake*> zeroed((n + 1) * sizeof(Mistake))
        n = 0
        with nogil:
            for t in range(self.n_tokens):
                cut.mistakes.items[n] = Mistake(t % BLOCK_TOKENS, labels[t])
                n += labels[t] != gold[t]
                cut.mistakes.starts[t // BLOCK_TOKENS + 1] = n

        transitions = np.zeros(self.w0.edges.n_labels * self.stride)
        cdef double[::1] edges = transitions
        cdef int64_t i
        with nogil:
            for i in range(self.corpus.n_examples if edges.shape[0] else 0):
                for t in range(self.corpus.bounds[i] + 1, self.corpus.bounds[i + 1]):
                    if labels[t - 1] != gold[t - 1] or labels[t] != gold[t]:
                        edges[gold[t - 1] * self.stride + gold[t]] += self.shares[i]
                        edges[labels[t - 1] * self.stride + labels[t]] -= self.shares[i]
        cut.edge_places = np.flatnonzero(transitions)
        cut.edge_values = transitions[cut.edge_places]
        cut.corpus = self.corpus
        return cut


cdef inline void prefetch_next_block(Mistakes mistakes, int64_t block) noexcept nogil:
    """Fetch ahead in one cut, since there are more cuts than the processor can follow."""
    cdef int64_t end = mistakes.starts[block + 1]
    prefetch_range(mistakes.items + end, (end - mistakes.starts[block]) * sizeof(Mistake))


cdef void add_up_task(void* planes, int64_t block, int worker) noexcept nogil:
    (<ChainPlanes> planes).add_up_block(block, worker)


cdef void write_common_task(void* planes, int64_t task, int worker) noexcept nogil:
    cdef void* tokens = (<ChainPlanes> planes).packed.twin_of[worker]
    (<ChainPlanes> planes).write_common(<PackedTokens> tokens)


cdef void decode_task(void* planes, int64_t task, int worker) noexcept nogil:
    cdef int64_t i, first = task * EXAMPLES_PER_TASK
    for i in range(first, min(first + EXAMPLES_PER_TASK, (<ChainPlanes> planes).corpus.n_examples)):
        if not (<ChainPlanes> planes).stop.requested:
            (<ChainPlanes> planes).decode(i, worker)


cdef void multiply_task(void* planes, int64_t block, int worker) noexcept nogil:
    if not (<ChainPlanes> planes).stop.requested:
        (<ChainPlanes> planes).multiply(block, worker)
