"""Whole texts with a class each, as CSV, TSV or JSON lines.

text,label
"Slow, and cold.",negative
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._native import prediction_text
from ..._native.names import Names
from ...system.errors import DataError, OptionError, warn
from ..blocks import Block
from ..records import Dialect, find_dialect, json_records, json_title_lines, sample_objects
from ..schema import Schema
from ..structures import MULTICLASS
from .column_names import column_index
from .parser import Parser, Predictions, Reading, Rows, share
from .text import check_lengths

_TEXT_NAMES = (
    r"(?i)\s*(\w+[ _])?"
    r"(text|sentence|review|document|content|body|message|tweet|comment|utterance|phrase|title)\s*"
)
_LABEL_NAMES = r"(?i)\s*(labels?|class|category|sentiment|polarity|target|topic|intent|y|accept)\s*"
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]"
_TOKEN_KEYS = {"tokens", "words", "spans", "entities", "tags", "ner_tags"}
Document = tuple[int, str, str, dict[str, Any]]  # line, text, label or nothing, fields to echo


def _length(text: str) -> int:
    """In words, with two characters to a word in scripts that have no spaces."""
    if text.isascii():
        return len(text.split())
    return len(text.split()) + len(re.findall(_UNSPACED, text)) // 2


def _usual_length(cells: Sequence[str]) -> int:
    return sorted(map(_length, cells))[len(cells) // 2]


def _is_prose(cells: Sequence[str]) -> bool:
    return _usual_length(cells) >= 3 and 4 * len(set(cells)) > len(cells)


def _names_both(cells: Sequence[str]) -> bool:
    return all(any(re.fullmatch(kind, x) for x in cells) for kind in (_TEXT_NAMES, _LABEL_NAMES))


def _is_class(value: Any) -> bool:
    """Annotation tools write a class as a list of one."""
    values = value if isinstance(value, list) else [value]
    return bool(values) and all(isinstance(each, str | int | float) for each in values)


def _as_text(value: Any) -> str:
    return str(value[0] if isinstance(value, list) and len(value) == 1 else value)


def _objects_are_documents(objects: list[dict[str, Any]]) -> bool:
    def is_document(record: dict[str, Any]) -> bool:
        texts = [value for value in record.values() if isinstance(value, str)]
        named = any(re.fullmatch(_LABEL_NAMES, key) and _is_class(v) for key, v in record.items())
        lists = any(isinstance(value, list) and len(value) > 1 for value in record.values())
        plain = len(record) == 2 and all(map(_is_class, record.values()))
        plain &= not any(re.fullmatch("(?i)(.*_)?id", key) for key in record)
        return bool(texts) and (named or plain) and not lists and _TOKEN_KEYS.isdisjoint(record)

    return 2 * sum(map(is_document, objects)) > len(objects)


def _rows_are_documents(lines: list[str]) -> bool:
    dialect = find_dialect(lines)
    if not dialect:
        return False
    rows = [cells for _, cells in dialect.sample(lines) if len(cells) == dialect.width]
    columns = list(zip(*rows, strict=True))
    named = [c for c in columns if re.fullmatch(_TEXT_NAMES, c[0]) and len(c) > 1]
    prose = [c for c in columns if _is_prose(c) or (c in named and _is_prose(c[1:]))]
    spaced_columns = len(lines) > 9 and len({len(line.split()) for line in lines}) == 1
    if not prose or (spaced_columns and dialect.separator != "\t" and not named):
        return False
    text, others = prose[0], [column for column in columns if column is not prose[0]]

    def are_tags(column: Sequence[str]) -> bool:
        pairs = zip(text, column, strict=True)
        return 2 * sum(len(a.split()) == len(b.split()) > 1 for a, b in pairs) > len(column)

    classes = [column for column in others if _usual_length(column) <= 3]
    listed = share(list(text), lambda cell: re.fullmatch(r"\s*\[.*\]\s*", cell)) > 0.5
    return bool(classes) and not listed and not any(map(are_tags, others))


class DocumentParser(Parser):
    INPUT = "documents"

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        if expected_input is not None:
            return expected_input == "documents"
        objects = sample_objects(lines)
        if 2 * len(objects) > len(lines):
            return _objects_are_documents(objects)
        wordy = share(lines, lambda line: max(map(_length, line.split("\t"))) > 2)
        return wordy > 0.4 and _rows_are_documents(lines)

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        if reading.options.structure == "chain":
            raise OptionError("documents are single examples, not chains")
        self.schema = Schema("documents", MULTICLASS)
        self._dialect: Dialect | None = None
        self._names: list[str] = []  # of the columns or fields
        self._text, self._label, self._n_documents = 0, -1, 0
        filled = [line for line in reading.head if line.strip()]
        objects = sample_objects(filled)
        self._is_json = 2 * len(objects) >= len(filled) or reading.options.format == "jsonl"
        self._line = reading.first_line + (reading.head.index(filled[0]) if filled else 0)
        if self._is_json:
            self._settle_fields(objects)
        else:
            self._settle_table()
        if reading.needs_labels and self._label < 0:
            cause = "expected a text and its class; name the class's column with --label-column"
            raise DataError(cause, reading.path, self._line)

    def _settle_fields(self, objects: list[dict[str, Any]]) -> None:
        self.title_lines = json_title_lines(self.reading.head)
        objects = objects or [{"text": "", "label": ""}]
        self._names = list({key: None for record in objects for key in record})
        rows = [[_as_text(record.get(key, "")) for key in self._names] for record in objects]
        self._choose_columns(list(zip(*rows, strict=True)) or [("",)])

    def _settle_table(self) -> None:
        reading = self.reading
        dialect = find_dialect(reading.head) or Dialect("\0", False, 1)
        rows = [row for row in dialect.sample(reading.head) if len(row[1]) == dialect.width]
        if not rows:
            raise DataError("the file holds no examples", reading.path)
        if len(rows) > 2 and max(map(_length, rows[0][1])) <= 3 and _names_both(rows[1][1]):
            del rows[0]  # it heads groups of columns
        place, first = rows[0]
        chosen = {reading.options.label_column, reading.options.word_column}
        self.title_lines = dialect.title_lines
        if _names_both(first) or self._is_header(first, [cells for _, cells in rows[1:]], chosen):
            self._names, self.title_lines = [cell.strip() for cell in first], place + 1
            del rows[0]
        columns = list(zip(*(cells for _, cells in rows), strict=True)) or [("",)] * dialect.width
        self._choose_columns(columns)
        # Commas in unlabelled lines of prose are no separators.
        if self._names or self._label >= 0 or dialect.separator == "\t":
            if not (self._names or self._label >= 0 or reading.needs_labels or chosen != {None}):
                cause = f"only {self._shown(self._text)} is read, each row as a whole document"
                warn(f"{cause}; no column holds the model's classes", reading.path)
            self._dialect = dialect if dialect.width > 1 else Dialect(",", True, 1)
        else:
            self._text = self.title_lines = 0

    @staticmethod
    def _is_header(first: list[str], rest: list[list[str]], chosen: set[str | None]) -> bool:
        """No row below repeats a cell of it, and it names a column or is too terse to be a text."""
        if any(
            cell and cell == other for row in rest for cell, other in zip(first, row, strict=True)
        ):
            return False
        names = (re.fullmatch(kind, cell) for cell in first for kind in (_TEXT_NAMES, _LABEL_NAMES))
        if any(names) and max(map(_length, first)) <= 3:
            return True
        if any(cell.strip() in chosen and not cell.strip().isdecimal() for cell in first):
            return True
        terse = all(re.fullmatch(r"\s*(\w+|)\s*", cell) for cell in first)
        return terse and len(first) > 1 and len(rest) >= 10

    def _column(self, choice: str, width: int) -> int:
        names = [name.casefold() for name in self._names]
        if choice.casefold() in names:
            return names.index(choice.casefold())
        if self._is_json or not re.fullmatch("-?[0-9]+", choice):
            listed = f"; it has {', '.join(self._names[:20])}" if self._names else ""
            raise DataError(f"no column is named {choice!r}{listed}", self.reading.path, self._line)
        return column_index(choice, width, self.reading.path)

    def _choose_columns(self, columns: list[tuple[str, ...]]) -> None:
        options, width = self.reading.options, len(columns)
        names = self._names or [""] * width
        label, text = options.label_column, options.word_column
        if label not in (None, "none"):
            self._label = self._column(str(label), width)
        free = [c for c in range(width) if c != self._label]
        named = [c for c in free if names[c].lower() == "text"] or [
            c for c in free if re.fullmatch(_TEXT_NAMES, names[c])
        ]
        prose = [c for c in free if _is_prose(columns[c])]
        if text is not None:
            self._text = self._column(str(text), width)
        elif self._is_json and not named and not prose and not self.reading.needs_labels:
            raise DataError('the field "text" is missing', self.reading.path, self._line)
        else:
            named = [c for c in named if c in prose or not prose or names[c].lower() == "text"]
            self._text = max(named or free, key=lambda c: sum(map(len, columns[c])), default=0)
            if others := [self._shown(c) for c in prose if c != self._text and self._names]:
                warn(
                    f"the text is {self._shown(self._text)}, and {', '.join(others)} is not read; "
                    "--word-column chooses",
                    self.reading.path,
                )
        if self._text == self._label:
            raise DataError(
                "one column cannot be both text and class", self.reading.path, self._line
            )
        if label is None:
            self._label = self._class_column(columns, names)

    def _shown(self, column: int) -> str:
        return repr(self._names[column]) if self._names else f"column {column + 1}"

    def _class_column(self, columns: list[tuple[str, ...]], names: list[str]) -> int:
        reading, known = self.reading, set(self.reading.model_labels)
        free = [c for c in range(len(columns)) if c != self._text and any(columns[c])]
        named = [c for c in free if re.fullmatch(_LABEL_NAMES, names[c])]
        found = [c for c in named if names[c].lower() == "label"] or named
        if len(found) != 1:
            hits = [
                c
                for c in found or free
                if share(list(columns[c]), lambda cell: cell.strip() in known) > 0.5
            ]
            found = hits or found
        if not found and (reading.needs_labels or not known):
            found = [c for c in free if 1 < len(set(columns[c])) < len(columns[c])]
            found = found or (free if len(free) == 1 and reading.needs_labels else [])
        if len(found) > 1:
            raise DataError(
                f"the class could be {' or '.join(map(self._shown, found[:5]))}; "
                "say which with --label-column",
                reading.path,
                self._line,
            )
        return found[0] if found else -1

    def _from_objects(self, block: Block) -> Iterator[Document]:
        path, text_key = self.reading.path, self._names[self._text]
        for line, record in json_records(block, path):
            if not isinstance(text := record.get(text_key), str):
                raise DataError(f'the field "{text_key}" is missing, or is not text', path, line)
            label = record.get(self._names[self._label]) if self._label >= 0 else None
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
        return line, text, cells[self._label] if self._label >= 0 else "", fields | {"text": text}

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
        from ..tokeniser import Passages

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

    def diagnose_labels(self, n_labels: int) -> str | None:
        if not self.reading.needs_labels or n_labels < 20 or n_labels <= 0.8 * self._n_documents:
            return None
        return "nearly every text has a class of its own; --label-column says which holds the class"

    def write(self, rows: Rows, predictions: Predictions) -> bytes:
        """A class may hold spaces, so tabs separate."""
        return prediction_text.own_lines(*predictions, None, ord("\t"))
