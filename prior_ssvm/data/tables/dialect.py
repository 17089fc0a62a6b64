"""The separator and the quoting of a table, and the rows of CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...system.errors import DataError
from .. import limits
from ..blocks import Block
from .thresholds import BEFORE_FAULT, MANY, NEARLY_ALL

SINGLE_QUOTES = "put cells in double quotes, or double each quote inside a cell in single quotes"
Row = tuple[int, list[str]]  # its first line, and its cells; an empty row has none


class Dialect(NamedTuple):
    separator: str
    quoted: bool = True
    width: int = 0
    title_lines: int = 0  # before the header or the first row
    quote: str = '"'

    def _rows(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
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

    def sample(self, head: Sequence[str]) -> list[Row]:
        """The rows after the title and before any fault, with their places in head."""
        rows: list[Row] = []
        with suppress(DataError):
            rows.extend(self._rows((f"{x}\n" for x in head[self.title_lines :]), self.title_lines))
        return rows

    def full_rows(self, head: Sequence[str]) -> list[Row]:
        return [row for row in self.sample(head) if len(row[1]) == self.width]

    def rows(self, blocks: Iterator[Block], path: str) -> Iterator[list[Row]]:
        """About a block's rows at a time. Their widths are the caller's to check."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
        if (first := next(blocks, None)) is None:
            return
        reached, batch = first, list[Row]()

        def lines() -> Iterator[str]:
            nonlocal reached
            yield from (f"{line}\n" for line in reached.lines())
            for reached in blocks:
                yield from (f"{line}\n" for line in reached.lines())

        try:
            for row in self._rows(lines(), first.first_line):
                if reached is not first and batch:
                    yield batch
                    first, batch = reached, []
                batch.append(row)
        except DataError as error:
            raise DataError(error.cause, path, error.line) from None
        if batch:
            yield batch

    def fitted(self, row: Row, path: str) -> list[str]:
        """The row's cells, less any empty ones beyond the file's width."""
        line, cells = row
        if len(cells) == self.width:
            return cells
        if len(cells) < self.width or "".join(cells[self.width :]).strip():
            row_text, plural = self.separator.join(cells)[:60], "s" * (len(cells) != 1)
            cause = f"{row_text!r} has {len(cells)} column{plural} where the file has {self.width}"
            is_quoted = any(cell.startswith("'") for cell in cells)
            raise DataError(cause, path, line, remedy=SINGLE_QUOTES * is_quoted)
        return cells[: self.width]

    def text(self, rows: Iterable[Sequence[str]]) -> bytes:
        if not self.quoted:
            return "".join(f"{self.separator.join(row)}\n" for row in rows).encode()
        out = io.StringIO()
        csv.writer(
            out, delimiter=self.separator, quotechar=self.quote, lineterminator="\n"
        ).writerows(rows)
        return out.getvalue().encode()


def tabs_are_quoted(lines: Sequence[str]) -> bool:
    """A spreadsheet quotes the cells that hold a quote or a comma, or all text. In other
    tab-separated files a quote is a character like any other."""
    marked = [line for line in lines if line.startswith('"') or '\t"' in line]
    if not marked:
        return False
    cells, rest = [], (f"{line}\n" for line in lines)
    try:
        for _, row in Dialect("\t")._rows(rest, 0):
            cells += row
    except DataError:  # a sample may end inside a quoted cell
        if len(lines) < limits.HEAD_LINES or next(rest, None):
            return False
    if any("\t" in cell for cell in cells):
        return False
    needed = r'(?:^|\t)"[^\t]*(?:""|[,;])[^\t]*"(?:\t|$)|(?:^|\t)"[^\t"]+$'
    are_all_marked = len(marked) > max(1, NEARLY_ALL * sum("\t" in line for line in lines))
    return are_all_marked or any(re.search(needed, line) for line in marked)


def late_quoting(opening: Block) -> Dialect | None:
    """A spreadsheet quotes so few tab-separated cells that the first may come late."""
    text = opening.text
    if b'"' not in text or b"\t" not in text or b'\n"\t' in text:
        return None
    is_marked = any(sign in text for sign in (b'""', b',"', b';"'))
    return Dialect("\t") if is_marked and tabs_are_quoted(opening.lines()) else None


def _measured(dialect: Dialect, head: Sequence[str]) -> tuple[float, Dialect]:
    """The share of the lines that lie in rows of the usual width, and the dialect with that."""
    rows = dialect.sample(head)
    ends = [*(place for place, _ in rows[1:]), rows[-1][0] + 1] if rows else []
    widths = Counter[int]()
    for (place, cells), end in zip(rows, ends, strict=True):
        widths[len(cells)] += end - place
    n_empty = widths.pop(0, 0)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    title_lines = 0
    filled = [(place, cells) for place, cells in rows if cells]
    for place, cells in filled[: min(limits.TITLE_LINES, len(filled) - 1)]:
        words = [cell for cell in cells if cell.strip()]
        apart = not head[place + 1].strip(f"{dialect.separator} ")
        if (len(words) > 1 and (len(cells) == width or not apart)) or not (
            apart or re.search(r"\S \S|^sep=|^#", words[0])
        ):
            break
        title_lines = place + 1
    n_lines = len(head) - n_empty - sum(place < title_lines for place, _ in filled)
    found = dialect._replace(width=width, title_lines=title_lines)
    # Steady rows before a fault in the quoting count for less, but let that fault be reported.
    before_fault = BEFORE_FAULT * widths[width] / widths.total() if widths[width] > 2 else 0
    return max(widths[width] / max(1, n_lines), before_fault) * (width > 1), found


def find_dialect(head: Sequence[str], separators: str = "\t,;|") -> Dialect | None:
    """The separator that cuts most of these lines into the same two or more cells, if any does.

    Tabs are preferred, and then semicolons, which go with decimal commas.
    """
    found = []
    for separator in sorted(separators, key="\t;,| ".index):
        if not any(separator in line for line in head[: 4 * limits.TITLE_LINES]):
            continue
        quotings = [tabs_are_quoted(head)] if separator == "\t" else [True, False]
        if separator == "|" and not any(re.search(r'^"[^"]*"\||\|"', line) for line in head):
            quotings = [False]
        for quoted in quotings:
            found.append(_measured(Dialect(separator, quoted), head))
            if found[-1][0] < 1 and any(f"{separator}'" in x or x[:1] == "'" for x in head):
                share, single = _measured(Dialect(separator, quote="'"), head)
                if share == 1 and single.width <= found[-1][1].width:
                    return single
            if found[-1][0] > NEARLY_ALL:
                return found[-1][1]
    share, dialect = max(found, key=lambda pair: pair[0], default=(0, None))
    return dialect if share > MANY else None
