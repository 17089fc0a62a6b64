"""Reads the entities that records give by character offsets."""

from typing import Any

import numpy as np

from ..system.errors import DataError, warn
from .examples import Span, Spans
from .tokeniser import Passages
from .tools.offsets import GivenSpan, UnitFinder

_STARTS = ("start", "start_offset", "begin", "start_char")
_ENDS = ("end", "end_offset", "end_char")
_LABELS = ("label", "type", "entity_group", "entity", "tag", "labels")


def span_fields(item: Any) -> tuple[int, int, str | int] | None:
    """Take [start, end, label] as doccano and spaCy write it, or an object with such fields."""
    if isinstance(item, dict):
        item = [_first_field(item, keys) for keys in (_STARTS, _ENDS, _LABELS)]
    match item:
        case [int(start), int(end), (str(label) | int(label)) | [str(label)]]:
            return start, end, label
        case [float(start), float(end), label] if start.is_integer() and end.is_integer():
            return span_fields([int(start), int(end), label])  # as pandas may write them
    return None


def _first_field(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if key in item), None)


class SpanReader:
    """Reads one file's spans. unit is the one that their offsets are expected in."""

    def __init__(self, path: str, unit: str) -> None:
        self._path = path
        self._units = UnitFinder(unit)
        self._told_units = {unit}

    def read(self, lists: list[list[Any]], passages: Passages, lines: list[int]) -> Spans:
        """Return the spans of some texts, from the list that each one's record has."""
        texts = passages.texts()
        given = [
            [self._given(item, line) for item in items]
            for items, line in zip(lists, lines, strict=True)
        ]

        by_text = []
        counted = self._units.in_code_points(texts, given)
        for text, line, (spans, unit) in zip(texts, lines, counted, strict=True):
            if unit not in self._told_units:
                self._told_units.add(unit)
                cause = f"the offsets fit only when counted in {unit}, and are read so"
                warn(cause, self._path, line)
            by_text.append(sorted({self._checked(span, text, line) for span in spans}))

        self._refuse_inclusive_ends(by_text, passages, lines)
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
        self, by_text: list[list[Span]], passages: Passages, lines: list[int]
    ) -> None:
        short = []
        for i, spans in enumerate(by_text):
            if spans:
                starts, ends = passages.spans[passages.firsts[i] : passages.firsts[i + 1]].T
                last_characters = set((ends - 1)[np.flatnonzero(ends - starts > 1)].tolist())
                short += [(i, span) for span in spans if span.end in last_characters]

        if len(short) >= max(5, 0.7 * sum(map(len, by_text))):
            i, span = short[0]
            shown = span.shown(passages.texts()[i])
            cause = f"most spans stop one character short, as {shown} does"
            raise DataError(cause, self._path, lines[i], remedy="add 1 to each end")
