"""JSON lines: tokens with their tags, or a text with the character spans of its entities.

{"tokens": ["Mirra", "left"], "ner_tags": ["B-PER", "O"]}
{"text": "Mirra left", "label": [[0, 5, "PER"]]}
"""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...system.errors import DataError, warn
from ..blocks import Block
from ..reading import Reading, share
from ..records import Record, json_records, json_title_lines, sample_objects
from ..tags.spelling import marks_entities, outside_label
from .parser import Rows
from .sentences import SentenceParser, numbered_tags
from .spans import Span, TaggedText, read_span, span_fields, without_overlaps
from .text import check_lengths

if TYPE_CHECKING:
    from ..tokeniser import Passages

_TOKEN_KEYS = ("tokens", "words", "token", "word", "sentence", "text")
_TEXT_KEYS = ("text", "data", "sentence", "content")
_ENTITY_KEYS = ("entities", "spans", "ner_tags", "ner", "label", "labels", "tags", "annotations")
_MOST_REPORTS = 10
Objects = list[dict[str, Any]]


def _usual_key(objects: Objects, keys: tuple[str, ...], kind: type) -> str | None:
    counts = {key: sum(isinstance(record.get(key), kind) for record in objects) for key in keys}
    return next((key for key in keys if counts[key] and 2 * counts[key] >= len(objects)), None)


