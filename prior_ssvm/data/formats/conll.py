"""CoNLL files: a token a line, in columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..._native import prediction_text
from ..._native.columns import number_cells
from ..._native.names import Names
from ...system.errors import DataError, warn
from ..blocks import Block
from ..schema import Schema
from ..structures import CHAIN
from ..tags.spelling import outside_label
from ..tokens import Tokens
from .column_file import ColumnFile
from .column_layout import find_layout, late_quoting
from .column_lines import Cells, ColumnLayout
from .column_names import named_headings
from .column_roles import RoleFinder, Roles, describe, feature_columns, label_of, plain_roles
from .parser import Echo, Parser, Predictions, Reading, Rows, share
from .unsupported import refuse_marked_up_text

if TYPE_CHECKING:
    from ..records import Dialect

_SWAPPED = (
    "the columns look swapped, with the label first: use --label-column 1, or --format crfsuite "
    "(--label-column -1 confirms the last column)"
)
_QUOTED_QUOTE = b'""""'


class ConllParser(Parser):
    INPUT = "columns"
    WRITES_CLASS_SCORES = False

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.schema = reading.model_schema or Schema("columns", CHAIN)
        self._field = -1  # the column that predictions replace
        self._blank_label = ""
        self._fillers: list[int] = []  # columns that were left out for never varying
        self._file = ColumnFile(reading.path, self._find_layout(), reading.opening)
        self.title_lines = self._file.layout.title_lines
        self.roles = self._find_roles()
        self._label, self._features = label_of(self.roles), feature_columns(self.roles)
        self._file.end_sentences_by(self.roles, reading.options.split_sentences)
        self.schema = replace(
            self.schema,
            structure=reading.structure(self.schema.structure),
            n_columns=len(self._features),
        )
        self._first_cells = Names()
        self._wrote_header = False

    def _find_dialect(self) -> "Dialect | None":
        return None if self.reading.options.format else late_quoting(self.reading.opening)

    def _find_layout(self) -> ColumnLayout:
        reading = self.reading
        return find_layout(
            reading.head,
            reading.path,
            reading.first_line,
            dialect=self._find_dialect(),
            named=named_headings(reading.options),
        )

    def _find_roles(self) -> Roles:
        reading, (columns, line) = self.reading, self._file.sample
        self._refuse_running_text()
        if reading.model_schema:
            from .column_matching import RoleMatcher

            finder: RoleFinder = RoleMatcher(reading, columns, line)
        else:
            finder = RoleFinder(reading, columns, line)
        roles = finder.roles()
        for notice in finder.notices:
            warn(notice, reading.path)
        if not reading.model_schema:
            self._fillers = [c for c, role in enumerate(roles) if role == "filler"]
        if (label := label_of(roles)) is None:
            return roles
        tags = columns[label]
        if tags.entity_types and tags.share_in([""]) > 0.3 and not outside_label(tags.counts):
            self._blank_label = "O"
            warn(f"an empty cell in column {label + 1} is read as the outside tag, O", reading.path)
        if self.schema.more_columns:
            return roles
        is_plain = roles == plain_roles(len(roles), label)
        self.schema = replace(
            self.schema,
            label_column=label + 1 if is_plain and label + 1 < len(roles) else None,
            roles=() if is_plain else roles,
            headings=() if is_plain else self._file.layout.headings,
        )
        return roles

    def _refuse_running_text(self) -> None:
        layout = self._file.layout
        lines = [line for line in self.reading.head[:200] if line.strip()]
        if layout.tabs or layout.preamble or self.reading.options.format:
            return
        refuse_marked_up_text(lines, self.reading.path, self.reading.first_line)
        fitting = share(lines, lambda x: x[0] in "#-" or len(x.split()) == layout.n_columns)
        is_ragged = fitting <= 0.5 and share(lines, lambda line: len(line.split()) > 2) > 0.5
        model, options = self.reading.model_schema, self.reading.options
        is_short = len(lines) < 3 and model and layout.n_columns > model.n_columns + 1
        if is_ragged or (
            is_short
            and not (options.word_column or (model and (model.roles or model.more_columns)))
        ):
            raise DataError(
                "this looks like running text, not a token on each line; ssvm-classify tags such "
                "text with --format text, and to learn, its tags must follow it after a tab",
                self.reading.path,
                self.reading.first_line,
            )

    def describe(self) -> str:
        return describe(self.roles, self._file.layout.headings)

    def may_be_title(self, line: str) -> bool:
        words = line.split()
        labels = self._file.sample[0][-1].counts
        return len(words) > 1 and words[-1] not in labels

    def canonical_label(self, spelling: str) -> str:
        return spelling.strip() or self._blank_label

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
        layout, is_chain = self._file.layout, self.schema.structure.is_sequence
        unquoted = layout.tabs and not layout.dialect and b'"' not in self.reading.opening.text
        for block, cells in self._file.parts(blocks, is_chain, self.reading.options.threads):
            text, spans, lines, opens, markers = cells
            features = [spans[:, c] for c in self._features]
            rows = Rows(Tokens(text, features), opens, lines)
            rows.echo = Echo(block, "\t" if layout.tabs else " ", self._field, markers)
            if self._label is not None:
                rows.labels = number_cells(text, spans[:, self._label], rows.label_names)
                if len(self._first_cells) < 10_000:
                    number_cells(text, features[0], self._first_cells)
            self._check_fillers(cells)
            if unquoted and b'"' in text:
                unquoted = False
                self._check_quoting(block)
            yield rows

    def _check_fillers(self, cells: Cells) -> None:
        for place in list(self._fillers):
            seen = Names(self._file.sample[0][place].cells[:1])
            if (varies := number_cells(cells.text, cells.spans[:, place], seen) > 0).any():
                self._fillers.remove(place)
                warn(
                    f"column {place + 1} was left out as a filler, but here it holds "
                    f"{seen[1][:60]!r}; --ignore-columns none keeps it",
                    self.reading.path,
                    int(cells.lines[varies.argmax()]),
                )

    def _check_quoting(self, block: Block) -> None:
        if not self.reading.options.format and _QUOTED_QUOTE in block.text and late_quoting(block):
            line = block.first_line + block.text.count(b"\n", 0, block.text.find(_QUOTED_QUOTE))
            cause = "this cell is quoted as a spreadsheet does it; --format csv undoes the quoting"
            warn(cause, self.reading.path, line)

    def write(self, rows: Rows, predictions: Predictions) -> bytes:
        """The file's own lines, with the predictions put into them."""
        echo, (names, labels, scores) = rows.echo, predictions
        assert echo is not None
        lines = rows.lines - echo.block.first_line
        text, separator = echo.block.text, ord(echo.separator)
        layout = self._file.layout
        if echo.field < 0 and (layout.dialect or (layout.n_columns > 1 and b"\t\n" in text)):
            return self._write_cells(echo, lines.tolist(), predictions)
        if echo.field >= 0:
            best = np.ascontiguousarray(labels[:, :1])
            text = prediction_text.into_lines(
                text,
                lines,
                *self._fillings(rows, names, best),
                np.zeros((len(lines), 0)),
                separator,
                echo.field,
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

    def _fillings(self, rows: Rows, names: Names, best: np.ndarray) -> tuple[Names, np.ndarray]:
        """What goes into the field that predictions replace."""
        return names, best

    def _write_cells(self, echo: Echo, places: list[int], predictions: Predictions) -> bytes:
        """For lines that may end in empty cells, or need quoting."""
        layout, lines = self._file.layout, echo.block.lines()
        n_labels, n_scores = predictions.labels.shape[1], predictions.scores.shape[1]
        added = prediction_text.own_lines(*predictions, None, ord(echo.separator))
        for place, fields in zip(places, added.decode().split("\n"), strict=False):
            line = lines[place].rstrip(" \t\f\v")
            padding = "\t" * (layout.n_columns - 1 - line.count("\t")) * layout.tabs
            lines[place] = f"{line}{padding}{echo.separator}{fields}"
        for place in echo.markers.tolist():
            fields = echo.separator.join(["O"] * n_labels + ["0.000000"] * n_scores)
            lines[place] = f"{lines[place].rstrip()}{echo.separator}{fields}"
        if layout.dialect and layout.headings:
            lines = [line for line in lines if line.rstrip() != layout.header]
            if not self._wrote_header:
                more = [f"prediction {n + 2}" for n in range(n_labels - 1)] + ["score"] * n_scores
                lines.insert(0, "\t".join([*layout.headings, "prediction", *more]))
        self._wrote_header = True
        return layout.untabbed(lines)
