"""The start of a source, from which its format is recognised."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from .sources import Lines, Table
from .sources.dialect import find_dialect

_N_SAMPLED = 200


def share(items: Sequence[Any], test: Callable[[Any], object]) -> float:
    return sum(1 for item in items if test(item)) / max(1, len(items))


class Preview:
    """A text file may be a table too, so the formats of tables look at the rows of either."""

    def __init__(self, source: Lines | Table) -> None:
        self._source = source
        self.head = source.head if isinstance(source, Lines) else []
        # These are the first lines, less blank ones and comments.
        lines = [line for line in self.head if line.strip() and not line.lstrip().startswith("#")]
        self.lines = lines[:_N_SAMPLED]

    @cached_property
    def rows(self) -> list[list[str]]:
        """Return the first rows of the usual width, with any header, if the source is a table."""
        if isinstance(self._source, Table):
            return [cells for _, cells in self._source.full_rows[:_N_SAMPLED]]

        dialect = find_dialect(self.lines)
        return [cells for _, cells in dialect.full_rows(self.lines)] if dialect else []

    @property
    def has_breaks(self) -> bool:
        """Tell whether empty rows part sentences. A single one may only follow a title."""
        if isinstance(self._source, Table):
            return sum(not cells for _, cells in self._source.head) > 1
        lines = "\n".join(self.head).strip().split("\n")
        return sum(not line.strip(" \t,;|") for line in lines) > 1
