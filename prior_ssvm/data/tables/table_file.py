"""A table with a token in each row, as whole sentences of cells."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from ..._native.columns import AS_IT_IS, BREAK, COMMENT
from ...system.errors import DataError
from .. import limits
from ..echo import RowEcho
from ..headings import repeats_header
from ..sequences import sequence_too_long
from ..sources import Table
from ..sources.dialect import Row
from ..tokens import pack_cells
from .file import ColumnFile, Part
from .syntax import Cells, Syntax, trimmed

_DOCUMENT = "document"  # the verdict on a row that marks the start of one


class TableFile(ColumnFile):
    def __init__(self, table: Table, syntax: Syntax, n_sampled: int = limits.HEAD_LINES) -> None:
        super().__init__(table, syntax, n_sampled)
        self._table = table
        if syntax.headings:
            table.skip_header(self._first_line - 1)

    def _first_cells(self, n_lines: int | None) -> Cells:
        rows = self._table.head[:n_lines] if n_lines else self._table.more_rows()
        return self._part([row for row in rows if row[0] >= self._first_line], lenient=True)[1]

    def _text_of(self, line: int) -> str:
        cells = dict(self._table.head).get(line, [])
        return self._table.dialect.separator.join(trimmed(cells))

    def parts(
        self, most_bytes: int | None = None, in_sentences: bool = True, threads: int = 1
    ) -> Iterator[Part]:
        self._tell_of_preamble()
        held: list[Row] = []
        n_searched = 0
        for batch in self._table.batches(most_bytes):
            # A long sentence is cut anew only when it has doubled.
            if held and len(held) >= 2 * n_searched:
                echo, cells = self._finished_part(held)
                n_done = self._start_of_last_sentence(held, cells) if in_sentences else len(held)
                if n_done:
                    yield _first_rows(echo, cells, held[n_done][0] if held[n_done:] else None)
                held = held[n_done:]
                n_searched = len(held)
                if n_searched > 2 * limits.SEQUENCE_TOKENS:
                    raise sequence_too_long(self.path, held[0][0])
            held += batch
        if held:
            yield self._finished_part(held)

    def _finished_part(self, rows: list[Row]) -> tuple[RowEcho, Cells]:
        echo, cells = self._part(rows)
        return echo, cells._replace(opens=self._opens(cells))

    @staticmethod
    def _start_of_last_sentence(rows: list[Row], cells: Cells) -> int:
        starts = cells.lines[cells.opens][1:]
        if not len(starts):
            return 0
        return bisect_left(rows, int(starts[-1]), key=itemgetter(0))

    def _part(self, rows: list[Row], lenient: bool = False) -> tuple[RowEcho, Cells]:
        """Do for rows what columns.split does for lines."""
        syntax = self.syntax
        kept: list[list[str]] = []
        places: list[int] = []
        lines: list[int] = []
        starts: list[int] = []  # the tokens that open sentences
        markers: list[int] = []
        n_before = 0  # the rows skipped since the last sentence, or −1 within one

        all_lines = list(map(itemgetter(0), rows))
        all_cells = list(map(itemgetter(1), rows))
        odd = self._odd_rows(all_cells)
        row = 0
        while row < len(rows):
            # Nearly every row is a plain token within a sentence, and needs no judging.
            end = odd[bisect_left(odd, row)] if n_before < 0 else row
            if end > row:
                places += range(len(kept), len(kept) + end - row)
                kept += all_cells[row:end]
                lines += all_lines[row:end]
                row = end
                continue

            line, cells = rows[row]
            row += 1
            if repeats_header(cells, syntax.headings):
                n_before = 0
                continue

            verdict, cells = self._judged(line, cells, n_before, lenient)
            if verdict is AS_IT_IS:
                if n_before >= 0 or (syntax.conllu and cells[0] == "1"):
                    starts.append(len(places))
                places.append(len(kept))
                lines.append(line)
                n_before = -1
            elif verdict is _DOCUMENT:
                markers.append(len(kept))
                n_before = 0
            elif verdict is BREAK:
                n_before = 0
            elif n_before >= 0:
                n_before += 1
            kept.append(cells)

        text, spans = self._packed(map(kept.__getitem__, places), lines)
        opens = np.zeros(len(places), bool)
        opens[starts] = True
        marked = np.array(markers, np.int64)
        echo = RowEcho(
            kept, np.array(places, np.int64), marked, syntax.headings, self._table.dialect
        )
        return echo, Cells(text, spans, np.array(lines, np.int64), opens, marked)

    def _odd_rows(self, rows: list[list[str]]) -> Sequence[int]:
        """Return the places of the rows that may be no plain tokens, and last their end."""
        if self.syntax.conllu:
            return range(len(rows) + 1)

        width = self.syntax.n_columns
        heading = self.syntax.headings[0] if self.syntax.headings else None
        odd = [
            place
            for place, cells in enumerate(rows)
            if len(cells) != width
            or not cells[-1].strip()
            or cells[0] == heading
            or cells[0][:1] == "-"
        ]
        return [*odd, len(rows)]

    def _judged(
        self, line: int, cells: list[str], n_before: int, lenient: bool
    ) -> tuple[str, list[str]]:
        """Return the verdict on a row, and its cells: for a token or a marker, one a column."""
        width = self.syntax.n_columns
        verdict = self._judge(cells, n_before)
        if verdict is _DOCUMENT:
            cells = trimmed(cells)
            return verdict, cells + [""] * (width - len(cells))
        if verdict is not AS_IT_IS:
            return verdict, cells

        cells = self.syntax.fitted(cells)
        if len(cells) == width:
            return verdict, cells
        if lenient:
            return COMMENT, cells
        raise self._table.dialect.wrong_width(cells, width, self.path, line)

    def _judge(self, cells: list[str], n_before: int) -> str:
        syntax = self.syntax
        if not cells:
            return BREAK

        first = cells[0].strip(" ")
        if syntax.conllu and re.match(r"#|[0-9]+[-.][0-9]", first):
            return COMMENT
        if syntax.document_markers and first.startswith("-DOCSTART-"):
            return _DOCUMENT
        if syntax.conlleval_markers and first == "-X-":
            return _DOCUMENT

        is_full = len(cells) == syntax.n_columns and bool(cells[-1].strip())
        if is_full and n_before < 0:
            return AS_IT_IS
        # A comment has words, and in a table that a program made it is alone in its row.
        if first.startswith("# ") and n_before >= syntax.preamble:
            has_words = any(map(str.isalpha, first))
            if self._table.has_header:
                is_token = is_full or not has_words
            else:
                is_token = is_full and not has_words
            if is_token:
                return AS_IT_IS
        return syntax.judge_cells(cells, n_before)

    def _packed(self, rows: Iterable[list[str]], lines: list[int]) -> tuple[bytes, np.ndarray]:
        cells = list(chain.from_iterable(rows))
        joined = "\0".join(["", *cells, ""])
        if any(untidy in joined for untidy in ("\t", "\n", " \0", "\0 ")):
            cells = [re.sub("[\t\n]", " ", cell).strip(" ") for cell in cells]
        text, spans = pack_cells(cells)

        too_long = np.flatnonzero(spans[:, 1] - spans[:, 0] > limits.CELL_BYTES)
        if len(too_long):
            cause = f"{cells[too_long[0]][:60]!r} is longer than the limit of 64 KiB for a column"
            raise DataError(cause, self.path, lines[too_long[0] // self.syntax.n_columns])
        return text, spans.reshape(len(lines), self.syntax.n_columns, 2)


def _first_rows(echo: RowEcho, cells: Cells, end_line: int | None) -> Part:
    """Return the part up to the token on that line, or all of it."""
    if end_line is None:
        return echo, cells
    n_tokens = int(np.searchsorted(cells.lines, end_line))
    n_rows = echo.places[n_tokens]
    markers = echo.markers[echo.markers < n_rows]
    return (
        echo._replace(rows=echo.rows[:n_rows], places=echo.places[:n_tokens], markers=markers),
        Cells(
            cells.text,
            cells.spans[:n_tokens],
            cells.lines[:n_tokens],
            cells.opens[:n_tokens],
            markers,
        ),
    )
