"""Works out a column file's separator, width, header and comments from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from ..._native.columns import AS_IT_IS, COMMENT
from ...system.errors import DataError
from .. import limits
from ..sources import Lines, Table
from ..sources.dialect import Dialect, Row, find_dialect, tabs_are_quoted
from ..thresholds import MOST, NEARLY_ALL, PREAMBLE_LINES, SYNTAX_LINES
from ..titles import count_title_lines
from .sample import is_header
from .syntax import COMMENT_MARKS, Syntax, trimmed

_NO_TOKEN = re.compile(r"[ \t\f\v]*$|\s*-DOCSTART-|#( [^\t]*$|begin document|end document)")


def token_lines(head: list[str]) -> list[tuple[int, str]]:
    """Return the lines that are surely neither blank, comments nor markers, with their places."""
    lines = [(place, line) for place, line in enumerate(head) if not _NO_TOKEN.match(line)]
    return lines or [(n, line) for n, line in enumerate(head) if re.fullmatch(r"# \S+", line)]


def csv_dialect(head: list[str], insist: bool = False) -> Dialect | None:
    """Return the dialect of a file that tabs or spaces alone would misread."""
    head = head[:SYNTAX_LINES]
    lines = [line for _, line in token_lines(head)]
    if _has_tabs(lines):
        return find_dialect(head, "\t") if insist or tabs_are_quoted(head) else None
    if len(lines) > 1 and all(re.search(r'^"[^"]+" +"|" "[^"]+"\s*$', line) for line in lines):
        return find_dialect(head, " ")  # as R writes a table

    # Comments have any number of commas.
    dialect = find_dialect(["" if _NO_TOKEN.match(line) else line for line in head], ",;|")
    if dialect is None or insist:
        return dialect
    rows = [cells for _, cells in dialect.full_rows(head)]
    if len(rows) < 2:
        return None

    # Spaces may cut the lines steadily too, with a comma or a bar within one of the cells.
    spaced = [line.split() for line in lines]
    width, steadiness = _steady_width(spaced)
    if width == 1 or steadiness < NEARLY_ALL or len({cells[0] for cells in spaced[1:]}) == 1:
        return dialect
    return None if any(" " in cells[0] for cells in rows[1:]) else dialect


def find_syntax(lines: Lines, named: set[str], tabs: bool | None = None) -> Syntax:
    """Work out how lines of columns are written. named holds the headings that the user expects."""
    places, texts = _unzipped(token_lines(lines.head), lines.path)
    if tabs is None:
        tabs = _has_tabs(texts)
    rows = list(map(Syntax(tabs, 0).cut, texts))
    width = _width(rows, tabs, is_table=False)
    _check_width(width, lines.path, lines.first_line + places[0])

    # In a file of bare tokens, the odd line with a space is a token that holds one.
    if width == 1 and not any("\t" in line for line in texts):
        tabs = True
    n_characters = sum(line[1:2] == " " for line in texts)
    syntax = Syntax(
        tabs,
        width,
        conllu=tabs and width > 2 and _numbers_words_as_conllu(rows),
        characters=not tabs and n_characters > NEARLY_ALL * len(texts),
    )
    syntax = _with_preamble(syntax, map(syntax.cut, lines.head))

    # A heading may start with #, and a title may come before a comment.
    numbered = zip(places, map(syntax.cut, texts), strict=True)
    opening = [row for row in numbered if _may_be_title(syntax, row[1])]
    if header := _find_header(syntax, opening, named):
        place, headings, n_lines = header
        line = lines.head[place].rstrip(" \t\f\v")
        return replace(syntax, title_lines=n_lines, header=line, headings=headings)
    return replace(syntax, title_lines=_title_lines(syntax, lines.head, opening))


def find_table_syntax(table: Table, named: set[str]) -> Syntax:
    """Work out how a table of tokens is written. Its title has been skipped already."""
    head = [(line, [cell.strip(" ") for cell in cells]) for line, cells in table.head]
    if table.has_header:
        _check_width(table.dialect.width, table.path, table.first_line)
        syntax = Syntax(True, table.dialect.width, headings=tuple(head[0][1]))
        return replace(syntax, conllu=_numbers_words_as_conllu([x for _, x in head[1:] if x]))

    lines, rows = _unzipped([row for row in head if _is_token_row(row[1])], table.path)
    width = _width(rows, tabs=True, is_table=True)
    _check_width(width, table.path, lines[0])
    syntax = Syntax(
        True,
        width,
        table.dialect.title_lines,
        conllu=width > 2 and _numbers_words_as_conllu(rows),
    )
    syntax = _with_preamble(syntax, (cells for _, cells in head))

    numbered = zip((line - table.first_line for line in lines), rows, strict=True)
    opening = [row for row in numbered if _may_be_title(syntax, row[1])]
    if header := _find_header(syntax, opening, named):
        _, headings, n_lines = header
        return replace(syntax, title_lines=n_lines, headings=headings)
    return syntax


def _unzipped(numbered: list, path: str) -> tuple[list[int], list]:
    if not numbered:
        raise DataError("the file holds no examples, or none in its first 1,000 lines", path)
    numbered = numbered[:SYNTAX_LINES]
    return [place for place, _ in numbered], [item for _, item in numbered]


def _is_token_row(cells: list[str]) -> bool:
    filled = trimmed(cells)
    if not filled or filled[0].startswith("-DOCSTART-"):
        return False
    return len(filled) > 1 or not _NO_TOKEN.match(filled[0])


def _has_tabs(lines: list[str]) -> bool:
    n_tabbed = sum("\t" in line.rstrip() for line in lines)
    if 2 * n_tabbed >= len(lines):
        return True
    # Where the last cell is mostly empty, the tab is at the end of the line.
    return n_tabbed > 0 and all("\t" in line for line in lines[1:])


def _steady_width(rows: list[list[str]]) -> tuple[int, float]:
    """Return the commonest width, and the share of the rows that have it."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(rows)


