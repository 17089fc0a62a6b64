"""Writes the input as a table, with a label and a confidence added to each row."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from itertools import compress, pairwise

import numpy as np

from ..data.examples import Examples
from ..data.label_sets import joined_sets, separator_of
from ..data.tables.column import is_number
from ..data.tokens import Tokens
from ..models.base import BaseModel
from ..system.errors import warn
from .annotation import Annotation

# Spreadsheets run a cell that starts with one of these signs as a formula.
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def _inert(cell: str) -> str:
    cell = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], cell)
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def _row(cells: Sequence[str]) -> bytes:
    """Every cell with a separator is quoted, since a spreadsheet may also split at ; or a tab."""
    cells, out = list(map(_inert, cells)), io.StringIO()
    dialect = "unix" if re.search("[;\t]", "".join(cells)) else "excel"  # the first quotes all
    csv.writer(out, dialect, lineterminator="\n").writerow(cells)
    return out.getvalue()[:-1].encode()


def _cell(value: object) -> str:
    is_text = value is None or isinstance(value, str)
    return str(value or "") if is_text else json.dumps(value, ensure_ascii=False)


class CsvWriter:
    """It must be given a file's chunks in order."""

    def __init__(self, model: BaseModel, path: str) -> None:
        self._model, self._path, self._n_sentences = model, path, 0
        self._headings: Sequence[str] = ()
        self._lost: set[str] = set()

    def _table(
        self, rows: Examples, bounds: np.ndarray
    ) -> tuple[Sequence[str], Iterable[Sequence]]:
        """The headings, and a row for each token."""
        if rows.table:
            return rows.table
        if not isinstance(rows.content, Tokens):
            return ["line"], rows.token_lines[:, None].tolist()
        if self._model.schema.input == "columns":
            numbers = np.repeat(np.arange(1, len(bounds)), np.diff(bounds)) + self._n_sentences
            self._n_sentences += len(bounds) - 1
            pairs = zip(numbers.tolist(), rows.content.cells(), strict=True)
            return ["sentence", "word"], list(pairs)
        records = rows.records
        if not records:
            return ["text"], [[text] for text in rows.content.cells()]
        keys = list({key: None for record in records for key in record})
        if self._headings and (lost := set(keys) - {*self._headings, *self._lost}):
            warn(f"the field {min(lost)!r} first occurs too late to get a column", self._path)
            self._lost |= lost
        keys = list(self._headings or keys)
        return keys, [[record.get(key) for key in keys] for record in records]

    def _confidences(self, annotation: Annotation) -> list[str]:
        cells: list[list[str]] = [[] for _ in annotation.labels]
        if annotation.confidences is not None:
            decisions = zip(*annotation.found[:2], annotation.confidences, strict=True)
            for first, last, sure in compress(decisions, annotation.kept):
                for cell in cells[first : last + 1]:
                    cell.append(f"{sure:.3f}")
        return list(map(separator_of(self._model.schema, self._model.labels).join, cells))

    def examples(self, rows: Examples, annotation: Annotation, labels: np.ndarray) -> list[bytes]:
        """The lines of each. A label of −1 leaves its cell empty."""
        schema, names, bounds = self._model.schema, self._model.labels, annotation.data.bounds
        self._headings, table = self._table(rows, bounds)
        answers = (
            joined_sets(labels, schema, names)
            if labels.ndim == 2
            else schema.structure.named(labels, [*names, ""])
        )
        confidences = self._confidences(annotation)
        if schema.input == "documents" and rows.passages and rows.records:
            for n, text in enumerate(rows.passages.texts()):
                if not text.strip():  # it has no class in JSON lines either
                    answers[n] = confidences[n] = ""
        triples = zip(table, answers, confidences, strict=True)
        lines = [_row([*map(_cell, own), label, sure]) for own, label, sure in triples]
        return [b"\n".join(lines[first:end]) for first, end in pairwise(bounds.tolist())]

    def header(self, first_rows: bytes) -> bytes:
        """Excel takes a file for UTF-8 only after a byte-order mark."""
        names, taken = ["label", "confidence"], {name.casefold() for name in self._headings}
        for n in range(2):
            while names[n] in taken:
                names[n] = f"predicted_{names[n]}"
        line = _row([*self._headings, *names]) + b"\n"
        return line if (line + first_rows).isascii() else "\ufeff".encode() + line
