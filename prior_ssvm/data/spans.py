"""Reads the entities that records give by character offsets."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from ..system.errors import DataError, warn
from .examples import Span, Spans
from .offsets import GivenSpan, UnitFinder
from .tokeniser import Passages

# The keys of a span's start, end and label, in small letters alone. The likeliest come first.
_OFFSET = "(char)?{0}(offset|char|position|pos|index|idx)?"
_KEY_PATTERNS = (
    ("start", _OFFSET.format("(start|begin)"), "tokenstart|starttoken"),
    ("end", _OFFSET.format("(end|stop)"), "tokenend|endtoken"),
    ("label", "type", "entity(group|type|label)", "entity", "tag", "labels", "category|class|slot"),
)


@lru_cache(64)
def span_keys(keys: tuple[str, ...]) -> tuple[str, ...] | None:
    """Return those of an object's keys that hold a span's start, end and label, if all are."""
    found = []
    for patterns in _KEY_PATTERNS:
        fitting = (k for x in patterns for k in keys if re.fullmatch(x, k.lower().replace("_", "")))
        if (key := next(fitting, None)) is None:
            return None
        found.append(key)
    return tuple(found)


def span_fields(item: Any) -> tuple[int, int, str | int] | None:
    """Take [start, end, label] as doccano and spaCy write it, or an object with such fields."""
    if isinstance(item, dict):
        item = [item[key] for key in span_keys(tuple(item)) or ()]
        item[:2] = map(_as_offset, item[:2])
    if not isinstance(item, list | tuple) or len(item) != 3:
        return None

    start, end, label = item
    if isinstance(label, list) and len(label) == 1:
        [label] = label
    if isinstance(start, float) and isinstance(end, float):  # as pandas may write them
        start, end = (int(x) if x.is_integer() else None for x in (start, end))
    if isinstance(start, int) and isinstance(end, int) and isinstance(label, str | int):
        return start, end, label
    return None


def _as_offset(value: Any) -> Any:
    """Read digits in quotes as their number."""
    is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 19
    return int(value) if is_digits else value


class SpanReader:
    """Reads one file's spans. unit is the one that their offsets are expected in."""

    def __init__(self, path: str, unit: str) -> None:
        self._path = path
        self._units = UnitFinder(unit)
        self._expected_unit = unit
        self._n_in_other_units = 0

    def read(self, lists: list[list[Any]], passages: Passages, lines: list[int]) -> Spans:
        """Return the spans of some texts, from the list that each one's record has."""
        texts = passages.texts()
        given = [
            [self._given(item, line) for item in items]
            for items, line in zip(lists, lines, strict=True)
        ]

        counted = self._units.in_code_points(texts, given)
        self._refuse_inclusive_ends([spans for spans, _ in counted], texts, passages, lines)

        by_text = []
        for text, line, (spans, unit) in zip(texts, lines, counted, strict=True):
            if unit != self._expected_unit:
                cause = f"the offsets fit only when counted in {unit}, and are read so"
                self._n_in_other_units += 1
                warn(cause, self._path, line, kind="units", count=self._n_in_other_units)
            by_text.append(sorted({self._checked(span, text, line) for span in spans}))
        return Spans.of(by_text)

    def _given(self, item: Any, line: int) -> GivenSpan:
        fields = span_fields(item)
        if fields is None:
            cause = f"expected a span with a start, an end and a label, found {str(item)[:60]}"
            raise DataError(cause, self._path, line)

        start, end, label = fields
        quoted = item.get("text") if isinstance(item, dict) else None
        return GivenSpan(
            start, end, str(label).strip(), quoted if isinstance(quoted, str) else None
        )

    def _checked(self, span: GivenSpan, text: str, line: int) -> Span:
        """Return the span less any white space at its edges."""
        start, end, label, quoted = span
        covered = text[start:end]
        if not 0 <= start < end <= len(text) or covered.isspace() or not label:
            cause = (
                f"the span {start}-{end} has no label, covers no word, or lies outside the text's "
                f"{len(text)} characters"
            )
            raise DataError(cause, self._path, line)
        if span.misquotes(text):
            cause = (
                f"the span {start}-{end} says {quoted!r:.60} but covers {covered[:60]!r}; "
                "offsets count characters from 0, and the end is exclusive"
            )
            raise DataError(cause, self._path, line)

        start += len(covered) - len(covered.lstrip())
        return Span(start, start + len(covered.strip()), label)

    def _refuse_inclusive_ends(
        self, by_text: list[list[GivenSpan]], texts: list[str], passages: Passages, lines: list[int]
    ) -> None:
        """Refuse spans of which most end at a token's last character, and so leave it out."""
        owned = [(i, x) for i, own in enumerate(by_text) for x in own if 0 <= x.end < len(texts[i])]
        n_spans = sum(map(len, by_text))

        # A text has no more code points than bytes, so these offsets rise from text to text.
        origins = passages.text_starts[:-1].astype(np.int64)
        starts, ends = passages.spans.T + np.repeat(origins, np.diff(passages.firsts))
        own_ends = origins[[i for i, _ in owned]] + [span.end for _, span in owned]
        is_empty = np.array([span.start == span.end for _, span in owned], bool)
        is_short = is_empty | np.isin(own_ends, (ends - 1)[ends - starts > 1])

        if np.count_nonzero(is_short) >= max(5, 0.7 * n_spans):
            i, span = owned[is_short.argmax()]
            shown = Span(*span[:3]).shown(texts[i])
            cause = f"most spans stop one character short, as {shown} does"
            raise DataError(cause, self._path, lines[i], remedy="add 1 to each end")
