"""A file with a token on each line, as it was read, for predictions to be written into."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .blocks import Block
from .dataset import Offsets

if TYPE_CHECKING:
    from .sources.dialect import Dialect


class LabelField(NamedTuple):
    """Where a CoNLL-U file holds a label, or one part of it."""

    place: int
    name: str
    key: str  # within FEATS or MISC; empty for the whole field


class LineEcho(NamedTuple):
    """Lines of columns. A token's line is at token_lines − block.first_line."""

    block: Block
    separator: str  # a tab or a space
    n_columns: int
    markers: Offsets  # the lines of the block that mark documents, as -DOCSTART- does
    label_fields: tuple[LabelField, ...] = ()  # of CoNLL-U


class RowEcho(NamedTuple):
    """Rows of a table, with its empty rows and comments, and less its header."""

    rows: Sequence[Sequence[str]]  # a token's or a marker's has a cell for each column
    places: Offsets  # of each token's row
    markers: Offsets  # the rows that mark documents
    headings: tuple[str, ...]  # empty if the table has no header
    dialect: "Dialect"  # its text() writes rows as the file had them
