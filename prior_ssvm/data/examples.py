"""Examples, which every source gives, a batch at a time.

An example is what gets one answer in the output: a text, or else a sequence of tokens, or a row of
features. The bulk lies in flat arrays, with no Python object for each token.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._native.decisions import bounds_of
from .._native.names import Names
from .dataset import Flags, Ids, Offsets, Reals, gather, offsets_of
from .sources.records import Fields
from .tokens import Tokens

if TYPE_CHECKING:
    from .echo import LineEcho, RowEcho
    from .tokeniser import Passages


class Sparse(NamedTuple):
    """A row of numbered features for each token."""

    starts: Offsets
    ids: Ids  # −1 for a feature that the model lacks
    values: Reals | None = None  # None if all are 1


class Labels(NamedTuple):
    """A label for each of some items, as the source spells it."""

    names: Names
    ids: Ids  # into names; −1 for an item with no label

    @classmethod
    def of(cls, spellings: Iterable[str]) -> "Labels":
        names = Names()
        return cls(names, np.fromiter(map(names.add, spellings), np.int32))

    @classmethod
    def composed(cls, spellings: Sequence[str]) -> "Labels":
        """Number the spellings in Unicode NFC."""
        names = Names()
        id_of = {x: names.add(unicodedata.normalize("NFC", x)) for x in dict.fromkeys(spellings)}
        return cls(names, np.array([id_of[spelling] for spelling in spellings], np.int32))

    def spellings(self) -> list[str]:
        """Return each item's label, which is empty if it has none."""
        names = [*self.names, ""]
        return [names[i] for i in self.ids.tolist()]


class Span(NamedTuple):
    """An entity, by its offsets in the code points of its text. The end is exclusive."""

    start: int
    end: int
    label: str

    def shown(self, text: str) -> str:
        """Describe the span for a message."""
        return f"{text[self.start : self.end][:60]!r} ({self.label[:40]}, {self.start}-{self.end})"


class Spans(NamedTuple):
    """The entities of some texts. They may overlap, cut a token or cross a sentence break."""

    firsts: Offsets  # text i has the spans from firsts[i] to firsts[i + 1], in order and once each
    offsets: Ids  # [span, (start, end)], as in a Span
    labels: Labels

    @classmethod
    def of(cls, by_text: Sequence[Sequence[Span]]) -> "Spans":
        spans = [span for own in by_text for span in own]
        firsts = offsets_of(np.fromiter(map(len, by_text), np.int64))
        offsets = np.array([(span.start, span.end) for span in spans], np.int32).reshape(-1, 2)
        return cls(firsts, offsets, Labels.of(span.label for span in spans))

    def by_text(self) -> list[list[Span]]:
        pairs = zip(self.offsets.tolist(), self.labels.spellings(), strict=True)
        spans = [Span(start, end, label) for (start, end), label in pairs]
        return [spans[first:end] for first, end in pairwise(self.firsts.tolist())]


class Matches(NamedTuple):
    """The runs of tokens that rules matched, in order. No two overlap."""

    firsts: Offsets
    lasts: Offsets
    rules: Ids  # each match's place among the rules

    @classmethod
    def none(cls) -> "Matches":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int32))

    @classmethod
    def joined(cls, batches: Iterable[tuple[int, "Matches | None"]]) -> "Matches | None":
        """Join the matches of some batches, each given with its number of tokens, if all have."""
        moved = [cls.none()]
        before = 0
        for n_tokens, own in batches:
            if own is None:
                return None
            moved.append(cls(own.firsts + before, own.lasts + before, own.rules))
            before += n_tokens
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

    def take(self, chosen: Flags) -> "Matches":
        return Matches(self.firsts[chosen], self.lasts[chosen], self.rules[chosen])

    def by_token(self, n_tokens: int) -> Ids:
        """Return the rule that matched each token, or −1."""
        edges = np.column_stack([self.firsts, self.lasts + 1]).ravel()
        starts, tokens = gather(edges, 2 * np.arange(len(self.rules)))
        rules = np.full(n_tokens, -1, np.int32)
        rules[tokens] = self.rules.repeat(np.diff(starts))
        return rules

    def continues(self, n_tokens: int) -> Flags:
        """Flag the tokens that share a match with the one before."""
        flags = self.by_token(n_tokens) >= 0
        flags[self.firsts] = False
        return flags


