"""JSON lines: tokens with their tags, or a text with the character spans of its entities.

{"tokens": ["Mirra", "left"], "ner_tags": ["B-PER", "O"]}
{"text": "Mirra left", "label": [[0, 5, "PER"]]}
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...system.errors import DataError, warn
from ..blocks import Block
from ..examples import Examples
from ..reading import Reading, share
from ..tags.spelling import marks_entities
from ..tokeniser import Passages, Tokeniser
from ..tools.lines import json_title_lines
from ..tools.records import Record, Records, Reports
from ..tools.tool import Fields
from .sentences import SentenceParser, numbered_tags
from .span_tags import SpanTagger
from .spans import span_fields
from .text import check_lengths

_TOKEN_KEYS = ("tokens", "words", "token", "word", "sentence", "text")
_TEXT_KEYS = ("text", "data", "sentence", "content")
_ENTITY_KEYS = ("entities", "spans", "ner_tags", "ner", "label", "labels", "tags", "annotations")


def _usual_key(objects: list[Fields], keys: Sequence[str], kind: type) -> str | None:
    counts = {key: sum(isinstance(record.get(key), kind) for record in objects) for key in keys}
    return next((key for key in keys if counts[key] and 2 * counts[key] >= len(objects)), None)


def pattern_for_tags(
    objects: list[Fields], text_keys: Sequence[str] = _TEXT_KEYS, keys: Sequence[str] = ()
) -> str | None:
    """A text with no tokens may have a tag for each word, or for each character."""
    text_key = _usual_key(objects, text_keys, str) or ""

    def fits(record: Fields, pattern: str) -> bool:
        lists = [x for x in map(record.get, keys or record) if isinstance(x, list) and x]
        text = record.get(text_key)
        n_tokens = len(re.findall(pattern, text)) if lists and isinstance(text, str) else 0
        return any(len(tags) == n_tokens and type(tags[0]) in (str, int) for tags in lists)

    patterns = (r"\S+", r"(?s).")
    return next((x for x in patterns if 2 * sum(fits(r, x) for r in objects) > len(objects)), None)


class JsonLinesParser(SentenceParser):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.title_lines = json_title_lines(reading.head)
        self._records = Records(reading.head, reading.model_labels, reading.options.label_column)
        self._records.check(reading)
        objects, choice = self._records.sample, reading.options.word_column
        self._token_key = _usual_key(objects, (choice,) if choice else _TOKEN_KEYS, list)
        self._text_key = _usual_key(objects, (choice,) if choice else _TEXT_KEYS, str)
        self._token_pattern = None
        if choice and self._token_key:
            self._text_key = _usual_key(objects, _TEXT_KEYS, str)
        elif not self._token_key:
            self._text_key = self._text_key or choice or self._longest_field(objects)
            self._token_pattern = pattern_for_tags(objects[:200], [self._text_key], _ENTITY_KEYS)
        self._label_key, self._has_spans = self._find_labels(objects)
        self._tokeniser, self._reports = Tokeniser(self.schema.conventions), Reports(reading.path)
        self._spans = SpanTagger(reading, self._records.tool.UNIT, self._reports)

    def _longest_field(self, objects: list[Fields]) -> str:
        """A tool's user names the text's field."""
        lengths = {"text": 0}
        for record in objects if self._records.tool.NAME else ():
            for key, value in record.items():
                if isinstance(value, str) and key not in self._records.answer_fields:
                    lengths[key] = lengths.get(key, 0) + value.count(" ") * 10 + len(value)
        return max(lengths, key=lengths.__getitem__)

    def _tokens(self, record: Fields) -> Any:
        text = record.get(self._text_key or "")
        if self._token_pattern and isinstance(text, str):
            return re.findall(self._token_pattern, text)
        return record.get(self._token_key or "")

    def _find_labels(self, objects: list[Fields]) -> tuple[str | None, bool]:
        """The field that holds them, and whether they are spans."""
        reading, choice = self.reading, self.reading.options.label_column
        if choice == "none" or self._records.unanswered:
            return None, False
        values: dict[str, list[Any]] = {}
        n_paired: dict[str, int] = {}
        for record in objects:
            tokens = self._tokens(record)
            for key, items in record.items():
                if isinstance(items, list) and key != self._token_key:
                    values.setdefault(key, []).extend(items)
                    paired = isinstance(tokens, list) and len(items) == len(tokens)
                    n_paired[key] = n_paired.get(key, 0) + paired
        own = self._records.answer_fields
        if not choice and any(map(values.get, own)):
            values = {key: values[key] for key in own if key in values}
        spans = [key for key, items in values.items() if any(map(span_fields, items[:9]))]
        tags = [
            key
            for key, items in values.items()
            if (2 * n_paired[key] > len(objects) or (self._token_key and key in _ENTITY_KEYS))
            and items and all(type(item) in (str, int) for item in items)
        ]  # fmt: skip
        if choice:
            if objects and choice not in (*spans, *tags) and values.get(choice) != []:
                listed = ", ".join([*spans, *tags])[:200] or "none"
                cause = f'no list of tags or spans is named "{choice}"; its lists are: {listed}'
                raise self._error(
                    cause, "for a class or labels of each text, add --format documents"
                )
            return choice, choice not in tags
        # Where a file has both, the spans restate the tags.
        found = self._likeliest(tags, values) or spans
        if len(found) > 1:
            listed = " and ".join(f'"{key}"' for key in found[:4])
            raise self._error(f"{listed} may hold the labels", "say which with --label-column")
        if found:
            self._tell_of_choice(found[0], tags, values[found[0]])
            return found[0], not tags
        named = [key for key in (*own, *_ENTITY_KEYS) if key in values]
        named = [key for key in named if not any(isinstance(x, str) for x in values[key][:1])]
        if objects and not named and reading.needs_labels:
            raise self._error(
                'expected "tokens" with a list of tags, or "text" with a "label" or with a list of '
                'spans such as [0, 5, "PER"]',
                "--word-column and --label-column name other fields, and --format documents "
                "reads a class or a list of labels for each text",
            )
        return next(iter(named), None), True

    def _error(self, cause: str, remedy: str) -> DataError:
        line = self.reading.first_line + self.title_lines
        return DataError(cause, self.reading.path, line, remedy=remedy)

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
        return words + labels * bool(self._label_key) + self._records.origin

    def _text_and_tokens(self, record: Fields) -> tuple[str, list[list[int]]]:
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
        if self._has_spans and self._records.tool.NAME:  # spaCy makes tokens of line breaks
            words = [word for word in words if str(word).strip()]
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

    def _passages(self, records: list[Record]) -> Passages:
        texts, offsets = [], []
        for record in records:
            try:
                text, tokens = ("", []) if record.is_blank else self._text_and_tokens(record.fields)
            except ValueError as error:
                raise DataError(str(error), self.reading.path, record.line) from None
            texts.append(text)
            offsets.append(tokens)
        check_lengths(texts, self.reading.path, [record.line for record in records])
        if self._token_key or self._token_pattern:
            return Passages.of(texts, offsets)
        return self._tokeniser.split(texts)

    def _listed(self, record: Record) -> list[Any]:
        key = str(self._label_key)
        items = record.fields.get(key, [] if key == "spans" else None)
        if not isinstance(items, list):
            cause = f'the field "{key}" is missing, or is not a list'
            remedy = "" if self.reading.needs_labels else "--label-column none only tags the file"
            raise DataError(cause, self.reading.path, record.line, remedy=remedy)
        return items

    def _given_tags(self, records: list[Record], passages: Passages) -> list[str]:
        tags: list[str] = []
        for record, n_tokens in zip(records, np.diff(passages.firsts), strict=True):
            items = self._listed(record)
            if len(items) != n_tokens or not all(type(item) in (str, int) for item in items):
                cause = (
                    f"expected a tag for each of the {n_tokens} tokens, found {len(items)} items"
                )
                raise DataError(cause, self.reading.path, record.line)
            tags += map(str, items)
        return tags

    def _rows_of(self, records: list[Record], is_labelled: bool) -> Examples:
        passages, lines = self._passages(records), [record.line for record in records]
        given = [record.given for record in records]
        if is_labelled and self._has_spans:
            lists = list(map(self._listed, records))
            return self._spans.tag(Examples.of_texts(passages, lines, given), lists)
        examples = Examples.of_texts(passages, lines, given)
        if is_labelled:
            examples.tags = numbered_tags(self._given_tags(records, passages))
        return examples

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        for block in blocks:
            runs = self._records.runs(block, self.reading, self._reports, self._label_key)
            for records, are_examples in runs:
                yield self._rows_of(records, are_examples and bool(self._label_key))
        self._reports.sum_up()
