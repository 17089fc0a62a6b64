"""Writes the input as a table for a spreadsheet, with a label and a confidence on each row."""

import csv
import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from ..data.cells import is_number
from ..data.dataset import Offsets
from ..data.examples import Examples, Fields
from ..data.label_sets import separator_of
from ..data.tokens import Tokens
from ..inference.predictions import Predictions
from ..system.errors import DataError, OptionError, warn
from .placing import has_no_class
from .writer import Job, Writer, describe_fault

_HELD_IN_MEMORY = 1 << 22  # bytes
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")
# Spreadsheets run a cell that starts with one of these signs as a formula.
_SIGN = "[-=+@＝＋－＠]"
_FORMULA = re.compile(rf"[\t\n]|\s*{_SIGN}")
# One that splits at semicolons or tabs sees no quotes around our cells, so it starts its own there.
_INNER_FORMULA = re.compile(rf'[;\t\n](?=(?:"|[^\S\t\n])*{_SIGN})')


class CsvWriter(Writer):
    def __init__(self, job: Job, send: Callable[[bytes], object]) -> None:
        super().__init__(job, send)
        if job.options.explain:
            raise OptionError("--explain writes JSON lines, not csv")
        if job.options.margins:
            raise OptionError("these --margins need --output-format jsonl")

        self._separator = separator_of(job.model.schema, job.model.labels)
        self._headings: Sequence[str] = ()
        self._n_sentences = 0
        self._wrote_header = False
        self._output = _MarkedOutput(send, may_wait=not job.is_awaited)

    @property
    def keeps_count(self) -> bool:
        return True

    def answers(self, examples: Examples, predictions: Predictions) -> list[bytes]:
        if not examples.n_tokens:
            return []
        self._headings, table = self._table(examples)
        labels = self._labels(predictions)
        confidences = self._confidences(predictions)
        if self._job.model.schema.input == "documents" and examples.records:
            for row in np.flatnonzero(has_no_class(examples, predictions)).tolist():
                labels[row] = confidences[row] = ""

        rows = zip(table, labels, confidences, strict=True)
        lines = [_row([*map(_cell, own), label, sure]) for own, label, sure in rows]
        return [b"".join(lines[first:end]) for first, end in pairwise(examples.bounds.tolist())]

    def answer_offsets(self, examples: Examples) -> Offsets:
        return examples.bounds

    def fault(self, error: DataError) -> bytes:
        return _row([f"# error: {describe_fault(error)}"])

    def write(self, text: bytes) -> None:
        if self._headings and not self._wrote_header:
            self._wrote_header = True
            text = self._header() + text
        self._output.write(text)

    def finish(self) -> None:
        self._output.release()

    def _header(self) -> bytes:
        taken = {name.casefold() for name in self._headings}
        added = []
        for name in ("label", "confidence"):
            while name in taken:
                name = f"predicted_{name}"
            added.append(name)
        return _row([*self._headings, *added])

    def _table(self, examples: Examples) -> tuple[Sequence[str], Iterable[Sequence[object]]]:
        """Return the headings, and a row for each token."""
        tokens = examples.content
        if examples.table and self._job.model.schema.input != "columns":
            return examples.table
        if not isinstance(tokens, Tokens):
            return ["line"], examples.token_lines[:, None].tolist()
        if self._job.model.schema.input == "columns":
            numbers = np.cumsum(examples.opens) + self._n_sentences
            self._n_sentences = int(numbers[-1])
            return ["sentence", "word"], zip(numbers.tolist(), tokens.cells(), strict=True)
        if examples.records:
            keys = self._keys(examples.records)
            return keys, [[record.get(key) for key in keys] for record in examples.records]
        return ["text"], [[text] for text in tokens.cells()]

    def _keys(self, records: Sequence[Fields]) -> Sequence[str]:
        """Return the fields of the first records, which are the columns."""
        keys = list({key: None for record in records for key in record})
        if not self._headings:
            return keys
        if late := [repr(key) for key in keys if key not in self._headings]:
            cause = "these fields first occur too late to get a column"
            warn(cause, self._job.path, names=late, remedy="--output-format jsonl keeps them")
        return self._headings

    def _labels(self, predictions: Predictions) -> list[str]:
        """Return each token's cell, which is empty if its decision was left out."""
        structure = self._job.model.schema.structure
        named = structure.named(predictions.written_labels, [*predictions.names, ""])
        return list(map(self._separator.join, named)) if predictions.gives_sets else named

    def _confidences(self, predictions: Predictions) -> list[str]:
        """Return each token's cell, with the confidence of each decision that covers it."""
        cells: list[list[str]] = [[] for _ in predictions.labels]
        for decisions in predictions.decisions:
            kept = decisions.only_kept()
            if kept.confidences is None:
                continue
            tokens, owners = kept.tokens()
            for token, sure in zip(tokens.tolist(), kept.confidences[owners].tolist(), strict=True):
                cells[token].append(f"{sure:.3f}")
        return list(map(self._separator.join, cells))


class _MarkedOutput:
    """Starts the output with a byte-order mark if any of it is not ASCII.

    Excel takes a file for UTF-8 only after the mark, while a script may trip over it. So ASCII is
    held back until the matter is settled. Output that may not wait always has the mark.
    """

    def __init__(self, send: Callable[[bytes], object], may_wait: bool) -> None:
        self._send = send
        self._may_wait = may_wait
        self._held: IO[bytes] | None = SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115

    def write(self, text: bytes) -> None:
        if self._held is not None:
            if self._may_wait and text.isascii():
                self._held.write(text)
                return
            self._send(BOM_UTF8)
            self.release()
        self._send(text)

    def release(self) -> None:
        if self._held is None:
            return
        with self._held as held:
            held.seek(0)
            while piece := held.read(_HELD_IN_MEMORY):
                self._send(piece)
        self._held = None


def _cell(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _inert(cell: str) -> str:
    """Spell out control characters, and put an apostrophe before whatever could be a formula."""
    cell = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], cell)
    if _FORMULA.match(cell) and not is_number(cell):
        cell = f"'{cell}"
    return _INNER_FORMULA.sub(r"\g<0>'", cell)


def _row(cells: Sequence[str]) -> bytes:
    """Return a line. If a cell has a semicolon or a tab, every cell is quoted."""
    cells = list(map(_inert, cells))
    quoting = csv.QUOTE_ALL if re.search("[;\t]", "".join(cells)) else csv.QUOTE_MINIMAL
    line = io.StringIO()
    csv.writer(line, lineterminator="\n", quoting=quoting).writerow(cells)  # type: ignore[arg-type]
    return line.getvalue().encode()
