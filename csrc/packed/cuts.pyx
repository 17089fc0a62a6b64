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

    # Their sum: the terms of token t are those from term_starts[t] to term_starts[t + 1].
    cdef int64_t[::1] term_starts
    cdef Buffer term_labels, term_amounts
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

        self.term_starts = np.zeros(self.n_tokens + 1, np.int64)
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

        cdef Combination combination = Combination(self.corpus, self.term_starts[self.n_tokens])
        cdef int64_t t
        with nogil:
            for t in range(self.n_tokens):
                combination.add(t, self.labels_of(t), self.amounts_of(t), self.n_terms(t))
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
        self.stop = stop
        self.term_labels.size = 0
        self.term_amounts.size = 0

        # wrong[position, label] is the sum of the amounts of the cuts that make that mistake.
        cdef double[:, ::1] wrong = np.zeros((BLOCK_TOKENS, self.corpus.n_labels))
        cdef unsigned char[::1] is_wrong = np.zeros(BLOCK_TOKENS, np.uint8)
        cdef int64_t block, c, j, t, first
        cdef Mistakes mistakes
        cdef Mistake mistake
        cdef double amount
        with nogil:
            for block in range(self.n_blocks):
                for c in range(amounts.shape[0]):
                    mistakes = self.mistakes[c]
                    amount = amounts[c]
                    prefetch_next_block(mistakes, block)
                    for j in range(mistakes.starts[block], mistakes.starts[block + 1]):
                        mistake = mistakes.items[j]
                        wrong[mistake.position, mistake.label] += amount
                        is_wrong[mistake.position] = True

                first = block * BLOCK_TOKENS
                for t in range(first, min(first + BLOCK_TOKENS, self.n_tokens)):
                    if is_wrong[t - first]:
                        self.list_terms(t, &wrong[t - first, 0])
                        is_wrong[t - first] = False
                    self.term_starts[t + 1] = self.term_amounts.size // sizeof(double)
        return 0

    cdef inline int list_terms(self, int64_t t, double* wrong) except -1 nogil:
        """Move amounts from a token's wrong labels to its gold label, and clear `wrong`."""
        cdef int label, n = 0, n_labels = self.corpus.n_labels
        reserve(&self.term_labels, (n_labels + 1) * sizeof(uint16_t))
        reserve(&self.term_amounts, (n_labels + 1) * sizeof(double))
        cdef uint16_t* labels = <uint16_t*> (self.term_labels.data + self.term_labels.size)
        cdef double* amounts = <double*> (self.term_amounts.data + self.term_amounts.size)
        cdef double share = self.token_shares[t]
        cdef double total = 0

        # Every label is written, and only those with an amount are kept: a branch is unpredictable.
        for label in range(n_labels):
            labels[n] = label
            amounts[n] = -share * wrong[label]
            n += wrong[label] != 0
            wrong[label] = 0
        for label in range(n):
            total -= amounts[label]
        labels[n] = self.corpus.gold[t]
        amounts[n] = total

        self.term_labels.size += (n + 1) * sizeof(uint16_t)
        self.term_amounts.size += (n + 1) * sizeof(double)
        return 0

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

    cdef inline int n_terms(self, int64_t t) noexcept nogil:
        return <int> (self.term_starts[t + 1] - self.term_starts[t])

    cdef inline const uint16_t* labels_of(self, int64_t t) noexcept nogil:
        return <uint16_t*> self.term_labels.data + self.term_starts[t]

    cdef inline const double* amounts_of(self, int64_t t) noexcept nogil:
        return <double*> self.term_amounts.data + self.term_starts[t]

    cdef void write_common(self, PackedTokens tokens) noexcept nogil:
        cdef int64_t t
        for t in range(self.n_tokens):
            if self.n_terms(t) and not self.stop.requested:
                load(tokens, t, t + 1)
                self.packed.write_common(tokens, t, self.labels_of(t), self.n_terms(t),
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
                if self.n_terms(t):
                    load(self.packed.tokens, t, t + 1)
                    self.packed.write_others(self.packed.tokens, &example, t, self.labels_of(t),
                                             self.n_terms(t), self.amounts_of(t))
        return 0

    cdef inline void prefetch_others(self, int64_t t) noexcept nogil:
        cdef int64_t near = t + TOKENS_AHEAD, far = t + 2 * TOKENS_AHEAD
        if far >= self.n_tokens or self.packed.tokens.streams:
            return
        if self.n_terms(far):
            prefetch_rows(self.packed, far, far + 1)
        if self.n_terms(near):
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
                for j in range(self.n_terms(t)):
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
