"""CoNLL files: a token a line, in columns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._native import columns, prediction_text
from ..._native.names import Names
from ...system.errors import DataError, warn
from ...system.resources import ordered_map
from ..blocks import Block, located, whole_sequences
from ..dataset import Flags, Offsets
from ..schema import Schema
from ..tokens import Tokens
from .column_layout import CONLLU_LAYOUT, ColumnLayout, column_index, find_layout, token_lines
from .parser import Echo, Parser, Predictions, Reading, Rows

_SWAPPED = (
    "the columns look swapped, with the label first: use --label-column 1, or --format crfsuite "
    "(--label-column -1 confirms the last column)"
)
Cells = tuple[bytes, NDArray[np.int32], Offsets, Flags, Offsets]


def split_block(block: Block, layout: ColumnLayout, path: str) -> Cells:
    """(text, spans[token, column], lines in the file, opens, marker lines in the block)."""
    text = block.composed()
    with located(path, block.first_line):
        spans, lines, opens, markers = columns.split(
            text,
            layout.n_columns,
            layout.tabs,
            layout is CONLLU_LAYOUT,
            layout.header.encode(),
            layout.document_markers,
            layout.conlleval_markers,
        )
    return text, spans, lines + block.first_line, opens, markers


class ConllParser(Parser):
    INPUT = "columns"
    WRITES_CLASS_SCORES = False

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        """Any text can be read as columns, so this format is tried last."""
        return True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.schema = reading.model_schema or Schema("columns", "chain")
        self._label: int | None = None
        self._settle_columns()
        self.schema = replace(
            self.schema,
            structure=reading.structure(self.schema.structure),
            n_columns=len(self._feature_columns),
        )
        self._first_cells = Names()

    def _settle_columns(self) -> None:
        reading, wanted = self.reading, self.schema.n_columns
        self._layout = find_layout(reading.head, reading.path, reading.first_line)
        self.title_lines, self._field = self._layout.title_lines, -1
        width, choice = self._layout.n_columns, reading.options.label_column
        sample = token_lines(reading.head[self.title_lines :])
        line = reading.first_line + self.title_lines + (sample[0][0] if sample else 0)
        labelled = reading.needs_labels or (
            choice != "none" and (bool(choice) or width != (wanted or 1))
        )
        if wanted and width != wanted + labelled:
            raise DataError(
                f"the file has {width} column{'s' * (width != 1)}, but the model reads {wanted}"
                f"{' and a label' if reading.needs_labels else ', with or without a label'}",
                reading.path,
                line,
            )
        if labelled and width < 2:
            raise DataError(
                "a token needs a label after it, separated by a tab or spaces; "
                "if this is another kind of file, name it with --format",
                reading.path,
                line,
            )
        if labelled:
            if choice:
                place = column_index(choice, width, reading.path) + 1
                self.schema = replace(self.schema, label_column=None if place == width else place)
            self._label = (self.schema.label_column or width) - 1
        self._feature_columns = [c for c in range(width) if c != self._label]
        if choice is None and width > 1:
            self._check_label_column([self._layout.cells(text) for _, text in sample], line)

    def _check_label_column(self, rows: list[list[str]], line: int) -> None:
        """Refuse to read as a feature a column that holds the model's labels."""
        rows = [row for row in rows if len(row) == self._layout.n_columns]
        known = set(self.reading.model_labels)
        shares = [
            sum(cell in known for cell in column) / len(rows) for column in zip(*rows, strict=True)
        ]
        if not shares or (self._label is not None and shares[self._label] > 0.5):
            return
        if self._label is None and shares[-1] > 0.9:
            raise DataError(
                f"the last column holds labels, which leaves {len(shares) - 1} of the model's "
                f"{len(shares)} columns; if it is a feature, use --label-column none",
                self.reading.path,
                line,
            )
        if self._label is not None and max(shares) > 0.9:
            column = shares.index(max(shares)) + 1
            raise DataError(
                f"the model's labels are in column {column}, not {self._label + 1}; "
                f"say which holds the label, as in --label-column {column}",
                self.reading.path,
                line,
            )

    def diagnose_labels(self, n_labels: int) -> str | None:
        if self.reading.options.label_column or self._label == 0:
            return None
        n_words = len(self._first_cells)
        if n_labels < 20 or n_labels <= 2 * n_words:
            return None
        found = f"{n_labels} different labels but only {n_words} different tokens: {_SWAPPED}"
        if n_labels >= 300:  # fewer may be sounds that letters stand for
            return found
        warn(found, self.reading.path)
        return None

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        path, layout = self.reading.path, self._layout
        if self.schema.structure == "chain":
            blocks = whole_sequences(blocks, path)

        def split(block: Block) -> tuple[Block, Cells]:
            return block, split_block(block, layout, path)

        for block, cells in ordered_map(split, blocks, self.reading.options.threads):
            text, spans, lines, opens, markers = cells
            features = [spans[:, c] for c in self._feature_columns]
            rows = Rows(Tokens(text, features), opens, lines)
            rows.echo = Echo(block, self._separator(), self._field, markers)
            if self._label is not None:
                rows.labels = columns.number_cells(text, spans[:, self._label], rows.label_names)
                if len(self._first_cells) < 10_000:
                    columns.number_cells(text, features[0], self._first_cells)
            yield rows

    def _separator(self) -> str:
        return "\t" if self._layout.tabs else " "

    def write(self, rows: Rows, predictions: Predictions) -> bytes:
        """The file's own lines, with the predictions put into them."""
        echo, (names, labels, scores) = rows.echo, predictions
        assert echo is not None
        lines = rows.lines - echo.block.first_line
        text, separator = echo.block.text, ord(echo.separator)
        if echo.field >= 0:
            best = np.ascontiguousarray(labels[:, :1])
            text = prediction_text.into_lines(
                text, lines, names, best, np.zeros((len(lines), 0)), separator, echo.field
            )
            if not scores.shape[1]:
                return text
            labels = np.ascontiguousarray(labels[:, 1:])
        elif n := len(echo.markers):  # conlleval wants as many fields there as on any line
            outside, zeros = (
                np.zeros((n, labels.shape[1]), np.int32),
                np.zeros((n, scores.shape[1])),
            )
            text = prediction_text.into_lines(
                text, echo.markers, Names("O"), outside, zeros, separator, -1
            )
        return prediction_text.into_lines(text, lines, names, labels, scores, separator, -1)