class TableRows(NamedTuple):
    """All the cells of a table that has an example in each row."""

    headings: Sequence[str]  # made up if the table has none
    rows: Iterable[Sequence[str]]  # may be gone through only once


@dataclass(eq=False)
class Examples:
    """A batch of whole examples. A text that is classified as a whole is a single token."""

    # By token.
    content: Tokens | Sparse  # text to make features from, or the features that the source lists
    opens: Flags  # set at the first token of each sequence
    token_lines: Offsets  # where the token is in its file, or the row's number from 1

    names: Names | None = None  # that number the listed features, if the model's own do not

    # By text, where the examples are texts. A text may hold several sequences, or no token at all.
    passages: "Passages | None" = None  # the texts, and where the tokens lie in them
    text_lines: Offsets | None = None
    matches: Matches | None = None  # once rules have been applied

    # The gold answers, of which a source may give several kinds side by side.
    tags: Labels | None = None  # by token
    classes: Labels | None = None  # by example; for multi-label data, a cell that joins several
    label_sets: Sequence[Sequence[str]] | None = None  # by example, where the source lists them
    spans: Spans | None = None  # by text; tags then restate them as far as tags can
    costs: Reals | None = None  # by token

    # What else came with the examples, for the output to pass on.
    records: Sequence[Fields] | None = None  # by example
    table: TableRows | None = None
    echo: "LineEcho | RowEcho | None" = None  # of a file with a token on each line

    @classmethod
    def of_texts(
        cls, passages: "Passages", lines: Iterable[int], records: Sequence[Fields] | None = None
    ) -> "Examples":
        """Make unlabelled examples of texts that have been cut into tokens."""
        text_lines = np.fromiter(lines, np.int64, len(passages))
        return cls(
            passages.tokens(),
            passages.opens,
            text_lines.repeat(passages.firsts[1:] - passages.firsts[:-1]),
            passages=passages,
            text_lines=text_lines,
            records=records,
        )

    def __len__(self) -> int:
        return len(self.firsts) - 1

    @property
    def n_tokens(self) -> int:
        return len(self.opens)

    @property
    def bounds(self) -> Offsets:
        """Return the offsets of the sequences' tokens, as a Dataset holds them."""
        return bounds_of(self.opens)

    @property
    def firsts(self) -> Offsets:
        """Return the offsets of the examples' tokens."""
        return self.bounds if self.passages is None else self.passages.firsts

    @property
    def lines(self) -> Offsets:
        """Return the line on which each example starts."""
        return self.token_lines[self.opens] if self.text_lines is None else self.text_lines

    def with_own_names(self, features: Names) -> "Examples":
        """Return examples that these features number, with a table of just those that they list."""
        assert isinstance(self.content, Sparse)
        used, ids = np.unique(self.content.ids, return_inverse=True)
        content = self.content._replace(ids=ids.astype(np.int32))
        return replace(self, content=content, names=features.take(used))

    def running_text(self) -> "Passages | None":
        """Return the texts. Tokens that came without theirs get one, with a space between them."""
        if self.passages is None and isinstance(self.content, Tokens):
            from .tokeniser import Passages

            return Passages.of_words(self.content.cells(), self.bounds)
        return self.passages

    def with_passages(self, passages: "Passages") -> "Examples":
        """Return the same texts in other tokens, and so with no tags or matches."""
        lines = self.lines[passages.owners]
        return replace(
            self,
            content=passages.tokens(),
            opens=passages.opens,
            token_lines=lines,
            passages=passages,
            matches=None,
            tags=None,
        )

    def text_by_text(self) -> "Examples":
        """Return the examples with each text as one sequence, however many sentences it has."""
        if self.passages is None:
            return self
        opens = np.zeros(self.n_tokens + 1, bool)
        opens[self.passages.firsts] = True
        return replace(self, opens=opens[:-1])

    def token_by_token(self) -> "Examples":
        """Return the examples with each token as a sequence of its own, as a classifier has it."""
        single = replace(self, opens=np.ones(self.n_tokens, bool))
        if self.passages is None and self.tags is not None:
            return replace(single, tags=None, classes=self.tags)
        return single
