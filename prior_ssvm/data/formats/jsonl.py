"""Records of tokens with their tags, or of a text with the character spans of its entities.

{"tokens": ["Mirra", "left"], "ner_tags": ["B-PER", "O"]}
{"text": "Mirra left", "label": [[0, 5, "PER"]]}
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...system.errors import DataError
from ..conventions import Conventions
from ..examples import Examples, Labels
from ..layers import spans_in_layers
from ..reading import Reading
from ..sources.records import NumberedRecord, Records
from ..spans import SpanReader
from ..tokeniser import Passages, Tokeniser
from ..tools.exports import Export, Record
from .record_fields import RecordFields, one_class
from .sentences import SentenceParser
from .text import check_lengths

Offsets = list[tuple[int, int]]


class JsonLinesParser(SentenceParser):
    SOURCES = (Records,)

    def __init__(self, reading: Reading, source: Records) -> None:
        super().__init__(reading, source)
        self._export = Export(source, reading.options, reading.model_labels)
        self._export.check(reading)
        self.is_export = self._export.tool.ANNOTATES

        self._fields = RecordFields(reading, self._export, source.first_line)
        self._has_tokens = bool(self._fields.token_key or self._fields.token_pattern)
        self._tokeniser = Tokeniser(self.schema.conventions, self.schema.folds)
        self._span_reader = SpanReader(reading.path, self._export.tool.UNIT)

    @property
    def has_more_than_tags(self) -> bool:
        fields = self._fields
        return bool(
            fields.label_key and (fields.has_spans or fields.layer_keys or fields.class_key)
        )

    def describe(self) -> str:
        return self._fields.describe() + self._export.origin

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        batches = super().parse(most_bytes)
        has_raw_spans = self._fields.has_spans and not self._has_tokens
        if self.reading.options.learns_tokeniser and has_raw_spans:
            return self._cut_again(list(batches))
        return batches

    def _cut_again(self, batches: list[Examples]) -> Iterator[Examples]:
        """Learn a tokeniser from all the spans, and cut the texts as a model with it will."""
        from ..span_conventions import learn_from_spans

        texts = []
        spans = []
        for examples in batches:
            if examples.passages is not None and examples.spans is not None:
                texts += examples.passages.texts()
                spans += examples.spans.by_text()
        conventions, is_raw = learn_from_spans(
            texts, spans, self.schema.conventions or Conventions()
        )
        self.schema = replace(self.schema, conventions=conventions, is_cut_by_conventions=is_raw)

        tokeniser = Tokeniser(conventions, self.schema.folds)
        for examples in batches:
            assert examples.passages is not None
            yield examples.with_passages(tokeniser.split(examples.passages.texts()))

    def examples_in(self, batch: list[NumberedRecord]) -> Iterator[Examples]:
        label_key = self._fields.label_key
        needs_class = self.is_export and self.reading.may_be_joint
        class_key = self._fields.class_key if needs_class and label_key else None
        runs = self._export.runs(batch, self.reading, label_key, class_key=class_key)
        for records, are_examples in runs:
            lines = [record.line for record in records]
            passages = self._passages(records, lines)
            examples = Examples.of_texts(passages, lines, [record.given for record in records])
            if matcher := self.reading.options.matcher:
                examples = matcher.matched(examples, self.reading.path, not self._has_tokens)
            if are_examples:
                self._add_answers(examples, records)
            yield examples

    def _add_answers(self, examples: Examples, records: list[Record]) -> None:
        fields = self._fields
        passages = examples.passages
        assert passages is not None
        if fields.label_key and fields.has_spans:
            lists = [self._spans(record) for record in records]
            examples.spans = self._span_reader.read(lists, passages, examples.lines.tolist())
        elif fields.layer_keys:
            layers = [self._tags(records, key, passages) for key in fields.layer_keys]
            examples.spans = spans_in_layers(layers, examples, self.reading.path)
        elif fields.label_key:
            examples.tags = self._tags(records, fields.label_key, passages)

        if fields.class_key and self.schema.structure.is_sequence:
            classes = (one_class(record.fields.get(fields.class_key)) for record in records)
            examples.classes = Labels.composed([" ".join(name.split()) for name in classes])

    def _fault(self, cause: str, record: Record, remedy: str = "") -> DataError:
        return DataError(cause, self.reading.path, record.line, remedy=remedy)

    def _passages(self, records: list[Record], lines: list[int]) -> Passages:
        if not self._has_tokens:
            texts = list(map(self._text, records))
            check_lengths(texts, self.reading.path, lines)
            return self._tokeniser.split(texts)

        found = list(map(self._text_and_tokens, records))
        texts = [text for text, _ in found]
        check_lengths(texts, self.reading.path, lines)
        return Passages.of(texts, [offsets for _, offsets in found])

    def _text(self, record: Record) -> str:
        key = str(self._fields.text_key)
        text = "" if record.is_blank else record.fields.get(key)
        if not isinstance(text, str):
            raise self._fault(f'the field "{key}" is missing, or is not text', record)
        return text

    def _words(self, record: Record) -> list[str]:
        tokens = self._fields.tokens_in(record.fields)
        words: list[Any] = tokens if isinstance(tokens, list) else [None]
        words = [word.get("text") if isinstance(word, dict) else word for word in words]
        if not all(isinstance(word, str) for word in words):
            cause = f'the field "{self._fields.token_key}" is missing, or is not a list of words'
            raise self._fault(cause, record)

        # spaCy makes tokens of line breaks, which stay only if they have tags.
        has_tags = self._fields.label_key and not self._fields.has_spans
        if self._export.tool.NAME and not has_tags:
            return [word for word in words if word.strip()]
        return words

    def _text_and_tokens(self, record: Record) -> tuple[str, Offsets]:
        """Return the record's text, or else one made of its tokens, and their offsets in it."""
        fields = self._fields
        if record.is_blank:
            return "", []
        text = record.fields.get(fields.text_key or "") if fields.token_key else self._text(record)

        words = self._words(record)
        if isinstance(text, str) and (offsets := _located(words, text)) is not None:
            return text, offsets
        counts_characters = fields.has_spans and not fields.counting
        if counts_characters and record.fields.get(fields.label_key or ""):
            cause = 'spans count characters, so they need a "text" that holds the tokens'
            raise self._fault(cause, record)

        text = " ".join(words)
        return text, _located(words, text) or []

    def _spans(self, record: Record) -> list[Any]:
        """Return the record's spans, by their characters."""
        items = self._listed(record, str(self._fields.label_key))
        if self._fields.counting is None:
            return items

        _, tokens = self._text_and_tokens(record)
        try:
            return [self._fields.counting.in_characters(item, tokens) for item in items]
        except ValueError as error:
            raise self._fault(str(error), record) from None

    def _listed(self, record: Record, key: str) -> list[Any]:
        items = record.fields.get(key, [] if key == "spans" else None)
        if not isinstance(items, list):
            remedy = "" if self.reading.needs_labels else "--label-column none only tags the file"
            raise self._fault(f'the field "{key}" is missing, or is not a list', record, remedy)
        return items

    def _tags(self, records: list[Record], key: str, passages: Passages) -> Labels:
        tags: list[str] = []
        for record, n_tokens in zip(records, np.diff(passages.firsts).tolist(), strict=True):
            items = self._listed(record, key)
            if len(items) != n_tokens or not all(type(item) in (str, int) for item in items):
                cause = (
                    f"expected a tag for each of the {n_tokens} tokens, found {len(items)} items"
                )
                raise self._fault(cause, record)
            tags += map(str, items)
        return Labels.composed(tags)


def _located(words: list[str], text: str) -> Offsets | None:
    """Return the offsets of the words in the text, or None if they are not all in it in turn."""
    offsets = []
    end = 0
    for word in words:
        start = text.find(word, end)
        if start < 0:
            return None
        end = start + len(word)
        offsets.append((start, end))
    return offsets
