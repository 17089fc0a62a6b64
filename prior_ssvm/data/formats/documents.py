"""Whole texts with a class each, as CSV, TSV or JSON lines.

text,label
"Slow, and cold.",negative
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from ...system.errors import DataError, OptionError, warn
from ..blocks import Block
from ..examples import Examples, Labels, TableRows
from ..reading import Reading, share
from ..schema import Schema
from ..structures import MULTICLASS, MULTILABEL
from ..tables.column import n_words
from ..tables.dialect import Dialect, find_dialect
from ..tables.flags import FlagColumns
from ..tables.headings import CLASS_HEADINGS, TEXT_HEADINGS, is_heading, named_headings
from ..tables.sample import Sample
from ..tables.sniffer import Layout
from ..tables.texts import TextSniffer, holds_sets, holds_texts, sample_texts
from ..tables.thresholds import PROSE_WORDS
from ..tokeniser import Passages
from ..tools.lines import json_title_lines, sample_objects
from .json_documents import Document, JsonDocuments, are_documents
from .parser import Parser
from .text import check_lengths


def _is_json(lines: list[str]) -> bool:
    return 2 * len(sample_objects(lines[:20])) >= len(lines[:20])


def _are_ids(labels: Sequence[str]) -> bool:
    return share(labels[:200], lambda x: re.search("[0-9]", x) or n_words(x) > PROSE_WORDS) > 0.5


class DocumentParser(Parser):
    INPUT = "documents"

    @classmethod
    def recognises_head(cls, head: list[str], lines: list[str], expected_input: str | None) -> bool:
        if expected_input is not None:
            return expected_input == "documents"
        return are_documents(head) if _is_json(lines) else holds_texts(head, lines)

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        if reading.options.structure == "chain":
            raise OptionError("documents are single examples, not chains")
        self._n_documents, self._names_seem_ids = 0, False
        filled = [line for line in reading.head if line.strip()]
        line = reading.first_line + (reading.head.index(filled[0]) if filled else 0)
        self._dialect: Dialect | None = None
        self._json = None
        self._cells: list[list[str]] = []  # of the rows in the batch
        if _is_json(filled) or reading.options.format == "jsonl":
            self._json = JsonDocuments(reading, line)
            self.title_lines = json_title_lines(reading.head)
            self.schema = self._schema(self._json.layout, self._json.has_sets)
            return
        sample = self._sample_rows(line)
        flags = self._flags = FlagColumns.find(reading, sample, beside_text=True)
        self._layout = TextSniffer(flags.hidden(reading) if flags else reading, sample).layout()
        has_sets = flags or holds_sets(reading, sample, self._layout.label)
        self.schema = self._schema(self._layout, bool(has_sets))
        self._names = list(sample.headings)
        self._text, self._label = self._layout.features[0], self._layout.label
        if self._dialect and not self._names and self._label is None:
            self._settle_bare_rows(self._dialect)

    def _schema(self, layout: Layout, has_sets: bool) -> Schema:
        """A model records the columns that options chose, so that scoring reads the same ones."""
        options, model = self.reading.options, self.reading.model_schema
        is_chosen = (options.word_column or options.label_column) and layout.label is not None
        kept = layout if is_chosen else model or Layout(())
        headings = tuple(" ".join(heading.split()) for heading in kept.headings)
        structure = MULTILABEL if has_sets else MULTICLASS
        return Schema("documents", structure, roles=kept.roles, headings=headings)

    def _sample_rows(self, line: int) -> Sample:
        head, named = self.reading.head, named_headings(self.reading.options)
        dialect = find_dialect(head) or Dialect("\ud800", False, 1)  # a sign that no text holds
        sample, self.title_lines = sample_texts(head, dialect, named, line)
        usual = f"{TEXT_HEADINGS}|{CLASS_HEADINGS}"
        self.has_plain_header = any(is_heading(heading, usual) for heading in sample.headings)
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
        if self._json:
            return self._json.describe()
        if self._flags:
            return f"{self._text + 1} text, labels in {', '.join(self._flags.labels.values())}"
        return self._layout.describe("text") if self._dialect else None

    def _from_row(self, line: int, cells: list[str]) -> Document:
        text, label = cells[self._text], "" if self._label is None else cells[self._label]
        fields = {
            name: cells[c]
            for c, name in enumerate(self._names)
            if c not in (self._text, self._label)
        }
        self._cells.append(cells)
        label = self._flags.spelling(cells, line) if self._flags else label
        return line, text, label, fields | {"text": text}

    def _batches(self, blocks: Iterator[Block]) -> Iterator[list[Document]]:
        dialect, path = self._dialect, self.reading.path
        if dialect:
            for rows in dialect.rows(blocks, path):
                kept = (row for row in rows if row[1] and row[1] != self._names)
                yield [self._from_row(row[0], dialect.fitted(row, path)) for row in kept]
            return
        for block in blocks:
            lines = enumerate(block.lines(), block.first_line)
            yield [(n, text, "", {"text": text}) for n, text in lines if text.strip()]

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        rows = ((batch, True) for batch in self._batches(blocks) if batch)
        for batch, are_examples in self._json.batches(blocks) if self._json else rows:
            lines, texts, labels, records = zip(*batch, strict=True)
            check_lengths(texts, self.reading.path, lines)
            self._n_documents += len(batch)
            found = Examples.of_texts(Passages.whole(texts), lines, records)
            if are_examples:
                found.classes = Labels.of(labels)
            if self._cells:
                found.table, self._cells = TableRows(self._layout.titles("text"), self._cells), []
            self._names_seem_ids = _are_ids(labels)
            yield found

    def canonical_label(self, spelling: str) -> str:
        return unicodedata.normalize("NFC", " ".join(spelling.split()))

    def check_labels(self, n_labels: int, line: int) -> None:
        """One example a class is fine, unless the column was a guess and holds ids or prose."""
        layout = self._json.layout if self._json else self._layout
        heading = layout.headings[layout.label or 0] if layout.headings else ""
        if self.reading.options.label_column or is_heading(heading, CLASS_HEADINGS):
            return
        is_own = n_labels >= 20 and n_labels > 0.8 * self._n_documents
        if self.reading.needs_labels and is_own and self._names_seem_ids:
            cause = "nearly every text has a class of its own"
            remedy = "--label-column says which holds the class"
            raise DataError(cause, self.reading.path, line, remedy=remedy)