class JsonLinesParser(SentenceParser):
    def __init__(self, reading: Reading) -> None:
        from ..tokeniser import Tokeniser

        super().__init__(reading)
        self.title_lines = json_title_lines(reading.head)
        objects, choice = sample_objects(reading.head[:200]), reading.options.word_column
        self._token_key = _usual_key(objects, (choice,) if choice else _TOKEN_KEYS, list)
        self._text_key = _usual_key(objects, (choice,) if choice else _TEXT_KEYS, str)
        if choice and self._token_key:
            self._text_key = _usual_key(objects, _TEXT_KEYS, str)
        elif not self._token_key:
            self._text_key = self._text_key or choice or "text"
        self._token_pattern = None if self._token_key else self._pattern_for_tags(objects)
        self._label_key, self._has_spans = self._find_labels(objects)
        self._tokeniser = Tokeniser(self.schema.conventions)
        self._types_are_tags: bool | None = None
        if reading.model_labels:
            self._types_are_tags = not marks_entities(reading.model_labels)
        self._outside = outside_label(reading.model_labels) or "O"
        self._reported: list[int] = []

    def _pattern_for_tags(self, objects: Objects) -> str | None:
        """A text with no tokens may have a tag for each word, or for each character."""

        def fits(record: dict[str, Any], pattern: str) -> bool:
            text = record.get(self._text_key or "")
            n_tokens = len(re.findall(pattern, text)) if isinstance(text, str) else 0
            lists = (x for x in map(record.get, _ENTITY_KEYS) if isinstance(x, list) and x)
            return any(len(tags) == n_tokens and type(tags[0]) in (str, int) for tags in lists)

        patterns = (
            x for x in (r"\S+", r"(?s).") if 2 * sum(fits(r, x) for r in objects) > len(objects)
        )
        return next(patterns, None)

    def _tokens(self, record: dict[str, Any]) -> Any:
        text = record.get(self._text_key or "")
        if self._token_pattern and isinstance(text, str):
            return re.findall(self._token_pattern, text)
        return record.get(self._token_key or "")

    def _find_labels(self, objects: Objects) -> tuple[str | None, bool]:
        """The field that holds them, and whether they are spans."""
        reading, choice = self.reading, self.reading.options.label_column
        values: dict[str, list[Any]] = {}
        n_paired: dict[str, int] = {}
        for record in objects:
            tokens = self._tokens(record)
            for key, items in record.items():
                if isinstance(items, list) and key != self._token_key:
                    values.setdefault(key, []).extend(items)
                    paired = isinstance(tokens, list) and len(items) == len(tokens)
                    n_paired[key] = n_paired.get(key, 0) + paired
        spans = [key for key, items in values.items() if any(map(span_fields, items[:9]))]
        tags = [
            key
            for key, items in values.items()
            if (2 * n_paired[key] > len(objects) or (self._token_key and key in _ENTITY_KEYS))
            and items and all(type(item) in (str, int) for item in items)
        ]  # fmt: skip
        if choice == "none":
            return None, False
        if choice:
            if objects and choice not in values:
                listed = ", ".join(values)[:200] or "none"
                raise self._error(f'no list is named "{choice}"; its lists are: {listed}')
            return choice, choice not in tags
        # Where a file has both, the spans restate the tags.
        found = self._likeliest(tags, values) or spans
        if len(found) > 1:
            listed = " and ".join(f'"{key}"' for key in found[:4])
            raise self._error(f"{listed} may hold the labels; say which with --label-column")
        if found:
            self._tell_of_choice(found[0], tags, values[found[0]])
            return found[0], not tags
        named = [key for key in _ENTITY_KEYS if key in values]
        if objects and "answer" in objects[0]:  # Prodigy leaves out a list that is empty
            named.append("spans")
        if objects and not named and reading.needs_labels:
            raise self._error(
                'expected "tokens" with a list of tags, or "text" with a list of spans such as '
                '[0, 5, "PER"]; --word-column and --label-column name other fields'
            )
        return next(iter(named), None), True

    def _error(self, cause: str) -> DataError:
        return DataError(cause, self.reading.path, self.reading.first_line + self.title_lines)

    def _likeliest(self, keys: list[str], values: dict[str, list[Any]]) -> list[str]:
        known = set(self.reading.model_labels)
        tests: list[Callable[[str], bool]] = [
            lambda key: share(list(map(str, values[key])), known.__contains__) > 0.9,
            lambda key: key in _ENTITY_KEYS,
            lambda key: marks_entities(sorted(set(map(str, values[key])))),
        ]
        for test in tests:
            keys = list(filter(test, keys)) or keys
        return keys

    def _tell_of_choice(self, key: str, lists: list[str], values: list[Any]) -> None:
        path = self.reading.path
        if len(lists) > 1:
            others = ", ".join(f'"{other}"' for other in lists if other != key)
            warn(f'the labels are "{key}", not {others}; --label-column changes that', path)
        if lists and all(isinstance(value, int) for value in values):
            warn(
                f'"{key}" holds numbers, which mark no entities; for entity scores, export the '
                "names that they stand for, as ClassLabel.int2str gives them",
                path,
            )

    def describe(self) -> str:
        words = f'"{self._token_key}" tokens' if self._token_key else f'"{self._text_key}" text'
        labels = f', "{self._label_key}" {"spans" if self._has_spans else "tags"}'
        return words + labels * bool(self._label_key)

    def _report(self, cause: str, line: int) -> None:
        if len(self._reported) < _MOST_REPORTS:
            warn(cause, self.reading.path, line)
        self._reported.append(line)

    def _text_and_tokens(self, record: dict[str, Any]) -> tuple[str, list[list[int]]]:
        """With the offsets of the tokens that the record lists."""
        text, tokens = record.get(self._text_key or ""), self._tokens(record)
        if not self._token_key:
            if not isinstance(text, str):
                raise ValueError(f'the field "{self._text_key}" is missing, or is not text')
            if not self._token_pattern:
                return text, []
        words = (
            [x.get("text") if isinstance(x, dict) else x for x in tokens]
            if isinstance(tokens, list)
            else [None]
        )
        if not all(isinstance(word, str) for word in words):
            raise ValueError(f'the field "{self._token_key}" is missing, or is not a list of words')
        for candidate in (text, " ".join(map(str, words))):
            offsets, end = [], 0
            for word in map(str, words if isinstance(candidate, str) else ()):
                if (start := str(candidate).find(word, end)) < 0:
                    break
                offsets.append([start, end := start + len(word)])
            if isinstance(candidate, str) and len(offsets) == len(words):
                return candidate, offsets
            if self._has_spans and record.get(self._label_key or ""):
                break
        raise ValueError('spans count characters, so they need a "text" that holds the tokens')

    def _passages(self, records: list[Record]) -> "Passages":
        from ..tokeniser import Passages

        texts, offsets = [], []
        for line, record in records:
            try:
                text, tokens = self._text_and_tokens(record)
            except ValueError as error:
                raise DataError(str(error), self.reading.path, line) from None
            texts.append(text)
            offsets.append(tokens)
        check_lengths(texts, self.reading.path, [line for line, _ in records])
        if self._token_key or self._token_pattern:
            return Passages.of(texts, offsets)
        return self._tokeniser.split(texts)

    def _listed(self, line: int, record: dict[str, Any]) -> list[Any]:
        key = str(self._label_key)
        items = record.get(key, [] if key == "spans" else None)
        if not isinstance(items, list):
            hint = "" if self.reading.needs_labels else "; --label-column none only tags the file"
            cause = f'the field "{key}" is missing, or is not a list{hint}'
            raise DataError(cause, self.reading.path, line)
        return items

    def _given_tags(self, records: list[Record], passages: "Passages") -> list[str]:
        tags: list[str] = []
        for (line, record), n_tokens in zip(records, np.diff(passages.firsts), strict=True):
            items = self._listed(line, record)
            if len(items) != n_tokens or not all(type(item) in (str, int) for item in items):
                cause = (
                    f"expected a tag for each of the {n_tokens} tokens, found {len(items)} items"
                )
                raise DataError(cause, self.reading.path, line)
            tags += map(str, items)
        return tags

    def _given_spans(self, records: list[Record], texts: list[TaggedText]) -> list[list[Span]]:
        found, short = [], []
        for (line, record), text in zip(records, texts, strict=True):
            items = self._listed(line, record)
            try:
                found.append([read_span(item, text.text) for item in items])
            except ValueError as error:
                raise DataError(str(error), self.reading.path, line) from None
            short += [
                (line, span.shown(text.text)) for span in found[-1] if text.is_one_short(span)
            ]
        if len(short) >= max(5, 0.7 * sum(map(len, found))):
            cause = f"most spans stop one character short, as {short[0][1]} does; add 1 to each end"
            raise DataError(cause, self.reading.path, short[0][0])
        return found

    def _fitted(self, line: int, spans: list[Span], text: TaggedText) -> list[Span]:
        def report(cause: str) -> None:
            self._report(cause, line)

        # The gold spans must not shape the tokens that a model is tested on.
        spans = without_overlaps(spans, text.text, report)
        spans = [text.fit(span, self.reading.grow, report) for span in spans]
        spans = without_overlaps(spans, text.text, report)
        for span in spans:
            if not text.tokens_in(span):
                report(f"the span {span.shown(text.text)} holds no token, and is left out")
        return spans

    def _tags_from_spans(
        self, records: list[Record], passages: "Passages"
    ) -> tuple["Passages", list[str]]:
        offsets, opens, firsts = (
            x.tolist() for x in (passages.spans, passages.opens, passages.firsts)
        )
        texts = [
            TaggedText(self._text_and_tokens(record)[0], offsets[a:b], opens[a:b])
            for (_, record), a, b in zip(records, firsts, firsts[1:], strict=False)
        ]
        given = zip(records, self._given_spans(records, texts), texts, strict=True)
        spans = [self._fitted(line, each, text) for (line, _), each, text in given]
        if self._types_are_tags is None and any(spans):
            types = sorted({span.label for each in spans for span in each})
            one_each = all(len(a.starts) == len(b) for a, b in zip(texts, spans, strict=True))
            self._types_are_tags = one_each or (marks_entities(types) and "-" in "".join(types))
        tags: list[str] = []
        for text, each in zip(texts, spans, strict=True):
            own = [self._outside] * len(text.starts)
            for span in each:
                for n, token in enumerate(text.tokens_in(span)):
                    own[token] = ("" if self._types_are_tags else "I-" if n else "B-") + span.label
                    text.opens[token] &= not n
            tags += own
        if len(tags) > len(offsets):
            cut = [list(zip(text.starts, text.ends, strict=True)) for text in texts]
            passages = passages.of([text.text for text in texts], cut)
        passages.opens[:] = [flag for text in texts for flag in text.opens]
        return passages, tags

    def _accepted(self, records: list[Record]) -> list[Record]:
        """Prodigy exports what its annotator turned down too."""
        kept = []
        for line, record in records:
            if (answer := record.get("answer")) in ("reject", "ignore") and self.reading.grow:
                self._report(f'its "answer" is {answer}, so it is left out', line)
            else:
                kept.append((line, record))
        return kept

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        for block in blocks:
            records = self._accepted(json_records(block, self.reading.path))
            passages, tags = self._passages(records), None
            if self._label_key and self._has_spans:
                passages, tags = self._tags_from_spans(records, passages)
            elif self._label_key:
                tags = self._given_tags(records, passages)
            passages.records = [record for _, record in records]
            lines = np.array([line for line, _ in records], np.int64)[passages.owners]
            rows = Rows(passages.tokens(), passages.opens.copy(), lines, passages=passages)
            if tags is not None:
                rows.label_names, rows.labels = numbered_tags(tags)
            yield rows
        if more := self._reported[_MOST_REPORTS:]:
            listed = ", ".join(map(str, list(dict.fromkeys(more))[:200]))
            cause = f"{len(more):,} more spans or answers like those, from lines {listed}"
            warn(cause, self.reading.path)
