"""The best set of typed spans, of which any two are apart or one lies inside the other.

A set scores the sum of its spans. A span of type k from token i to token j scores

    first[i, k] + ½ Σ_{i<t<j} inside[t, k] + last[j, k],   plus only[i, k] if i = j,

An outer span also gives up Σ_{i≤t≤j} outside[t], and an inner one adds the sum above over a second
set of columns. With prefix sums either is opening[i, k] + closing[j, k], so a running maximum of
the openings shows at once when no span that ends at j can help. The search is exact, and linear in
the tokens where few spans can.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from .corpus cimport Corpus
from .memory cimport Buffer, append, reserve
from .parts cimport Search, list_part, scores_at

import numpy as np

cdef enum:
    FIRST, INSIDE, LAST, ONLY, N_ROLES

cdef enum:
    OUTER, INNER

cdef enum:
    LONGEST = 128  # tokens in a span
    NEIGHBOURHOOD = 16  # tokens on each side of a span, within which its rivals are sought

cdef double INSIDE_SHARE = 0.5  # so that a long span's ends are not drowned out

LONGEST_SPAN = LONGEST


cdef struct Span:
    int32_t first, last, type, level


# A span that gains as an inner one. No other can be in the best set.
cdef struct Candidate:
    int32_t last, type
    int64_t earlier  # the candidate before it with the same first token, or −1
    double total  # its score, with the best set inside it


# For the spans of one level. Each array is [token * n_types + type].
cdef struct Level:
    double* opening
    double* closing
    double* single  # the score of a span of one token
    double* reach  # the running maximum that bounds the openings up to here


# What the search knows at the boundary before one token.
cdef struct Boundary:
    double inner_best  # of the sets of candidates that end before it
    double best  # of the answers that end before it
    Span closed  # the outer span that ends here in that answer; its type is −1 if none does
    int64_t latest  # the last candidate that starts here, or −1
    double suffix_best  # of the sets of candidates from here to the end that is being tried
    int64_t suffix_pick  # the candidate that starts here in that set, or −1


@cython.final
cdef class NestedSearch(Search):
    cdef const int32_t[:, :, ::1] columns  # [type, level, role]
    cdef int n_types
    cdef int outside  # its column
    cdef const int32_t[:, ::1] gold  # [span, the fields of Span], with tokens of the whole corpus
    cdef const int64_t[::1] endings  # the gold spans that end at token t start at endings[t]
    cdef const double[::1] false_costs, miss_costs  # by type
    cdef bint is_labelled

    cdef int64_t offset, n_tokens  # of the present example
    cdef bint adds_loss
    cdef Span banned  # from the search; its type is −1 if none is
    cdef Level levels[2]
    cdef Boundary* boundaries
    cdef Buffer memory, candidates
    cdef Buffer found  # the spans of the last search

    def __init__(self, table, Corpus corpus not None, columns, int outside):
        """columns: for each type, level and role, its column of the table."""
        Search.__init__(self, (corpus,), (table,))
        used = np.append(columns, [outside])
        if np.shape(columns)[1:] != (2, N_ROLES) or used.min() < 0 or used.max() >= corpus.n_labels:
            raise ValueError("each type needs a column for each level and role")

        self.columns = columns
        self.n_types = len(columns)
        self.outside = outside
        self.banned.type = -1

    def __dealloc__(self):
        free(self.memory.data)
        free(self.candidates.data)
        free(self.found.data)

    def set_gold(self, spans, false_costs, miss_costs):
        """Take the gold spans as rows of first token, last token, type and level, by last token.

        The loss of a set adds up the costs of its false spans and of the spans that it misses.
        """
        bounds = np.asarray((<Corpus> self.corpora[0]).bounds)
        n_tokens = bounds[self.n_examples]
        firsts, lasts, types, levels = spans.T
        in_range = (0 <= firsts) & (firsts <= lasts) & (lasts < n_tokens)
        in_range &= (0 <= types) & (types < self.n_types) & (0 <= levels) & (levels <= INNER)
        if not in_range.all() or (np.diff(lasts) < 0).any() or (lasts - firsts >= LONGEST).any():
            raise ValueError("the spans must be in range, and in the order of their last tokens")
        if (bounds.searchsorted(firsts, "right") != bounds.searchsorted(lasts, "right")).any():
            raise ValueError("a span must lie in one example")
        if not len(false_costs) == len(miss_costs) == self.n_types or not (
                np.min([false_costs, miss_costs]) >= 0):
            raise ValueError("each type needs two costs of at least 0")

        self.gold = spans
        self.endings = lasts.searchsorted(np.arange(n_tokens + 1))
        self.false_costs = false_costs
        self.miss_costs = miss_costs
        self.is_labelled = True

    cdef int check_labelled(self) except -1:
        if not self.is_labelled:
            raise ValueError("the data has no labels")
        return 0

    cdef int prepare(self, int64_t i, bint adds_loss) except -1 nogil:
        """Turn the scored example's rows into openings and closings."""
        self.offset = (<Corpus> self.blocks[0].corpus).bounds[i]
        self.n_tokens = (<Corpus> self.blocks[0].corpus).bounds[i + 1] - self.offset
        self.adds_loss = adds_loss

        cdef int64_t size = self.n_tokens * self.n_types
        cdef double* numbers
        cdef int level, k
        reserve(&self.memory, 8 * size * sizeof(double) + (self.n_tokens + 1) * sizeof(Boundary))
        for level in range(2):
            numbers = <double*> self.memory.data + 4 * level * size
            self.levels[level] = Level(numbers, numbers + size, numbers + 2 * size,
                                       numbers + 3 * size)
        self.boundaries = <Boundary*> (<double*> self.memory.data + 8 * size)

        for k in range(self.n_types):
            self.prepare_type(k)
        return 0

    cdef void prepare_type(self, int k) noexcept nogil:
        cdef double cost = self.false_costs[k] if self.adds_loss else 0
        cdef double roles[N_ROLES]
        cdef double prefixes[2]
        cdef double lost, ending
        cdef const double* scores
        cdef int64_t t, at
        cdef int level, role
        prefixes[OUTER] = prefixes[INNER] = 0
        for t in range(self.n_tokens):
            scores = scores_at(self.blocks, t)
            at = t * self.n_types + k
            for role in range(N_ROLES):
                roles[role] = 0
            for level in range(2):
                for role in range(N_ROLES):
                    roles[role] += scores[self.columns[k, level, role]]
                lost = scores[self.outside] if level == OUTER else 0
                ending = roles[LAST] - lost + cost
                self.levels[level].single[at] = roles[FIRST] + roles[ONLY] + ending
                self.levels[level].closing[at] = prefixes[level] + ending
                prefixes[level] += INSIDE_SHARE * roles[INSIDE] - lost
                self.levels[level].opening[at] = roles[FIRST] - lost - prefixes[level]

    cdef inline int64_t gold_at(self, int64_t first, int64_t last) noexcept nogil:
        """Return the gold span with those tokens of the example, or −1."""
        cdef int64_t at
        for at in range(self.endings[self.offset + last], self.endings[self.offset + last + 1]):
            if self.gold[at, 0] == self.offset + first:
                return at
        return -1

    cdef inline double best_type(self, Span* span) noexcept nogil:
        """Give a span its best type, and return its score."""
        cdef const Level* level = self.levels + span.level
        cdef int64_t first = <int64_t> span.first * self.n_types, at = -1
        cdef int64_t last = <int64_t> span.last * self.n_types
        cdef double top = -INFINITY, score, change = 0
        cdef int k, changed = -1
        if self.adds_loss:
            at = self.gold_at(span.first, span.last)
        if at >= 0:  # up to a constant, finding a gold span takes away the cost of missing it
            changed = self.gold[at, 2]
            change = -self.false_costs[changed] - self.miss_costs[changed]
        elif span.first == self.banned.first and span.last == self.banned.last:
            changed = self.banned.type
            change = -INFINITY

        for k in range(self.n_types):
            if first == last:
                score = level.single[first + k]
            else:
                score = level.opening[first + k] + level.closing[last + k]
            if k == changed:
                score += change
            if score > top:
                top = score
                span.type = k
        return top

    cdef inline void extend_reach(self, int level, int64_t start, int64_t t,
                                  double head_start) noexcept nogil:
        cdef const double* opening = self.levels[level].opening + t * self.n_types
        cdef double* reach = self.levels[level].reach + t * self.n_types
        cdef int k
        for k in range(self.n_types):
            reach[k] = opening[k] + head_start
            if t > start:
                reach[k] = max(reach[k], reach[k - self.n_types])

    cdef inline bint may_beat(self, const Span* span, double score) noexcept nogil:
        """Tell whether this span, or a longer one with the same end, might pass a score."""
        cdef const Level* level = self.levels + span.level
        cdef const double* reach = level.reach + <int64_t> span.first * self.n_types
        cdef const double* closing = level.closing + <int64_t> span.last * self.n_types
        cdef int k
        if span.first == span.last:
            return True
        for k in range(self.n_types):
            if reach[k] + closing[k] > score:
                return True
        return False

    cdef inline double extend_suffix(self, int64_t first, int64_t last) noexcept nogil:
        """Extend the best set of candidates that ends by last to start from first.

        Return the best score without the candidate that covers all of those tokens.
        """
        cdef Boundary* here = self.boundaries + first
        cdef const Candidate* candidate
        cdef int64_t at = here.latest
        cdef double whole = 0, inside = here[1].suffix_best, score
        here.suffix_pick = -1
        while at >= 0:
            candidate = <Candidate*> self.candidates.data + at
            if candidate.last == last:
                whole = candidate.total
            elif candidate.last < last:
                score = candidate.total + self.boundaries[candidate.last + 1].suffix_best
                if score > inside:
                    inside = score
                    here.suffix_pick = at
            at = candidate.earlier
        here.suffix_best = max(inside, whole)
        return inside

    cdef int list_candidates(self, int64_t start, int64_t end) except -1 nogil:
        """Find the spans that gain as inner ones, shortest first for each last token."""
        cdef Span span = Span(0, 0, 0, INNER)
        cdef Boundary* before
        cdef Boundary* after
        cdef Candidate candidate
        cdef double inside, score
        cdef int64_t first, last
        self.candidates.size = 0
        self.boundaries[start].inner_best = 0
        for last in range(start, end):
            self.extend_reach(INNER, start, last, 0)
            self.boundaries[last].latest = -1
            after = self.boundaries + last + 1
            after.inner_best = self.boundaries[last].inner_best
            after.suffix_best = 0

            for first in range(last, max(start - 1, last - LONGEST), -1):
                span.first = first
                span.last = last
                if not self.may_beat(&span, 0):
                    break
                inside = self.extend_suffix(first, last)
                score = self.best_type(&span)
                if score > 0:
                    before = self.boundaries + first
                    candidate = Candidate(last, span.type, before.latest, score + inside)
                    before.latest = self.candidates.size // sizeof(Candidate)
                    append(&self.candidates, &candidate, sizeof(Candidate))
                    before.suffix_best = candidate.total
                    after.inner_best = max(after.inner_best, before.inner_best + candidate.total)
        return 0

    cdef double search(self, int64_t start, int64_t end) except? -1 nogil:
        """Return the best score of a set within some tokens.

        What lies inside a span scores at most the rise of inner_best across it.
        """
        cdef Span span = Span(0, 0, 0, OUTER)
        cdef Boundary* before
        cdef Boundary* after
        cdef double score
        cdef int64_t first, last
        self.list_candidates(start, end)

        self.boundaries[start].best = 0
        for last in range(start, end):
            before = self.boundaries + last
            self.extend_reach(OUTER, start, last, before.best - before.inner_best)
            after = before + 1
            after.best = before.best
            after.closed.type = -1
            after.suffix_best = 0

            for first in range(last, max(start - 1, last - LONGEST), -1):
                span.first = first
                span.last = last
                if not self.may_beat(&span, after.best - after.inner_best):
                    break
                score = self.extend_suffix(first, last) + self.best_type(&span)
                score += self.boundaries[first].best
                if score > after.best:
                    after.best = score
                    after.closed = span
        return self.boundaries[end].best

    cdef int list_children(self, Span parent) except -1 nogil:
        """Add to found the largest spans of the best set inside a span."""
        cdef const Candidate* candidate
        cdef Span child
        cdef int64_t t, at
        self.boundaries[parent.last + 1].suffix_best = 0
        for t in range(parent.last, parent.first - 1, -1):
            self.extend_suffix(t, parent.last)

        t = parent.first
        while t <= parent.last:
            at = self.boundaries[t].suffix_pick
            if t > parent.first:
                at = self.candidate_at(t, parent.last, at)
            if at < 0:
                t += 1
                continue
            candidate = <Candidate*> self.candidates.data + at
            child = Span(t, candidate.last, candidate.type, INNER)
            append(&self.found, &child, sizeof(Span))
            t = candidate.last + 1
        return 0

    cdef int64_t candidate_at(self, int64_t first, int64_t last, int64_t otherwise) noexcept nogil:
        cdef const Candidate* candidates = <Candidate*> self.candidates.data
        cdef int64_t at = self.boundaries[first].latest
        while at >= 0 and candidates[at].last != last:
            at = candidates[at].earlier
        return otherwise if at < 0 else at

    cdef Py_ssize_t decode(self, int64_t i, bint adds_loss) except -1 nogil:
        """Leave the scored example's best set in found, outer spans first, and return its size."""
        self.prepare(i, adds_loss)
        self.search(0, self.n_tokens)

        cdef int64_t t = self.n_tokens
        self.found.size = 0
        while t > 0:
            if self.boundaries[t].closed.type < 0:
                t -= 1
            else:
                append(&self.found, &self.boundaries[t].closed, sizeof(Span))
                t = self.boundaries[t].closed.first

        cdef Py_ssize_t n = 0
        while n * <Py_ssize_t> sizeof(Span) < self.found.size:
            self.list_children((<Span*> self.found.data)[n])
            n += 1
        return n

    cdef int list_span(self, Span span, double sign) except -1 nogil:
        cdef const int32_t* columns
        cdef int64_t t
        cdef int level
        for level in range(span.level + 1):
            columns = &self.columns[span.type, level, 0]
            list_part(&self.parts, 0, span.first, columns[FIRST], sign)
            list_part(&self.parts, 0, span.last, columns[LAST], sign)
            if span.first == span.last:
                list_part(&self.parts, 0, span.first, columns[ONLY], sign)
            for t in range(span.first + 1, span.last):
                list_part(&self.parts, 0, t, columns[INSIDE], sign * INSIDE_SHARE)
        for t in range(span.first, span.last + 1 if span.level == OUTER else 0):
            list_part(&self.parts, 0, t, self.outside, -sign)
        return 0

    cdef double list_violator(self, int64_t i) except -1 nogil:
        cdef Py_ssize_t n = self.decode(i, True), s
        cdef double loss = 0
        cdef int64_t at
        cdef Span span
        for at in range(self.endings[self.offset], self.endings[self.offset + self.n_tokens]):
            span = Span(self.gold[at, 0] - self.offset, self.gold[at, 1] - self.offset,
                        self.gold[at, 2], self.gold[at, 3])
            self.list_span(span, 1)
            loss += self.miss_costs[span.type]

        for s in range(n):
            span = (<Span*> self.found.data)[s]
            self.list_span(span, -1)
            at = self.gold_at(span.first, span.last)
            if at >= 0 and self.gold[at, 2] == span.type:
                loss -= self.miss_costs[span.type]
            else:
                loss += self.false_costs[span.type]
        return max(0.0, loss)

    cdef double margin(self, Span span, Py_ssize_t n_found) except? -1 nogil:
        """Return what the best set loses without one of its spans, if only neighbours change."""
        cdef const Span* found = <Span*> self.found.data
        cdef int64_t start = max(0, span.first - <int> NEIGHBOURHOOD)
        cdef int64_t end = min(self.n_tokens, <int64_t> span.last + 1 + NEIGHBOURHOOD)
        cdef Py_ssize_t s
        for s in range(n_found):  # widen to whole outer spans, which do not overlap
            if found[s].level == OUTER and found[s].first < start <= found[s].last:
                start = found[s].first
            if found[s].level == OUTER and found[s].first < end <= found[s].last:
                end = found[s].last + 1

        cdef double best = self.search(start, end)
        self.banned = span
        cdef double rival = self.search(start, end)
        self.banned.type = -1
        return max(0.0, best - rival)

    def best_spans(self, int64_t first, int64_t end, bint with_margins):
        """Return some examples' spans, as unordered rows like gold's, and margins if asked."""
        cdef Buffer spans = Buffer(NULL, 0, 0), margins = Buffer(NULL, 0, 0)
        cdef Py_ssize_t n, s
        cdef double margin
        cdef int64_t i
        cdef Span span
        if not 0 <= first <= end <= self.n_examples:
            raise ValueError("there are no such examples")

        try:
            with nogil:
                for i in range(first, end):
                    self.score(i)
                    n = self.decode(i, False)
                    for s in range(n):
                        span = (<Span*> self.found.data)[s]
                        if with_margins:
                            margin = self.margin(span, n)
                            append(&margins, &margin, sizeof(double))
                        span.first += self.offset
                        span.last += self.offset
                        append(&spans, &span, sizeof(Span))
            return (np.frombuffer(spans.data[:spans.size], np.int32).reshape(-1, 4),
                    np.frombuffer(margins.data[:margins.size]))
        finally:
            free(spans.data)
            free(margins.data)

    def best_without(self, int64_t i, int first, int last, int banned_type):
        """Return example i's best set that lacks one span. Tokens count from its first."""
        if not 0 <= i < self.n_examples:
            raise ValueError("there is no such example")

        self.score(i)
        self.banned = Span(first, last, banned_type, OUTER)
        try:
            self.decode(i, False)
        finally:
            self.banned.type = -1
        return np.frombuffer(self.found.data[:self.found.size], np.int32).reshape(-1, 4)

    def shortfalls(self):
        """Return how far below 0 the best span outside each example's best set scores."""
        array = np.full(self.n_examples, np.inf)
        cdef double[::1] least = array
        cdef Span span = Span(0, 0, 0, OUTER)
        cdef int64_t i, t, end, last
        with nogil:
            for i in range(self.n_examples):
                self.score(i)
                self.decode(i, False)
                t = end = self.n_tokens
                while t > 0:
                    if self.boundaries[t].closed.type >= 0:
                        t = end = self.boundaries[t].closed.first
                        continue
                    t -= 1
                    span.first = t
                    for last in range(t, min(end, t + LONGEST)):
                        span.last = last
                        least[i] = min(least[i], -self.best_type(&span))
        return np.maximum(array, 0)