def _width(rows: list[list[str]], tabs: bool, is_table: bool) -> int:
    width, steadiness = _steady_width(list(map(trimmed, rows)))
    if not tabs or (steadiness == 1 and not is_table):
        return width

    # Empty cells at the end of a row are cells if every row has as many.
    [(n_cells, count)] = Counter(map(len, rows)).most_common(1)
    if is_table or (n_cells > 1 and count > NEARLY_ALL * len(rows)):
        return max(len(trimmed(row)) for row in rows if len(row) == n_cells)

    # Tabs may be doubled to align the columns.
    n_filled, filled_steadiness = _steady_width([list(filter(None, row)) for row in rows])
    return n_filled if filled_steadiness > steadiness else width


def _check_width(width: int, path: str, line: int) -> None:
    if width > limits.COLUMNS:
        cause = f"{width} columns are over the limit of {limits.COLUMNS}; is --format wrong?"
        raise DataError(cause, path, line)


def _numbers_words_as_conllu(rows: list[list[str]]) -> bool:
    firsts = [row[0] for row in rows if not row[0].startswith("#")]
    others = [cell for cell in firsts if not cell.isdecimal()]
    n_plain = len(firsts) - len(others)
    n_ranges = sum(1 for cell in others if re.fullmatch(r"[0-9]+[-.][0-9]+", cell))
    return 0 < n_ranges < n_plain / 2 and n_ranges >= len(others) - 1 and "1" in firsts[:3]


def _is_odd(syntax: Syntax, cells: list[str]) -> bool:
    return cells[0].startswith(COMMENT_MARKS) or not syntax.fits(cells)


def _with_preamble(syntax: Syntax, rows: Iterable[list[str]]) -> Syntax:
    """Find the rows that come before nearly every sentence, and do not look like its tokens."""
    groups = [list(group) for is_filled, group in groupby(rows, bool) if is_filled]
    groups = [group[: PREAMBLE_LINES + 30] for group in groups if len(group) > 1]
    enough = max(2, MOST * len(groups))
    if sum(syntax.fits(group[-1]) for group in groups) < MOST * len(groups):
        return syntax

    for place in range(PREAMBLE_LINES):
        at_place = [group[place] for group in groups if len(group) > place + 1]
        suspects = [cells for cells in at_place if _is_odd(syntax, cells)]
        if len(suspects) < enough:
            break

        later = (cells for group in groups for cells in group[place + 1 :])
        ends = frozenset(trimmed(cells)[-1] for cells in later if not _is_odd(syntax, cells))
        trial = replace(syntax, preamble=place + 1, token_ends=ends)
        if sum(trial.judge_cells(cells, place) is COMMENT for cells in suspects) < enough:
            break
        syntax = trial
    return syntax


def _may_be_title(syntax: Syntax, cells: list[str]) -> bool:
    """Tell whether a row is anything but a comment or a marker."""
    if cells[0].startswith(COMMENT_MARKS) or (syntax.preamble and not syntax.fits(cells)):
        return syntax.judge_cells(cells, 0) is AS_IT_IS
    return True


def _find_header(
    syntax: Syntax, opening: list[Row], named: set[str]
) -> tuple[int, tuple[str, ...], int] | None:
    """Return the header's place and headings, and the number of lines above the first token."""
    width = syntax.n_columns
    rows = [syntax.fitted(cells) for _, cells in opening]
    ends = Counter(row[-1] for row in rows)

    found = None
    for n, (place, _) in enumerate(opening[: min(limits.TITLE_LINES, len(opening) - 1)]):
        row = rows[n]
        if len(row) == width and is_header(row, rows[n + 1 :], named):
            # Under a header may come a row of units; where spaces separate, over it a title.
            if found and syntax.tabs:
                found = found[0], found[1], place + 1
            else:
                found = place, tuple(row), place + 1
        elif found:
            break

        is_token = ends[row[-1]] > 1 and len(trimmed(row)) == width
        if width == 1 or is_token:
            break
    return found


def _title_lines(syntax: Syntax, head: list[str], opening: list[Row]) -> int:
    def fits(line: str) -> bool:
        cells = syntax.cells(line)
        # A word alone, before its empty cells, is a token with no label.
        return syntax.fits(syntax.cut(line)) and (len(cells) > 1 or " " not in cells[0])

    if syntax.n_columns == 1:
        return 0
    places = {place for place, _ in opening}
    uncommented = [line if place in places else "" for place, line in enumerate(head[:100])]
    return count_title_lines(uncommented, fits, syntax.cells)
