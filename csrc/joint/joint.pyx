"""The best class of a text together with the best tags of its tokens.

    score(c, y) = text[c] + Σ_t (token[t, y_t] + link[t, (c, y_t)] + transition[y_t−1, y_t])

Each class has a list of the tags that it allows, of which some have a column of links. Classes are
tried in the order of their own scores. A relaxed chain, in which each tag takes its best link and
may follow any other, bounds what any class can gain from the rest of a text. Once there is an
answer to beat, most classes are thus seen to fail within a few tokens. The search is exact.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .corpus cimport Corpus, Example, example_at, loss_at
from .memory cimport Buffer, release, reserve
from .parts cimport (TRANSITIONS, Part, Search, change_transition, column_of, list_part, row_of,
                     scores_at)
from .stop cimport volatile_int
from .table cimport Table, open_reversed_transitions, open_transitions
from .vector cimport Transitions, vector_path
from .viterbi cimport best_label, best_path

import numpy as np

cdef enum:
    TOKENS, TEXTS, LINKS  # the blocks


# The end of a path that might yet win.
cdef struct Hopeful:
    int tag
    double score


cdef struct Lattice:
    double* emissions  # [token * stride + label]
    double* forward  # the score of the best path to there


cdef struct Answer:
    int choice  # the class, by its place among the classes
    double score
    int32_t* path


@cython.final
cdef class JointSearch(Search):
    cdef const int32_t[::1] classes  # their labels
    cdef const int64_t[::1] starts  # class c allows the tags from starts[c] to starts[c + 1]
    cdef const int32_t[::1] tags
    cdef const int32_t[::1] links  # the column for each of those tags, or −1
    cdef Transitions edges  # the table's, without the classes that follow the last tag
    cdef Transitions sparse_edges  # a view of them, with bounds that skip only what is −∞
    cdef double[:, ::1] loose_bounds
    cdef Transitions reversed_edges  # of the relaxed chain, which has no limits
    cdef const int32_t[:, ::1] linked  # each tag that has a link, with its column
    cdef const double[::1] least_links  # by tag: 0 if a class allows it with no link, else −∞
    cdef const unsigned char[::1] may_start, may_end

    cdef Example tokens  # of the present example
    cdef Buffer memory
    cdef double* base  # [token * stride + label]: the tokens' scores, with any loss
    cdef double* bounds  # as base: the most that any class can gain after a tag
    cdef Lattice own  # of one class
    cdef Hopeful* hopefuls  # a row for the present token, and one for the last
    cdef double* text_scores  # by class, with any loss; −∞ once it has been tried
    cdef int32_t* path
    cdef Answer best, second

    def __init__(self, Table table not None, Table link_table, corpora, classes, starts, tags,
                 links):
        """corpora: the tokens' features, a row for each text, and the tokens' features for links.

        The first two have the gold labels and the losses, if there are any.
        """
        Search.__init__(self, tuple(corpora), (table, table, link_table))
        cdef Corpus tokens = corpora[TOKENS], texts = corpora[TEXTS], linked = corpora[LINKS]
        if texts.longest != 1 or not np.array_equal(tokens.bounds, linked.bounds):
            raise ValueError("a text needs one row, and each of its tokens a row for links")
        if table.edges.weights == NULL:
            raise ValueError("the table has no transitions")
        counts = np.diff(starts)
        if not (len(counts) == len(classes) and starts[0] == 0
                and 0 < counts.min() <= counts.max() <= tokens.n_labels
                and counts.sum() == len(tags) == len(links)):
            raise ValueError("each class needs tags, and each of those a link")
        labels = np.append(classes, tags)
        if not (0 <= labels.min() <= labels.max() < tokens.n_labels
                and -1 <= links.min() <= links.max() < linked.n_labels):
            raise ValueError("a label or a link is out of range")

        self.classes = classes
        self.starts = starts
        self.tags = tags
        self.links = links
        self.may_start = self.may_end = np.ones(tokens.n_labels, np.uint8)
        self.copy_edges(table, tags.max() + 1)

        self.linked = np.column_stack([tags, links])[links >= 0]
        self.least_links = np.where(np.isin(range(self.edges.stride), tags[links < 0]), 0, -np.inf)

    def __dealloc__(self):
        release(self.edges.weights)
        release(self.reversed_edges.weights)
        free(self.memory.data)

    cdef int copy_edges(self, Table table, int n_tags) except -1:
        cdef int64_t j
        open_transitions(&self.edges, n_tags)
        for j in range(n_tags):
            memcpy(self.edges.weights + j * self.edges.stride,
                   table.edges.weights + j * table.edges.stride, n_tags * sizeof(double))
        vector_path.bound_rows(&self.edges)

        self.loose_bounds = np.repeat([[0.0], [-1e300]], self.edges.stride, axis=1)
        self.sparse_edges = self.edges
        self.sparse_edges.highest = &self.loose_bounds[0, 0]
        self.sparse_edges.lowest = &self.loose_bounds[1, 0]
        self.sparse_edges.peaks = NULL
        return open_reversed_transitions(&self.reversed_edges, &self.edges)

    cdef void add_transition(self, Part part) noexcept nogil:
        cdef int64_t previous = row_of(part), label = column_of(part)
        Search.add_transition(self, part)
        if max(previous, label) < self.edges.n_labels:
            change_transition(&self.edges, previous, label, part.amount)
            change_transition(&self.reversed_edges, label, previous, part.amount)
            self.reversed_edges.peaks = NULL

    def refresh(self):
        Search.refresh(self)
        vector_path.bound_rows(&self.reversed_edges)

    def limit(self, starts, follows, ends):
        """Keep to the tags that may start a path, follow one another as [from, to], and end it."""
        cdef int k = self.corpora[TOKENS].n_labels, n_tags = self.edges.n_labels
        if follows.shape != (k, k) or not len(starts) == len(ends) == k:
            raise ValueError("the limits on paths must cover every label")

        self.may_start = starts.view(np.uint8)
        self.may_end = ends.view(np.uint8)
        weights = np.asarray(<double[:n_tags, :self.edges.stride]> self.edges.weights)
        weights[:, :n_tags][~follows[:n_tags, :n_tags]] = -np.inf
        vector_path.bound_rows(&self.edges)

    cdef int check_labelled(self) except -1:
        cdef Corpus tokens = self.corpora[TOKENS], texts = self.corpora[TEXTS]
        if tokens.gold is None or texts.gold is None or not np.isin(texts.gold, self.classes).all():
            raise ValueError("each text needs a class, and each token a tag")
        return 0

    cdef int prepare(self, int64_t i, bint adds_loss) except -1 nogil:
        """Lay out the memory for the scored example, and add the losses to its scores."""
        self.tokens = example_at(<Corpus> self.blocks[TOKENS].corpus, i)
        cdef int64_t n = self.tokens.n_tokens, stride = self.edges.stride, t
        cdef int n_classes = self.classes.shape[0], c, k
        cdef int64_t size = n * stride
        reserve(&self.memory, (4 * size + n_classes) * sizeof(double)
                + 2 * stride * sizeof(Hopeful) + 3 * n * sizeof(int32_t))
        self.base = <double*> self.memory.data
        self.bounds = self.base + size
        self.own = Lattice(self.base + 2 * size, self.base + 3 * size)
        self.text_scores = self.base + 4 * size
        self.hopefuls = <Hopeful*> (self.text_scores + n_classes)
        self.path = <int32_t*> (self.hopefuls + 2 * stride)
        self.best = Answer(-1, -INFINITY, self.path + n)
        self.second = Answer(-1, -INFINITY, self.path + 2 * n)

        cdef Example text = example_at(<Corpus> self.blocks[TEXTS].corpus, i)
        for c in range(n_classes):
            self.text_scores[c] = scores_at(self.blocks + TEXTS, 0)[self.classes[c]]
            if adds_loss:
                self.text_scores[c] += loss_at(&text, 0, self.classes[c])

        for t in range(n):
            memcpy(self.base + t * stride, scores_at(self.blocks + TOKENS, t),
                   stride * sizeof(double))
            for k in range(self.edges.n_labels if adds_loss else 0):
                self.base[t * stride + k] += loss_at(&self.tokens, t, k)
        for k in range(self.edges.n_labels):
            if not self.may_start[k]:
                self.base[k] = -INFINITY
            if not self.may_end[k]:
                self.base[(n - 1) * stride + k] = -INFINITY
        return 0

    cdef double best_tags(self, int c) noexcept nogil:
        """Find class c's best path, and return its score."""
        cdef int64_t n = self.tokens.n_tokens, stride = self.edges.stride, t, at
        cdef const double* links
        cdef double* emissions
        cdef volatile_int never = 0
        for t in range(n):
            links = scores_at(self.blocks + LINKS, t)
            emissions = self.own.emissions + t * stride
            for at in range(stride):
                emissions[at] = -INFINITY
            for at in range(self.starts[c], self.starts[c + 1]):
                emissions[self.tags[at]] = self.base[t * stride + self.tags[at]]
                if self.links[at] >= 0:
                    emissions[self.tags[at]] += links[self.links[at]]

        best_path(&self.sparse_edges, self.edges.n_labels, stride, self.own.emissions, n,
                  self.own.forward, self.path, &never)
        return self.own.forward[(n - 1) * stride + self.path[n - 1]]

    cdef double bound_suffixes(self) noexcept nogil:
        """Fill the bounds by running the relaxed chain backward, and return its best score."""
        cdef int64_t n = self.tokens.n_tokens, stride = self.edges.stride, t, at
        cdef double* suffixes = self.own.emissions  # from a token on, with its own score
        cdef const double* zeros = &self.loose_bounds[0, 0]
        cdef const double* links
        cdef int k
        memcpy(self.bounds + (n - 1) * stride, zeros, stride * sizeof(double))
        for t in range(n - 1, -1, -1):
            links = scores_at(self.blocks + LINKS, t)
            memcpy(suffixes, &self.least_links[0], stride * sizeof(double))
            for at in range(self.linked.shape[0]):
                k = self.linked[at, 0]
                suffixes[k] = max(suffixes[k], links[self.linked[at, 1]])

            for k in range(self.edges.n_labels):
                suffixes[k] += self.base[t * stride + k] + self.bounds[t * stride + k]
            if t > 0:
                vector_path.advance(&self.reversed_edges, suffixes, zeros,
                                    self.bounds + (t - 1) * stride)
        return suffixes[best_label(suffixes, self.edges.n_labels)]

    cdef bint can_pass(self, int c, double needed) noexcept nogil:
        """Tell whether class c's tags score more than is needed, by Viterbi over hopeful ones."""
        cdef int64_t stride = self.edges.stride, t, at
        cdef const double* suffixes
        cdef const double* links
        cdef Hopeful* before
        cdef Hopeful* now
        cdef double score
        cdef int n_before = 0, n_now, tag, j
        for t in range(self.tokens.n_tokens):
            suffixes = self.bounds + t * stride
            links = scores_at(self.blocks + LINKS, t)
            now = self.hopefuls + t % 2 * stride
            before = self.hopefuls + (t + 1) % 2 * stride
            n_now = 0
            for at in range(self.starts[c], self.starts[c + 1]):
                tag = self.tags[at]
                score = -INFINITY if t else 0
                for j in range(n_before):
                    score = max(score,
                                before[j].score + self.edges.columns[tag * stride + before[j].tag])
                score += self.base[t * stride + tag]
                if self.links[at] >= 0:
                    score += links[self.links[at]]
                now[n_now] = Hopeful(tag, score)
                n_now += score + suffixes[tag] > needed

            if n_now == 0:
                return False
            n_before = n_now
        return True

    cdef int next_class(self) noexcept nogil:
        cdef int c, top = 0
        for c in range(1, self.classes.shape[0]):
            if self.text_scores[c] > self.text_scores[top]:
                top = c
        return top

    cdef void decode(self, bint finds_second) noexcept nogil:
        """Find the prepared example's best answer and, if asked, the best with another class."""
        cdef double bound = self.bound_suffixes()
        cdef double text_score, score
        cdef const Answer* to_beat = &self.second if finds_second else &self.best
        cdef Answer displaced
        cdef int c
        for _ in range(self.classes.shape[0]):
            c = self.next_class()
            text_score = self.text_scores[c]
            self.text_scores[c] = -INFINITY
            if to_beat.choice >= 0:
                if not text_score + bound > to_beat.score:
                    break
                if not self.can_pass(c, to_beat.score - text_score):
                    continue

            score = text_score + self.best_tags(c)
            if score > self.second.score or self.best.choice < 0:
                self.second.choice = c
                self.second.score = score
                memcpy(self.second.path, self.path, self.tokens.n_tokens * sizeof(int32_t))
            if score > self.best.score or self.best.choice < 0:
                displaced = self.best
                self.best = self.second
                self.second = displaced

    cdef int link_of(self, int c, int tag) noexcept nogil:
        cdef int64_t at
        for at in range(self.starts[c], self.starts[c + 1]):
            if self.tags[at] == tag:
                return self.links[at]
        return -1

    cdef int list_token(self, int64_t t, int c, const int32_t* path, double sign) except -1 nogil:
        cdef int link = self.link_of(c, path[t])
        list_part(&self.parts, TOKENS, t, path[t], sign)
        if link >= 0:
            list_part(&self.parts, LINKS, t, link, sign)
        if t > 0:
            list_part(&self.parts, TRANSITIONS, path[t - 1], path[t], sign)
        return 0

    cdef double list_violator(self, int64_t i) except -1 nogil:
        self.prepare(i, True)
        self.decode(False)
        cdef Example text = example_at(<Corpus> self.blocks[TEXTS].corpus, i)
        cdef const int32_t* gold = self.tokens.gold
        cdef const int32_t* path = self.best.path
        cdef int choice = self.best.choice, gold_choice = 0
        while self.classes[gold_choice] != text.gold[0]:
            gold_choice += 1

        cdef double loss = loss_at(&text, 0, self.classes[choice])
        list_part(&self.parts, TEXTS, 0, text.gold[0], 1)
        list_part(&self.parts, TEXTS, 0, self.classes[choice], -1)

        cdef int64_t t
        for t in range(self.tokens.n_tokens):
            loss += loss_at(&self.tokens, t, path[t])
            if choice != gold_choice or path[t] != gold[t] or (t and path[t - 1] != gold[t - 1]):
                self.list_token(t, gold_choice, gold, 1)
                self.list_token(t, choice, path, -1)
        return loss

    cdef void find_margins(self, double* margins) noexcept nogil:
        """Give each token the lead of the best answer over those with another tag there.

        The rivals are the paths of its own class, and the best answer of another class.
        """
        cdef int c = self.best.choice, label, following
        cdef double total = self.best_tags(c), onward, rival
        cdef int64_t n = self.tokens.n_tokens, stride = self.edges.stride, t, at, to
        cdef const double* suffixes
        cdef const double* edges = self.edges.weights
        for t in range(n - 1, -1, -1):  # each row of emissions becomes its best suffixes
            suffixes = self.own.emissions + (t + 1) * stride
            rival = -INFINITY
            for at in range(self.starts[c], self.starts[c + 1]):
                label = self.tags[at]
                onward = 0 if t == n - 1 else -INFINITY
                for to in range(self.starts[c], self.starts[c + 1] if t < n - 1 else 0):
                    following = self.tags[to]
                    onward = max(onward, edges[label * stride + following] + suffixes[following])
                self.own.emissions[t * stride + label] += onward
                if label != self.best.path[t]:
                    rival = max(rival, self.own.forward[t * stride + label] + onward)

            margins[t] = max(0.0, total - rival)
            if self.second.choice >= 0 and self.second.path[t] != self.best.path[t]:
                margins[t] = min(margins[t], self.best.score - self.second.score)

    def best_answers(self, int64_t first, int64_t end, bint with_margins):
        """Return some examples' (classes, tags, classes' margins, tags' margins).

        The margins are zeros unless they are asked for.
        """
        if not 0 <= first <= end <= self.n_examples:
            raise ValueError("there are no such examples")

        cdef const int64_t[::1] bounds = (<Corpus> self.corpora[TOKENS]).bounds
        n_tokens = bounds[end] - bounds[first]
        arrays = (np.zeros(end - first, np.int32), np.zeros(n_tokens, np.int32),
                  np.zeros(end - first), np.zeros(n_tokens))
        cdef int32_t[::1] classes = arrays[0], tags = arrays[1]
        cdef double[::1] class_margins = arrays[2], tag_margins = arrays[3]
        cdef int64_t i, start
        with nogil:
            for i in range(first, end):
                self.score(i)
                self.prepare(i, False)
                self.decode(with_margins)
                start = bounds[i] - bounds[first]
                classes[i - first] = self.classes[self.best.choice]
                memcpy(&tags[start], self.best.path, self.tokens.n_tokens * sizeof(int32_t))
                if with_margins:
                    class_margins[i - first] = self.best.score - self.second.score
                    self.find_margins(&tag_margins[start])
        return arrays

    def best_within(self, int64_t i, const unsigned char[:, ::1] allowed not None):
        """Return (score, class, tags) of example i's best answer among some labels.

        allowed is by token and label. The first token's row also says which classes are.
        """
        if not 0 <= i < self.n_examples:
            raise ValueError("there is no such example")
        self.score(i)
        self.prepare(i, False)
        n_labels = self.corpora[TOKENS].n_labels
        if allowed.shape[0] != self.tokens.n_tokens or allowed.shape[1] != n_labels:
            raise ValueError("each token needs a flag for each label")

        for t in range(allowed.shape[0]):
            for k in range(self.edges.n_labels):
                if not allowed[t, k]:
                    self.base[t * self.edges.stride + k] = -INFINITY
        for c in range(self.classes.shape[0]):
            if not allowed[0, self.classes[c]]:
                self.text_scores[c] = -INFINITY

        self.decode(False)
        tags = np.array(<int32_t[:allowed.shape[0]]> self.best.path)
        return self.best.score, self.classes[self.best.choice], tags
