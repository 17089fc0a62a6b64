"""Guesses how many lines at the top of a file are a title. A format only says what fits it."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from . import limits


def count_title_lines(
    head: Sequence[str],
    fits: Callable[[str], bool],
    cells_of: Callable[[str], list[str]] | None = None,
) -> int:
    """Return the number of lines up to the end of the title, which may be 0.

    A title is a few lines that do not fit the format, before one that may be data. A format with
    columns gives cells_of, which returns a line's filled cells. There a line that does not fit may
    be a faulty row, so it must also stand apart from what follows, or be a phrase in one cell.
    """
    is_filled = cells_of or str.strip
    filled = (place for place, line in enumerate(head) if is_filled(line))
    places = list(islice(filled, limits.TITLE_LINES + 1))

    count = 0
    for place in places:
        line = head[place]
        if fits(line):
            return count

        stands_apart = place != places[-1] and place + 1 not in places
        if cells_of and not stands_apart and not _is_phrase(cells_of(line)):
            return count
        count = place + 1
    return 0


def _is_phrase(cells: list[str]) -> bool:
    """Tell a row of one cell that holds several words, a comment, or Excel's `sep=`."""
    return len(cells) == 1 and bool(re.search(r"\S \S|^sep=|^#", cells[0]))
