"""Tables, whose rows have a cell of text for each column."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from .. import limits
from .dialect import Dialect, Row
from .lines import Lines
from .records import batched


class Table:
    """head holds the first rows after any title. The header is among them, if there is one."""

    path: str
    head: list[Row]
    first_line: int
    dialect: Dialect  # it has the table's width, and writes rows as the table had them
    has_header: bool  # for certain, so that the first row needs no guess

    @property
    def full_rows(self) -> list[Row]:
        """Return those of the first rows that have the table's width."""
        return [row for row in self.head if len(row[1]) == self.dialect.width]

    def more_rows(self) -> list[Row]:
        """Return the head, and as many more rows as were read with it."""
        return self.head

    def skip_header(self, line: int, is_plain: bool = False) -> None:
        """Leave out the rows up to that line. A header that is beyond doubt needs no notice."""

    def batches(self, most_bytes: int | None = None) -> Iterator[list[Row]]:
        """Yield the rows after the header, some at a time. Their widths are not checked."""
        raise NotImplementedError


class CsvTable(Table):
    """A text file with a separator between its cells."""

    has_header = False

    def __init__(self, lines: Lines, dialect: Dialect) -> None:
        self.lines = lines
        self.path = lines.path
        self.first_line = lines.first_line
        self.dialect = dialect
        self.head = dialect.sample(lines.head, lines.first_line)
        lines.skip_title(dialect.title_lines)

    def more_rows(self) -> list[Row]:
        return self.dialect.sample(self.lines.opening.lines(), self.first_line)

    def skip_header(self, line: int, is_plain: bool = False) -> None:
        self.lines.skip_title(line + 1 - self.first_line, is_plain)

    def batches(self, most_bytes: int | None = None) -> Iterator[list[Row]]:
        return self.dialect.rows(self.lines.batches(most_bytes), self.path)


class NamedTable(Table):
    """Values under the names of their columns, as in a DataFrame. The rows count from 1."""

    has_header = True

    def __init__(self, path: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self.path = path
        self.first_line = 1
        self.dialect = Dialect(",", width=len(headings))

        self._rest = (
            (number, list(cells) if "".join(cells).strip() else [])
            for number, cells in enumerate(rows, 1)
        )
        self._held = list(islice(self._rest, limits.HEAD_LINES))
        self.head = [(0, list(headings)), *self._held[: limits.HEAD_LINES - 1]]

    def more_rows(self) -> list[Row]:
        self._held += islice(self._rest, 30 * limits.HEAD_LINES)
        return [self.head[0], *self._held]

    def batches(self, most_bytes: int | None = None) -> Iterator[list[Row]]:
        return batched(chain(self._held, self._rest), self._held, most_bytes)


def cell_text(value: object) -> str:
    """Spell a value as a file would. A gap makes a column's whole numbers real; they stay whole."""
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode()
    text = str(value)
    return text if isinstance(value, str) else text.removesuffix(".0")
