"""Restates each text's spans as a tag for each of its tokens, as far as tags can."""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from itertools import pairwise

from .examples import Examples, Labels, Span
from .reading import Reading
from .tags.spelling import marks_entities, outside_label
from .tokeniser import Passages


class _Text:
    """A text's tokens, as their offsets, and which of them open sentences."""

    def __init__(self, text: str, line: int, offsets: list[list[int]], opens: list[bool]) -> None:
        self.text = text
        self.line = line
        self.starts = [start for start, _ in offsets]
        self.ends = [end for _, end in offsets]
        self.opens = opens

    def token_around(self, offset: int) -> int | None:
        """Return the token that the offset lies strictly within, if any."""
        token = bisect_left(self.starts, offset) - 1
        return token if token >= 0 and offset < self.ends[token] else None

    def cut(self, token: int, offset: int) -> None:
        self.starts.insert(token + 1, offset)
        self.ends.insert(token, offset)
        self.opens.insert(token + 1, False)

    def widened(self, span: Span) -> Span:
        """Return the span with the whole of any token that it cuts."""
        if (first := self.token_around(span.start)) is not None:
            span = span._replace(start=self.starts[first])
        if (last := self.token_around(span.end)) is not None:
            span = span._replace(end=self.ends[last])
        return span

    def tokens_in(self, span: Span) -> range:
        return range(bisect_left(self.starts, span.start), bisect_right(self.ends, span.end))


class SpanTagger:
    """Training cuts a token at a span's edge, and ends no sentence within a span.

    A text that a model is to tag keeps its tokens and sentences, whatever its spans are.
    """

    def __init__(self, reading: Reading, for_tagging: bool, may_nest: bool) -> None:
        self._reading = reading
        self._inner_warnings: list[tuple[str, int]] = []  # each with its line
        self._cuts_tokens = reading.grow and not for_tagging
        self._joins_sentences = not for_tagging
        self._tokens_matter = reading.grow or for_tagging  # ssvm-eval compares offsets alone.
        self._may_nest = may_nest
        self._outside = outside_label(reading.model_labels) or "O"
        # A span may also be one token with its whole tag, as a model without a scheme writes it.
        self._types_are_tags: bool | None = None
        if reading.model_labels:
            self._types_are_tags = not marks_entities(reading.model_labels)
        self.has_recut = False  # whether spans have moved any token or sentence so far

    def tagged(self, examples: Examples) -> Examples:
        """Return the examples with tags for their spans."""
        passages = examples.passages
        assert passages is not None and examples.spans is not None
        texts = _texts(passages, examples.lines.tolist())
        fitted = list(map(self._fitted, texts, examples.spans.by_text()))
        if self._types_are_tags is None:
            self._types_are_tags = _are_tags(texts, fitted)

        tags: list[str] = []
        for text, spans in zip(texts, fitted, strict=True):
            tags += self._tags(text, spans)

        opens = [flag for text in texts for flag in text.opens]
        if opens != passages.opens.tolist():
            self.has_recut = True
            examples = _recut(examples, texts, opens)
        return replace(examples, tags=Labels.composed(tags))

    def _fitted(self, text: _Text, spans: list[Span]) -> list[Span]:
        """Return the spans that become tags, on whole tokens. They come in order."""
        are_apart = all(earlier.end <= later.start for earlier, later in pairwise(spans))
        starts = set(text.starts)
        ends = set(text.ends)
        if are_apart and all(span.start in starts and span.end in ends for span in spans):
            return spans

        flat = [self._on_whole_tokens(text, x) for x in self._without_overlaps(text, spans)]
        flat = self._without_overlaps(text, flat)

        for span in flat:
            if not text.tokens_in(span):
                cause = f"the span {span.shown(text.text)} holds no token, and is left out"
                self._reading.warn(cause, text.line, kind="empty span")
        return flat

    def _without_overlaps(self, text: _Text, spans: list[Span]) -> list[Span]:
        """Return the spans that stay, in order. Of two that overlap, the longer stays."""
        kept: list[Span] = []
        for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
            place = bisect_left(kept, span)
            neighbours = kept[max(0, place - 1) : place + 1]
            other = next((x for x in neighbours if x.start < span.end and span.start < x.end), None)
            if other:
                self._warn_of_overlap(text, span, other)
            else:
                kept.insert(place, span)
        return kept

    def _on_whole_tokens(self, text: _Text, span: Span) -> Span:
        """Where the span's edge is inside a token, cut the token, or else widen the span.

        Only an edge within a word or a number suggests a slip that the user could mend.
        """
        outcome = "which is split there" if self._cuts_tokens else "so no entity can match it"
        for offset in (span.start, span.end):
            token = text.token_around(offset)
            if token is None:
                continue
            word = text.text[text.starts[token] : text.ends[token]]
            around = text.text[offset - 1 : offset + 1]
            if self._tokens_matter and (around.isalpha() or around.isdigit()):
                cause = f"the span {span.shown(text.text)} cuts the token {word[:60]!r}, {outcome}"
                self._reading.warn(cause, text.line, kind="span in a token")
            if self._cuts_tokens:
                text.cut(token, offset)
        return text.widened(span)

    def _tags(self, text: _Text, spans: list[Span]) -> list[str]:
        """Return the text's tags. They cannot mark a span across a sentence break that stays."""
        tags = [self._outside] * len(text.starts)
        for span in spans:
            tokens = text.tokens_in(span)
            if self._joins_sentences:
                for token in tokens[1:]:
                    text.opens[token] = False
            elif not self._types_are_tags and any(text.opens[token] for token in tokens[1:]):
                continue

            for token in tokens:
                prefix = "B-" if token == tokens[0] else "I-"
                tags[token] = span.label if self._types_are_tags else prefix + span.label
        return tags

    def _warn_of_overlap(self, text: _Text, span: Span, other: Span) -> None:
        if not self._cuts_tokens:  # The text is only scored, and every span counts in that.
            return
        overlap = f"the span {span.shown(text.text)} overlaps {other.shown(text.text)}"
        cause = f"{overlap}, and is left out"
        if self._may_nest and other.start <= span.start and span.end <= other.end:
            self._inner_warnings.append((cause, text.line))
        else:
            self._reading.warn(cause, text.line, kind="overlapping span")

    def warn_of_inner_spans(self) -> None:
        """Warn of the spans that lie inside others, once it is known that the data stays flat."""
        for cause, line in self._inner_warnings:
            self._reading.warn(cause, line, kind="overlapping span")


def _texts(passages: Passages, lines: list[int]) -> list[_Text]:
    offsets = passages.spans.tolist()
    opens = passages.opens.tolist()
    ranges = pairwise(passages.firsts.tolist())
    return [
        _Text(text, line, offsets[first:end], opens[first:end])
        for text, line, (first, end) in zip(passages.texts(), lines, ranges, strict=True)
    ]


def _are_tags(texts: list[_Text], spans: list[list[Span]]) -> bool | None:
    """Tell whether the spans' types are whole tags. It takes a span to tell."""
    types = sorted({span.label for own in spans for span in own})
    if not types:
        return None
    is_one_each = all(len(text.starts) == len(own) for text, own in zip(texts, spans, strict=True))
    return is_one_each or (marks_entities(types) and "-" in "".join(types))


def _recut(examples: Examples, texts: list[_Text], opens: list[bool]) -> Examples:
    offsets = [list(zip(text.starts, text.ends, strict=True)) for text in texts]
    passages = Passages.of([text.text for text in texts], offsets)
    passages.opens[:] = opens
    return examples.with_passages(passages)
