"""Finds where rules match some texts, and makes tokens end there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, count, groupby, pairwise, repeat
from typing import NamedTuple

import numpy as np

from ..system.errors import DataError
from .dataset import Ids, Offsets, offsets_of
from .examples import Examples, Matches
from .rules import Rule
from .tokeniser import Passages
from .tokens import code_point_offsets

_SECONDS = 2.0  # that one rule may take over one text, with some more for each character
_SECONDS_A_CHARACTER = 1e-5


class _Found(NamedTuple):
    """A match, by its offsets in the code points of its text."""

    text: int
    start: int
    end: int
    rule: int


class _Placed(NamedTuple):
    """A batch's matches, in order. No two overlap."""

    spans: Offsets  # [match, (start, end)], as Passages has them for tokens
    byte_spans: Ids
    rules: Ids


class RuleMatcher:
    """Threads may share it."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._patterns = [rule.compiled() for rule in rules]
        self._forbids = np.array([rule.forbids for rule in rules], bool)

    def matched(self, examples: Examples, path: str | None, may_cut: bool) -> Examples:
        """Return texts with their matches. If may_cut is set, tokens end where matches do."""
        passages = examples.passages
        assert passages is not None
        found = self._found(passages, examples.lines, path)
        if not may_cut or not len(found.rules):
            return replace(examples, matches=self._on_tokens(passages, found))

        passages = _cut_at_edges(passages, found)
        matches = self._on_tokens(passages, found)
        passages.opens[matches.continues(len(passages.opens))] = False
        return replace(examples.with_passages(passages), matches=matches)

    def matches_in(self, passages: Passages, lines: Offsets, path: str | None) -> Matches:
        """Return the matches in texts whose tokens must stay as they are."""
        return self._on_tokens(passages, self._found(passages, lines, path))

    def _found(self, passages: Passages, lines: Offsets, path: str | None) -> _Placed:
        texts = passages.texts()
        found: list[_Found] = []
        for rule in range(len(self.rules)):
            found += self._search(rule, texts, lines, path)
        found.sort()

        apart: list[_Found] = []
        for text, group in groupby(found, lambda match: match.text):
            own = list(group)
            if any(later.start < earlier.end for earlier, later in pairwise(own)):
                own = self._without_overlaps(own, texts[text])
            apart += own
        return _placed(apart, texts, passages)

    def _search(
        self, rule: int, texts: list[str], lines: Offsets, path: str | None
    ) -> Iterator[_Found]:
        pattern = self._patterns[rule]
        seconds = _SECONDS + _SECONDS_A_CHARACTER * max(map(len, texts), default=0)

        # Most texts have no match, and a loop in Python would take longer than searching them.
        # The further arguments are pos, endpos, concurrent, partial and timeout.
        searches = map(pattern.search, texts, *map(repeat, (None, None, False, False, seconds)))
        places = count()
        try:
            for i in compress(places, searches):
                for match in pattern.finditer(texts[i], timeout=seconds):
                    yield from _trimmed(_Found(i, match.start(), match.end(), rule), texts[i])
        except (TimeoutError, MemoryError):
            own = self.rules[rule]
            cause = f"the rule for {own.type} at {own.path}:{own.line} ran away, and was stopped"
            remedy = "it may repeat a part that can match in several ways"
            line = int(lines[next(places) - 1])
            raise DataError(cause, path or "<texts>", line, remedy=remedy) from None

    def _without_overlaps(self, matches: list[_Found], text: str) -> list[_Found]:
        """Give each character to its longest match. A tie goes to O, and then to the earlier rule.

        What is left of the others stays, since it would otherwise leak.
        """

        def rank(match: _Found) -> tuple[int, bool, int]:
            return match.start - match.end, not self._forbids[match.rule], match.rule

        is_free = np.ones(len(text), bool)
        kept: list[_Found] = []
        for match in sorted(matches, key=rank):
            own = is_free[match.start : match.end]
            edges = match.start + np.flatnonzero(np.diff(own, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2).tolist():
                if own.all() or any(map(str.isalnum, text[start:end])):
                    kept += _trimmed(match._replace(start=start, end=end), text)
            own[:] = False
        return sorted(kept)

    def _on_tokens(self, passages: Passages, found: _Placed) -> Matches:
        """Return each match as the tokens that it touches, or for O those that it holds whole."""
        starts, ends = passages.byte_spans.T
        match_starts, match_ends = found.byte_spans.T
        rules = found.rules

        forbids = self._forbids[rules]
        touched = np.searchsorted(ends, match_starts, "right"), np.searchsorted(starts, match_ends)
        held = np.searchsorted(starts, match_starts), np.searchsorted(ends, match_ends, "right")
        firsts, limits = np.where(forbids, held, touched)

        # Of two matches within one token, the earlier has it.
        firsts[1:] = np.maximum(firsts[1:], np.maximum.accumulate(limits)[:-1])
        kept = firsts < limits
        return Matches(firsts[kept], limits[kept] - 1, rules[kept])


def _trimmed(match: _Found, text: str) -> Iterator[_Found]:
    """Yield the match less any white space at its edges, if anything is left."""
    covered = text[match.start : match.end]
    if kept := covered.strip():
        start = match.start + covered.index(kept[0])
        yield _Found(match.text, start, start + len(kept), match.rule)


def _placed(found: list[_Found], texts: list[str], passages: Passages) -> _Placed:
    rows = np.array(found, np.int64).reshape(-1, len(_Found._fields))
    spans = rows[:, 1:3]
    origins = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    places = spans + origins[rows[:, :1]]
    if found and origins[-1] < len(passages.text):  # Some characters take several bytes.
        places = code_point_offsets(passages.text)[places]
    return _Placed(spans, places.astype(np.int32), rows[:, 3].astype(np.int32))


def _cut_at_edges(passages: Passages, found: _Placed) -> Passages:
    """Return the passages with a token in two wherever a match starts or ends within it."""
    starts, ends = passages.byte_spans.T
    edges, places = np.unique(found.byte_spans, return_index=True)
    tokens = np.searchsorted(starts, edges) - 1
    is_within = (tokens >= 0) & (edges < np.pad(ends, (0, 1))[tokens])
    tokens = tokens[is_within]

    def cut(spans: Ids, found_spans: np.ndarray) -> Ids:
        """Make each edge the end of one token and the start of the next."""
        cuts = found_spans.ravel()[places[is_within]].repeat(2)
        return np.insert(spans.ravel(), 2 * tokens.repeat(2) + 1, cuts).reshape(-1, 2)

    return replace(
        passages,
        firsts=passages.firsts + np.searchsorted(tokens, passages.firsts),
        spans=cut(passages.spans, found.spans),
        byte_spans=cut(passages.byte_spans, found.byte_spans),
        opens=np.insert(passages.opens, tokens + 1, False),
    )
