"""Turns each text's spans into a tag for each of its tokens."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ...system.errors import DataError, warn
from ..examples import Examples, Span, Spans
from ..reading import Reading
from ..tags.schemes import Nested
from ..tags.spelling import marks_entities, outside_label
from ..tools.offsets import UnitFinder
from ..tools.records import Reports
from .sentences import numbered_tags
from .spans import TaggedText, checked_span, given_span, without_overlaps

Item = TypeVar("Item")


class SpanTagger:
    def __init__(self, reading: Reading, unit: str, reports: Reports) -> None:
        """unit is the one that the offsets are expected in."""
        self._reading, self._reports = reading, reports
        self._units, self._told = UnitFinder(unit), {unit}
        self._types_are_tags: bool | None = None
        if reading.model_labels:
            self._types_are_tags = not marks_entities(reading.model_labels)
        self._outside = outside_label(reading.model_labels) or "O"

    def _each(self, read: Callable[[Any], Item], items: list[Any], line: int) -> list[Item]:
        try:
            return list(map(read, items))
        except ValueError as error:
            raise DataError(str(error), self._reading.path, line) from None

    def _read(
        self, lines: list[int], lists: list[Any], texts: list[TaggedText]
    ) -> list[list[Span]]:
        given = [self._each(given_span, *pair) for pair in zip(lists, lines, strict=True)]
        counted = self._units.in_code_points([text.text for text in texts], given)
        found, short, path = [], [], self._reading.path
        for line, text, (spans, unit) in zip(lines, texts, counted, strict=True):
            if unit not in self._told:
                self._told.add(unit)
                warn(f"the offsets fit only when counted in {unit}, and are read so", path, line)
            found.append(self._each(partial(checked_span, text=text.text), spans, line))
            short += [(line, x.shown(text.text)) for x in found[-1] if text.is_one_short(x)]
        if len(short) >= max(5, 0.7 * sum(map(len, found))):
            cause = f"most spans stop one character short, as {short[0][1]} does"
            raise DataError(cause, path, short[0][0], remedy="add 1 to each end")
        return found

    def _fitted(
        self, line: int, spans: list[Span], text: TaggedText
    ) -> tuple[list[Span], list[Span]]:
        """The spans that become tags, and those that overlap them."""
        report, trains = partial(self._reports.add, line=line), self._reading.grow
        outcome = "and is left out" if trains else "so it has no tags, but counts in entity scores"

        def report_overlap(cause: str) -> None:
            report(f"{cause}, {outcome}")

        # The gold spans must not shape the tokens that a model is tested on.
        spans, inner = without_overlaps(list(set(spans)), text.text, report_overlap)
        spans = [text.fit(span, trains, report) for span in spans]
        spans, widened = without_overlaps(spans, text.text, report_overlap)
        for span in spans:
            if not text.tokens_in(span):
                report(f"the span {span.shown(text.text)} holds no token, and is left out")
        return spans, [text.fit(span, False, lambda _: None) for span in inner] + widened

    def tag(self, examples: Examples, lists: list[Any]) -> Examples:
        """Return the examples with their spans, which lists has, and with tags for them."""
        passages, lines = examples.passages, examples.lines.tolist()
        assert passages is not None
        offsets, opens, firsts = (
            x.tolist() for x in (passages.spans, passages.opens, passages.firsts)
        )
        texts = [
            TaggedText(text, offsets[a:b], opens[a:b])
            for text, a, b in zip(passages.texts(), firsts, firsts[1:], strict=False)
        ]
        given = self._read(lines, lists, texts)
        fitted = list(map(self._fitted, lines, given, texts))
        spans = [kept for kept, _ in fitted]
        if self._types_are_tags is None and any(spans):
            types = sorted({span.label for each in spans for span in each})
            one_each = all(len(a.starts) == len(b) for a, b in zip(texts, spans, strict=True))
            self._types_are_tags = one_each or (marks_entities(types) and "-" in "".join(types))
        tags, nested = list[str](), list[Nested]()
        for text, (kept, rest) in zip(texts, fitted, strict=True):
            own = [self._outside] * len(text.starts)
            for span in kept:
                if self._is_out_of_reach(span, text):
                    rest.append(span)
                    continue
                for n, token in enumerate(text.tokens_in(span)):
                    own[token] = ("" if self._types_are_tags else "I-" if n else "B-") + span.label
                    if n and not self._reading.is_for_tagging:
                        text.opens[token] = False
            for span in rest:
                if (tokens := text.tokens_in(span)) and not self._types_are_tags:
                    nested.append(Nested(len(tags) + tokens[0], len(tags) + tokens[-1], span.label))
            tags += own
        if len(tags) > len(offsets):
            cut = [list(zip(text.starts, text.ends, strict=True)) for text in texts]
            passages = passages.of([text.text for text in texts], cut)
        passages.opens[:] = [flag for text in texts for flag in text.opens]

        examples = Examples.of_texts(passages, lines, examples.records)
        examples.spans = Spans.of([sorted(set(own)) for own in given])
        examples.tags = numbered_tags(tags)
        examples.nested = nested
        return examples

    def _is_out_of_reach(self, span: Span, text: TaggedText) -> bool:
        """Tell whether the span crosses a sentence break that has to stay."""
        crosses = any(text.opens[token] for token in text.tokens_in(span)[1:])
        return crosses and self._reading.is_for_tagging and not self._types_are_tags
