"""The separator and the quoting of a table, and the rows of CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from ...system.errors import DataError
from .. import limits
from ..blocks import Block
from ..cells import is_number
from ..headings import LABEL_HEADINGS, TEXT_HEADINGS, is_heading
from ..thresholds import BEFORE_FAULT, MANY, NEARLY_ALL
from ..titles import count_title_lines

SINGLE_QUOTES = "put cells in double quotes, or double each quote inside a cell in single quotes"
Row = tuple[int, list[str]]  # its first line, and its cells; an empty row has none


class Dialect(NamedTuple):
    separator: str
    quoted: bool = True
    width: int = 0
    title_lines: int = 0  # before the header or the first row
    quote: str = '"'

    def _rows(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
        """Yield the rows of lines that have their line feeds."""
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            quotechar=self.quote,
            escapechar="\\" if self.quote == "'" else None,  # as Weka writes
            skipinitialspace=True,
            strict=True,
        )
        line = first_line
        try:
            for cells in reader:
                yield line, cells if "".join(cells).strip() else []
                line = first_line + reader.line_num
        except csv.Error as error:
            raise DataError(f"the quoting of this row is broken ({error})", None, line) from None

    def sample(self, head: Sequence[str], first_line: int = 0) -> list[Row]:
        """Return the rows after the title and before any fault."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        rows: list[Row] = []
        with suppress(DataError):
            rows.extend(self._rows(_ended(head[self.title_lines :]), first_line + self.title_lines))
        return rows

    def full_rows(self, head: Sequence[str]) -> list[Row]:
        return [row for row in self.sample(head) if len(row[1]) == self.width]

    def rows(self, blocks: Iterator[Block], path: str) -> Iterator[list[Row]]:
        """Yield about a block's rows at a time. Their widths are the caller's to check."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        first = next(blocks, None)
        if first is None:
            return
        reached = first

        def lines_of(block: Block) -> Iterable[str]:
            nonlocal reached
            reached = block
            return io.StringIO(block.text.decode(), newline="\n")

        lines = chain.from_iterable(map(lines_of, chain([first], blocks)))

        batch: list[Row] = []
        try:
            for row in self._rows(lines, first.first_line):
                if reached is not first and batch:
                    yield batch
                    batch = []
                    first = reached
                batch.append(row)
        except DataError as error:
            raise type(error)(error.cause, path, error.line) from None
        if batch:
            yield batch

    def fitted(self, row: Row, path: str) -> list[str]:
        """Return the row's cells, less any empty ones beyond the file's width."""
        line, cells = row
        if len(cells) == self.width:
            return cells
        if len(cells) < self.width or "".join(cells[self.width :]).strip():
            raise self.wrong_width(cells, self.width, path, line)
        return cells[: self.width]

    def wrong_width(self, cells: list[str], width: int, path: str, line: int) -> DataError:
        columns = "column" if len(cells) == 1 else "columns"
        shown = self.separator.join(cells)[:60]
        cause = f"{shown!r} has {len(cells)} {columns} where the file has {width}"
        has_quotes = any(cell.startswith("'") for cell in cells)
        return DataError(cause, path, line, remedy=SINGLE_QUOTES if has_quotes else "")

    def text(self, rows: Iterable[Sequence[str]]) -> bytes:
        """Write rows in this dialect."""
        if not self.quoted:
            return "".join(f"{self.separator.join(row)}\n" for row in rows).encode()

        out = io.StringIO()
        writer = csv.writer(
            out, delimiter=self.separator, quotechar=self.quote, lineterminator="\n"
        )
        writer.writerows(rows)
        return out.getvalue().encode()


def _ended(lines: Iterable[str]) -> Iterator[str]:
    return (f"{line}\n" for line in lines)


def tabs_are_quoted(lines: Sequence[str]) -> bool:
    """Tell whether a spreadsheet has quoted the cells with a quote or a comma, or all text.

    In other tab-separated files, a quote is a character like any other.
    """
    marked = [line for line in lines if line.startswith('"') or '\t"' in line]
    if not marked:
        return False

    cells = []
    unread = _ended(lines)
    try:
        for _, row in Dialect("\t")._rows(unread, 0):
            cells += row
    except DataError:
        is_cut_off = len(lines) >= limits.HEAD_LINES and next(unread, None) is None
        if not is_cut_off:  # a sample may end inside a quoted cell
            return False
    if any("\t" in cell for cell in cells):
        return False

    if len(marked) > max(1, NEARLY_ALL * sum("\t" in line for line in lines)):
        return True
    needs_quotes = r'(?:^|\t)"[^\t]*(?:""|[,;])[^\t]*"(?:\t|$)|(?:^|\t)"[^\t"]+$'
    return any(re.search(needs_quotes, line) for line in marked)


def late_quoting(opening: Block) -> Dialect | None:
    """Look beyond the head, since a spreadsheet quotes so few tab-separated cells."""
    text = opening.text
    if b'"' not in text or b"\t" not in text or b'\n"\t' in text:
        return None
    is_marked = any(sign in text for sign in (b'""', b',"', b';"'))
    if not is_marked or not tabs_are_quoted(opening.lines()):
        return None
    return quoted_tabs(opening.lines()[: limits.HEAD_LINES])


def quoted_tabs(head: Sequence[str]) -> Dialect:
    """Return the dialect of quoted cells with tabs between them, however steadily it cuts."""
    return _tried(Dialect("\t"), head).dialect


class _Trial(NamedTuple):
    steadiness: float  # the share of the lines that lie in rows of the usual width
    dialect: Dialect  # with that width


def _title_lines(dialect: Dialect, head: Sequence[str], width: int) -> int:
    def cells_in(line: str) -> list[str] | None:
        rows = dialect.sample([line])
        return rows[0][1] if rows else None  # None if the row goes on in the next line

    def filled_cells(line: str) -> list[str]:
        cells = cells_in(line)
        return [line] if cells is None else [cell for cell in cells if cell.strip()]

    def fits(line: str) -> bool:
        cells = cells_in(line)
        return cells is None or (len(cells) == width and len(filled_cells(line)) > 1)

    return count_title_lines(head, fits, filled_cells)


def _tried(dialect: Dialect, head: Sequence[str]) -> _Trial:
    rows = dialect.sample(head)
    if not rows:
        return _Trial(0, dialect)

    lines_by_width = Counter[int]()
    ends = [*(place for place, _ in rows[1:]), rows[-1][0] + 1]
    for (place, cells), end in zip(rows, ends, strict=True):
        lines_by_width[len(cells)] += end - place
    n_empty = lines_by_width.pop(0, 0)
    width = max(lines_by_width, key=lambda width: (lines_by_width[width], width), default=0)
    if width < 2:
        return _Trial(0, dialect)

    title_lines = _title_lines(dialect, head, width)
    n_titles = sum(1 for place, cells in rows if cells and place < title_lines)
    n_steady = lines_by_width[width]
    steadiness = n_steady / max(1, len(head) - n_empty - n_titles)
    if n_steady > 2:
        # Steady rows before a fault in the quoting count for less, but let that fault be reported.
        steadiness = max(steadiness, BEFORE_FAULT * n_steady / lines_by_width.total())
    return _Trial(steadiness, dialect._replace(width=width, title_lines=title_lines))


def _quotings(separator: str, head: Sequence[str]) -> list[bool]:
    if separator == "\t":
        return [tabs_are_quoted(head)]
    if separator == "|" and not any(re.search(r'^"[^"]*"\||\|"', line) for line in head):
        return [False]
    return [True, False]


def _best_trial(separator: str, head: Sequence[str]) -> _Trial:
    """Try the ways of quoting with one separator."""
    if not any(separator in line for line in head[: 4 * limits.TITLE_LINES]):
        return _Trial(0, Dialect(separator))

    trials = []
    for quoted in _quotings(separator, head):
        trial = _tried(Dialect(separator, quoted), head)
        if trial.steadiness < 1 and any(f"{separator}'" in x or x[:1] == "'" for x in head):
            single = _tried(Dialect(separator, quote="'"), head)
            if single.steadiness == 1 and single.dialect.width <= trial.dialect.width:
                return single
        if trial.steadiness > NEARLY_ALL:
            return trial
        trials.append(trial)
    return max(trials, key=lambda trial: trial.steadiness)


def _sense(trial: _Trial, head: Sequence[str]) -> tuple[int, float]:
    """Return the number of usual headings, and the share of the cells that are numbers."""
    rows = [cells for _, cells in trial.dialect.full_rows(head[:50])]
    cells = [cell.strip() for row in rows for cell in row]
    usual = f"{LABEL_HEADINGS}|{TEXT_HEADINGS}"
    n_headings = sum(is_heading(cell, usual) for cell in cells[: trial.dialect.width])
    return n_headings, sum(map(is_number, cells)) / max(1, len(cells))


def find_dialect(head: Sequence[str], separators: str = "\t,;|") -> Dialect | None:
    """Return the dialect that cuts most of these lines into the same two or more cells, if any.

    Tabs are preferred, and then semicolons, which go with decimal commas. Commas beat semicolons
    only if they cut as steadily, into cells that make more sense.
    """
    trials = []
    for separator in sorted(separators, key="\t;,| ".index):
        trial = _best_trial(separator, head)
        if trial.steadiness <= NEARLY_ALL:
            trials.append(trial)
            continue

        if separator == ";" and "," in separators:
            rival = _best_trial(",", head)
            if rival.steadiness >= trial.steadiness and _sense(rival, head) > _sense(trial, head):
                return rival.dialect
        return trial.dialect

    best = max(trials, key=lambda trial: trial.steadiness)
    return best.dialect if best.steadiness > MANY else None
