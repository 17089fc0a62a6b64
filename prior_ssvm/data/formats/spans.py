"""Entities that are given by character offsets, as tags on tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any

from ..examples import Span
from ..tools.offsets import GivenSpan

Report = Callable[[str], None]
_STARTS = ("start", "start_offset", "begin", "start_char")
_ENDS = ("end", "end_offset", "end_char")
_LABELS = ("label", "type", "entity_group", "entity", "tag", "labels")


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if key in item), None)


def span_fields(item: Any) -> tuple[int, int, str | int] | None:
    """[start, end, label] as doccano and spaCy write it, or an object with such fields."""
    if isinstance(item, dict):
        item = [_first(item, keys) for keys in (_STARTS, _ENDS, _LABELS)]
    match item:
        case [int(start), int(end), (str(label) | int(label)) | [str(label)]]:
            return start, end, label
        case [float(start), float(end), label] if start.is_integer() and end.is_integer():
            return span_fields([int(start), int(end), label])  # as pandas may write them
    return None


def given_span(item: Any) -> GivenSpan:
    """Raises ValueError with the cause."""
    if not (fields := span_fields(item)):
        raise ValueError(
            f"expected a span with a start, an end and a label, found {str(item)[:60]}"
        )
    quoted = item.get("text") if isinstance(item, dict) else None
    return GivenSpan(
        *fields[:2], str(fields[2]).strip(), quoted if isinstance(quoted, str) else None
    )


def checked_span(span: GivenSpan, text: str) -> Span:
    """Less any white space at its edges. Raises ValueError with the cause."""
    start, end, label, quoted = span
    covered = text[start:end]
    if not 0 <= start < end <= len(text) or covered.isspace() or not label:
        raise ValueError(
            f"the span {start}-{end} has no label, covers no word, or lies outside the text's "
            f"{len(text)} characters"
        )
    if span.misquotes(text):
        raise ValueError(
            f"the span {start}-{end} says {quoted!r:.60} but covers {covered[:60]!r}; "
            "offsets count characters from 0, and the end is exclusive"
        )
    start += len(covered) - len(covered.lstrip())
    return Span(start, start + len(covered.strip()), label)


def without_overlaps(spans: list[Span], text: str, report: Report) -> tuple[list[Span], list[Span]]:
    """The spans that stay, in order, and the rest. A token has one tag, so the longer stays."""
    kept: list[Span] = []
    rest = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        at = bisect_left(kept, span)
        near = kept[max(0, at - 1) : at + 1]
        if other := next((x for x in near if x.start < span.end and span.start < x.end), None):
            report(f"the span {span.shown(text)} overlaps {other.shown(text)}")
            rest.append(span)
        else:
            kept.insert(at, span)
    return kept, rest


class TaggedText:
    """A text's tokens, as their offsets, and which of them open sentences."""

    def __init__(self, text: str, offsets: list[list[int]], opens: list[bool]) -> None:
        self.text, self.opens = text, opens
        self.starts, self.ends = [start for start, _ in offsets], [end for _, end in offsets]

    def _token_around(self, offset: int) -> int | None:
        at = bisect_left(self.starts, offset) - 1
        return at if at >= 0 and offset < self.ends[at] else None

    def is_one_short(self, span: Span) -> bool:
        at = self._token_around(span.end)
        return at is not None and self.ends[at] == span.end + 1

    def fit(self, span: Span, may_cut: bool, report: Report) -> Span:
        """Where the span's edge is inside a token, cut the token, or else widen the span."""
        for side in ("start", "end"):
            if (at := self._token_around(offset := getattr(span, side))) is None:
                continue
            start, end = self.starts[at], self.ends[at]
            outcome = "which is split there" if may_cut else "and is widened to hold it"
            token = self.text[start:end][:60]
            report(f"the span {span.shown(self.text)} cuts the token {token!r}, {outcome}")
            if may_cut:
                self.starts.insert(at + 1, offset)
                self.ends.insert(at, offset)
                self.opens.insert(at + 1, False)
            else:
                span = span._replace(start=start) if side == "start" else span._replace(end=end)
        return span

    def tokens_in(self, span: Span) -> range:
        return range(bisect_left(self.starts, span.start), bisect_right(self.ends, span.end))
