"""Whole texts with a class each, as CSV, TSV or JSON lines.

text,label
"Slow, and cold.",negative
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._native.names import Names
from ...system.errors import DataError, OptionError, warn
from ..blocks import Block
from ..reading import Reading
from ..records import json_records, json_title_lines, sample_objects
from ..schema import Schema
from ..structures import MULTICLASS
from ..tables.dialect import Dialect, find_dialect
from ..tables.headings import CLASS_HEADINGS, TEXT_HEADINGS, is_heading, named_headings
from ..tables.sample import Sample
from ..tables.texts import TextSniffer, holds_texts, sample_texts
from ..tokeniser import Passages
from .parser import Parser, Rows
from .text import check_lengths

_TOKEN_KEYS = {"tokens", "words", "spans", "entities", "tags", "ner_tags"}
Document = tuple[int, str, str, dict[str, Any]]  # line, text, label or nothing, fields to echo


def _is_class(value: Any) -> bool:
    """Annotation tools write a class as a list of one."""
    values = value if isinstance(value, list) else [value]
    return bool(values) and all(isinstance(each, str | int | float) for each in values)


def _as_text(value: Any) -> str:
    return str(value[0] if isinstance(value, list) and len(value) == 1 else value)


def _objects_are_documents(objects: list[dict[str, Any]]) -> bool:
    def is_document(record: dict[str, Any]) -> bool:
        texts = [value for value in record.values() if isinstance(value, str)]
        named = any(is_heading(key, CLASS_HEADINGS) and _is_class(v) for key, v in record.items())
        lists = any(isinstance(value, list) and len(value) > 1 for value in record.values())
        plain = len(record) == 2 and all(map(_is_class, record.values()))
        plain &= not any(re.fullmatch("(?i)(.*_)?id", key) for key in record)
        return bool(texts) and (named or plain) and not lists and _TOKEN_KEYS.isdisjoint(record)

    return 2 * sum(map(is_document, objects)) > len(objects)


class DocumentParser(Parser):
    INPUT = "documents"
    SEPARATOR = "\t"

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        if expected_input is not None:
            return expected_input == "documents"
        objects = sample_objects(lines)
        if 2 * len(objects) > len(lines):
            return _objects_are_documents(objects)
        return holds_texts(lines)

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        if reading.options.structure == "chain":
            raise OptionError("documents are single examples, not chains")
        self.schema = Schema("documents", MULTICLASS)
        self._n_documents = 0
        filled = [line for line in reading.head if line.strip()]
        objects = sample_objects(filled)
        self._is_json = 2 * len(objects) >= len(filled) or reading.options.format == "jsonl"
        line = reading.first_line + (reading.head.index(filled[0]) if filled else 0)
        self._dialect: Dialect | None = None
        sample = self._sample_fields(objects, line) if self._is_json else self._sample_rows(line)
        self._layout = TextSniffer(reading, sample).layout()
        self._names = list(sample.headings)  # of the columns or fields
        self._text, self._label = self._layout.features[0], self._layout.label
        if self._dialect and not self._names and self._label is None:
            self._settle_bare_rows(self._dialect)

    def _sample_fields(self, objects: list[dict[str, Any]], line: int) -> Sample:
        reading, objects = self.reading, objects or [{"text": "", "label": ""}]
        self.title_lines = json_title_lines(reading.head)
        keys = list({key: None for record in objects for key in record}) or ["text"]
        sample = Sample.of(
            [[_as_text(x.get(key, "")) for key in keys] for x in objects], keys, line
        )
        has_text = any(c.is_prose or c.is_headed(TEXT_HEADINGS) for c in sample.columns)
        if not (has_text or reading.needs_labels or reading.options.word_column):
            raise DataError('the field "text" is missing', reading.path, line)
        return sample

    def _sample_rows(self, line: int) -> Sample:
        head, named = self.reading.head, named_headings(self.reading.options)
        dialect = find_dialect(head) or Dialect("\0", False, 1)
        sample, self.title_lines = sample_texts(head, dialect, named, line)
        if not sample.columns:
            raise DataError("the file holds no examples", self.reading.path)
        self._dialect = dialect if dialect.width > 1 else Dialect(",", True, 1)
        return sample

    def _settle_bare_rows(self, dialect: Dialect) -> None:
        """Commas in lines of prose with no header and no class are no separators."""
        if dialect.separator != "\t":
            self._dialect, self.title_lines = None, 0
        elif not (self.reading.options.label_column or self.reading.options.word_column):
            cause = f"only column {self._text + 1} is read, each row as a whole document"
            warn(f"{cause}; no column holds the model's classes", self.reading.path)

    def describe(self) -> str | None:
        return self._layout.describe("text") if self._dialect or self._is_json else None

    def _from_objects(self, block: Block) -> Iterator[Document]:
        path, text_key = self.reading.path, self._names[self._text]
        for line, record in json_records(block, path):
            if not isinstance(text := record.get(text_key), str):
                raise DataError(f'the field "{text_key}" is missing, or is not text', path, line)
            label = None if self._label is None else record.get(self._names[self._label])
            if isinstance(label, list) and len(label) < 2:
                label = label[0] if label else None
            if isinstance(label, list | dict):
                raise DataError(f"a document has one class, not {str(label)[:60]}", path, line)
            if self.reading.needs_labels and record.get("answer") in ("reject", "ignore"):
                warn(f'its "answer" is {record["answer"]}, so it is left out', path, line)
                continue
            if isinstance(label, float) and label.is_integer():
                label = int(label)
            yield line, text, "" if label is None else str(label), record

    def _from_row(self, line: int, cells: list[str]) -> Document:
        text = cells[self._text]
        fields = {
            name: cells[c]
            for c, name in enumerate(self._names)
            if c not in (self._text, self._label)
        }
        return (
            line,
            text,
            "" if self._label is None else cells[self._label],
            fields | {"text": text},
        )

    def _batches(self, blocks: Iterator[Block]) -> Iterator[list[Document]]:
        dialect, path = self._dialect, self.reading.path
        if dialect:
            for rows in dialect.rows(blocks, path):
                kept = (row for row in rows if row[1] and row[1] != self._names)
                yield [self._from_row(row[0], dialect.fitted(row, path)) for row in kept]
            return
        for block in blocks:
            if self._is_json:
                yield list(self._from_objects(block))
            else:
                lines = enumerate(block.lines(), block.first_line)
                yield [(n, text, "", {"text": text}) for n, text in lines if text.strip()]

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        for batch in filter(None, self._batches(blocks)):
            lines, texts, labels, records = zip(*batch, strict=True)
            check_lengths(texts, self.reading.path, lines)
            self._n_documents += len(batch)
            passages, names = Passages.whole(texts), Names()
            passages.records = records
            ids = np.array([names.add(label) for label in labels], np.int32)
            opens = np.ones(len(ids), bool)
            yield Rows(passages.tokens(), opens, np.array(lines), names, ids, passages=passages)

    def canonical_label(self, spelling: str) -> str:
        return unicodedata.normalize("NFC", " ".join(spelling.split()))

    def check_labels(self, n_labels: int, line: int) -> None:
        if self.reading.needs_labels and n_labels >= 20 and n_labels > 0.8 * self._n_documents:
            cause = "nearly every text has a class of its own"
            remedy = "--label-column says which holds the class"
            raise DataError(cause, self.reading.path, line, remedy=remedy)
