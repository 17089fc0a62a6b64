"""CoNLL files: a token a line, in columns."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._native.columns import AS_IT_IS, number_cells
from ..._native.names import Names
from ...system.errors import DataError, warn
from ..blocks import Block
from ..dataset import Ids
from ..echo import LineEcho, RowEcho
from ..examples import Examples, Labels
from ..reading import Reading, share
from ..schema import Schema
from ..structures import CHAIN
from ..tables.dialect import SINGLE_QUOTES, Dialect, late_quoting
from ..tables.file import ColumnFile
from ..tables.headings import named_headings
from ..tables.matching import TokenMatcher
from ..tables.separators import csv_dialect, find_syntax
from ..tables.sniffer import Layout
from ..tables.syntax import Cells, Syntax
from ..tables.thresholds import STRAY
from ..tables.tokens import TokenSniffer, plain_roles
from ..tags.spelling import outside_label
from ..tokens import Tokens
from .parser import Parser
from .unsupported import refuse_marked_up_text

_SWAPPED = (
    "the columns look swapped, with the label first: use --label-column 1, or --format crfsuite "
    "(--label-column -1 confirms the last column)"
)
_QUOTED_QUOTE = b'""""'


class ConllParser(Parser):
    INPUT = "columns"

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.schema = reading.model_schema or Schema("columns", CHAIN)
        self._blank_label = ""
        self._fillers: list[int] = []  # columns that were left out for never varying
        self._file = ColumnFile(reading.path, self._find_syntax(), reading.opening)
        self.title_lines = self._file.syntax.title_lines
        self._layout = self._find_layout()
        self._label, self._features = self._layout.label, self._layout.features
        self._file.end_sentences_by(self._layout.roles, reading.options.split_sentences)
        self.schema = replace(
            self.schema,
            structure=reading.structure(self.schema.structure),
            n_columns=len(self._features),
        )
        self._first_cells = Names()

    def _find_dialect(self) -> Dialect | None:
        return None if self.reading.options.format else late_quoting(self.reading.opening)

    def _find_syntax(self) -> Syntax:
        reading = self.reading
        return find_syntax(
            reading.head,
            reading.path,
            reading.first_line,
            dialect=self._find_dialect(),
            named=named_headings(reading.options),
        )

    def _find_layout(self) -> Layout:
        reading, sample = self.reading, self._file.sample
        self._refuse_running_text()
        layout = (TokenMatcher if reading.model_schema else TokenSniffer)(reading, sample).layout()
        roles = layout.roles
        if not reading.model_schema:
            self._fillers = [c for c, role in enumerate(roles) if role == "filler"]
        if (label := layout.label) is None:
            return layout
        tags = sample.columns[label]
        if tags.entity_types and tags.share_in([""]) > 0.3 and not outside_label(tags.counts):
            self._blank_label = "O"
            warn(f"an empty cell in column {label + 1} is read as the outside tag, O", reading.path)
        if self.schema.more_columns:
            return layout
        is_plain = roles == plain_roles(len(roles), label)
        self.schema = replace(
            self.schema,
            label_column=label + 1 if is_plain and label + 1 < len(roles) else None,
            roles=() if is_plain else roles,
            headings=() if is_plain else layout.headings,
        )
        return layout

    def _refuse_running_text(self) -> None:
        syntax = self._file.syntax
        lines = [line for line in self.reading.head[:200] if line.strip()]
        if syntax.tabs or syntax.preamble or self.reading.options.format:
            return
        refuse_marked_up_text(lines, self.reading.path, self.reading.first_line)
        fitting = share(lines, lambda x: x[0] in "#-" or len(x.split()) == syntax.n_columns)
        is_ragged = fitting <= 0.5 and share(lines, lambda line: len(line.split()) > 2) > 0.5
        odd = [
            x
            for x in self.reading.head[syntax.title_lines : 200]
            if x.strip() and not syntax.fits(x)
        ]
        widths = [
            len(x.split())
            for x in odd
            if syntax.judge(x.encode(), 0) is AS_IT_IS and x[0] not in "#-"
        ]
        is_ragged |= len(widths) > STRAY * len(lines) and len({n for n in widths if n > 3}) > 1
        model, options = self.reading.model_schema, self.reading.options
        is_short = len(lines) < 3 and model and syntax.n_columns > model.n_columns + 1
        if is_ragged and share(lines, re.compile(r"(^|[,;])'.*[,;].*'([,;]|$)").search) > STRAY:
            cause, path = "its cells' quoting is not understood", self.reading.path
            raise DataError(cause, path, self.reading.first_line, remedy=SINGLE_QUOTES)
        if is_ragged or (
            is_short
            and not (options.word_column or (model and (model.roles or model.more_columns)))
        ):
            raise DataError(
                "this looks like running text, not a token on each line; ssvm-classify tags such "
                "text with --format text. To learn, put a tab between each text and its class, or "
                "its tags: if the class is the first word, sed 's/ /\\t/' does that",
                self.reading.path,
                self.reading.first_line,
            )

    def describe(self) -> str:
        return self._layout.describe()

    def may_be_title(self, line: str) -> bool:
        words = line.split()
        labels = self._file.sample.columns[-1].counts
        return len(words) > 1 and words[-1] not in labels

    def canonical_label(self, spelling: str) -> str:
        return spelling.strip() or self._blank_label

    def check_labels(self, n_labels: int, line: int) -> None:
        n_words, is_chosen = len(self._first_cells), self.reading.options.label_column
        if is_chosen or self._label == 0 or n_labels < 20 or n_labels <= 2 * n_words:
            return
        cause = f"{n_labels} different labels but only {n_words} different tokens"
        if n_labels >= 300:  # fewer may be sounds that letters stand for
            raise DataError(cause, self.reading.path, line, remedy=_SWAPPED)
        warn(f"{cause}; {_SWAPPED}", self.reading.path)

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        syntax, is_chain = self._file.syntax, self.schema.structure.is_sequence
        unquoted = syntax.tabs and not syntax.dialect and b'"' not in self.reading.opening.text
        for block, cells in self._file.parts(blocks, is_chain, self.reading.options.threads):
            text, spans, lines, opens, _ = cells
            features = [spans[:, c] for c in self._features]
            rows = Examples(Tokens(text, features), opens, lines, echo=self._echo(block, cells))
            if self._label is not None:
                names = Names()
                rows.tags = Labels(names, self._labels_in(cells, names))
                if len(self._first_cells) < 10_000:
                    number_cells(text, features[0], self._first_cells)
            self._check_fillers(cells)
            if unquoted and b'"' in text:
                unquoted = False
                self._check_quoting(block)
            yield rows

    def _labels_in(self, cells: Cells, names: Names) -> Ids:
        return number_cells(cells.text, cells.spans[:, self._label], names)

    def _check_fillers(self, cells: Cells) -> None:
        for place in list(self._fillers):
            seen = Names(self._file.sample.columns[place].cells[:1])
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

    def _echo(self, block: Block, cells: Cells) -> LineEcho | RowEcho:
        syntax = self._file.syntax
        if not syntax.dialect:
            return LineEcho(block, "\t" if syntax.tabs else " ", syntax.n_columns, cells.markers)

        lines = block.lines()
        places = cells.lines - block.first_line
        for place in places.tolist():
            line = lines[place].rstrip(" \t\f\v")
            lines[place] = line + "\t" * (syntax.n_columns - 1 - line.count("\t"))
        skipped = ("\0", syntax.header or "\0")
        kept = [n for n, line in enumerate(lines) if line.rstrip() not in skipped]
        rows = [lines[n].split("\t") if lines[n] else [] for n in kept]
        places, markers = np.searchsorted(kept, places), np.searchsorted(kept, cells.markers)
        return RowEcho(rows, places, markers, syntax.headings, syntax.dialect)


class CsvParser(ConllParser):
    """Columns as a spreadsheet saves them: with commas or semicolons, or in quotes."""

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        return bool(lines) and csv_dialect(lines) is not None

    def _find_dialect(self) -> Dialect | None:
        dialect = csv_dialect(self.reading.head, insist=True) or Dialect("\t")
        return dialect._replace(quoted=True) if dialect.separator == "\t" else dialect
