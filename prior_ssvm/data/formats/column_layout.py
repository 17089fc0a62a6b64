"""Works out a column file's separator, width, header and comments from its first lines."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from ..._native.columns import BREAK, COMMENT
from ...system.errors import DataError
from .. import limits
from ..blocks import Block
from ..tags.spelling import marks_entities, outside_label, split_tag
from .column_lines import COMMENT_MARKS, ColumnLayout
from .column_names import LABEL_HEADINGS, WORD_HEADINGS, is_number, plain_heading

if TYPE_CHECKING:
    from ..records import Dialect

NO_TOKEN = re.compile(r"[ \t\f\v]*$|\s*-DOCSTART-|#( [^\t]*$|begin document|end document)")
_MOST_PREAMBLE_LINES = 8
LINES_TO_JUDGE_BY = 300
Numbered = list[tuple[int, str]]


def token_lines(head: list[str]) -> Numbered:
    """The lines that are surely neither blank, comments nor markers, with their places."""
    lines = [(n, line) for n, line in enumerate(head) if not NO_TOKEN.match(line)]
    return lines or [(n, line) for n, line in enumerate(head) if re.fullmatch(r"# \S+", line)]


def steady_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest width, and the share of the rows that have it."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(rows)


def has_tabs(lines: list[str]) -> bool:
    """Where the last cell is mostly empty, so is the end of the line."""
    n_tabbed = sum("\t" in line.rstrip() for line in lines)
    return 2 * n_tabbed >= len(lines) or (n_tabbed > 0 and all("\t" in x for x in lines[1:]))


def late_quoting(opening: Block) -> Dialect | None:
    """A spreadsheet quotes so few tab-separated cells that the first may come late."""
    text = opening.text
    if b'"' not in text or b"\t" not in text or b'\n"\t' in text:
        return None
    if not any(sign in text for sign in (b'""', b',"', b';"')):
        return None
    from ..records import Dialect, tabs_are_quoted

    return Dialect("\t") if tabs_are_quoted(opening.lines()) else None


def as_tabbed(head: list[str], dialect: Dialect) -> list[str]:
    lines = head[: dialect.title_lines]
    for place, cells in dialect.sample(head):
        lines += ColumnLayout.tabbed_lines(cells, place - len(lines))
    return lines


def _is_header(cells: list[str], rows: list[list[str]], named: set[str]) -> bool:
    """Its cells are names that columns often have, or unlike the cells beneath them."""
    columns = list(
        zip(*(row for row in rows if len(row) == len(cells) and row != cells), strict=True)
    )
    if not columns:
        return False
    names = [plain_heading(cell) for cell in cells]
    labels = [c for c, name in enumerate(names) if re.fullmatch(LABEL_HEADINGS, name)]
    if labels and any(re.fullmatch(WORD_HEADINGS, name) for name in names):
        return cells[-1] == "POS" or cells[labels[-1]] not in columns[labels[-1]]
    is_numbered = len(cells) > 2 and cells == list(map(str, range(len(cells))))  # as pandas does
    if is_numbered or (named and named <= set(names)):
        return True

    def is_no_tag(cell: str, column: tuple[str, ...]) -> bool:
        values = sorted(set(column) - {""})
        if len(cell) < 3 or cell in values or outside_label([cell]) or split_tag(cell)[1]:
            return False
        if not marks_entities(values):
            return False
        return not any(cell.lower().endswith(split_tag(x)[1].lower() or "\n") for x in values)

    def holds_numbers(column: tuple[str, ...]) -> bool:
        filled = [cell for cell in column[:50] if cell]
        return len(filled) > 4 and sum(map(is_number, filled)) >= 0.9 * len(filled)

    above_numbers = [
        x for x, c in zip(cells, columns, strict=True) if holds_numbers(c) and x not in c
    ]
    n_named = sum(not is_number(x) and any(map(str.isalpha, x)) for x in above_numbers)
    if n_named and 2 * n_named > sum(map(holds_numbers, columns)):
        return len(cells) > 1
    return len(cells) > 1 and any(map(is_no_tag, cells, columns))


def _with_title(
    layout: ColumnLayout, head: list[str], lines: Numbered, named: set[str]
) -> ColumnLayout:
    width = layout.n_columns
    rows = [layout.cells(line, width) for _, line in lines]
    ends = Counter(row[-1] for row in rows)
    for at, (n, line) in enumerate(lines[: min(limits.TITLE_LINES, len(lines) - 1)]):
        if len(rows[at]) == width and _is_header(rows[at], rows[at + 1 :], named):
            layout = replace(layout, title_lines=n + 1)
            # Under a header may come a row of units; where spaces separate, over it a title.
            if not (layout.headings and layout.tabs):
                layout = replace(layout, header=line.rstrip(" \t\f\v"), headings=tuple(rows[at]))
        elif layout.headings:
            break
        if width == 1 or (ends[rows[at][-1]] > 1 and len(layout.cells(line)) == width):
            break
    if layout.headings or width == 1:
        return layout
    for n, line in lines[: min(limits.TITLE_LINES, len(lines) - 1)]:
        # A line of the wrong width may be a faulty token. A title has more words than that, and
        # where spaces separate, it must also stand apart from the data.
        own = len(layout.cells(line))
        wordy = own != width and len(line.split()) > (1 if own == 1 else width)
        if own > 1 and len(layout.cells(line, width)) == width:
            break
        if not (wordy and (layout.tabs or not head[n + 1].strip())):
            break
        layout = replace(layout, title_lines=n + 1)
    return layout


def _with_preamble(layout: ColumnLayout, head: list[str]) -> ColumnLayout:
    """Lines that come before nearly every sentence, and do not look like its tokens."""
    groups = [list(lines) for filled, lines in groupby(head, lambda x: bool(x.strip())) if filled]
    groups = [group[: _MOST_PREAMBLE_LINES + 30] for group in groups if len(group) > 1]

    def fits(line: str) -> bool:
        return len(layout.cells(line, layout.n_columns)) == layout.n_columns

    for place in range(_MOST_PREAMBLE_LINES):
        lines = [group[place] for group in groups if len(group) > place + 1]
        suspects = [line for line in lines if line[0] in COMMENT_MARKS or not fits(line)]
        if len(suspects) < max(2, 0.8 * len(groups)):
            break
        if sum(fits(group[-1]) for group in groups) < 0.8 * len(groups):
            break
        later = (line for group in groups for line in group[place + 1 :] if fits(line))
        ends = frozenset(layout.cells(x)[-1] for x in later if x[0] not in COMMENT_MARKS)
        trial = replace(layout, preamble=place + 1, token_ends=ends)
        n_comments = sum(trial.judge(line.encode(), place) is COMMENT for line in suspects)
        if n_comments < max(2, 0.8 * len(groups)):
            break
        layout = trial
    return layout


def _width(lines: list[str], tabs: bool, dialect: Dialect | None) -> int:
    plain = ColumnLayout(tabs, 0)
    rows = [plain.cells(line) for line in lines]
    width, steadiness = steady_width(rows)
    if not tabs or (steadiness == 1 and not dialect):
        return width
    # Empty cells at the end of a line are cells if every line has as many tabs.
    n_tabs, count = Counter(line.count("\t") for line in lines).most_common(1)[0]
    if dialect or (n_tabs and count > 0.9 * len(lines)):
        return max(len(r) for r, x in zip(rows, lines, strict=True) if x.count("\t") == n_tabs)
    filled, filled_steadiness = steady_width([[cell for cell in row if cell] for row in rows])
    return filled if filled_steadiness > steadiness else width


def _numbers_words_as_conllu(lines: list[str]) -> bool:
    firsts = [line.partition("\t")[0] for line in lines if not line.startswith("#")]
    plain = sum(map(str.isdecimal, firsts))
    ranges = sum(bool(re.fullmatch(r"[0-9]+[-.][0-9]+", x)) for x in firsts if not x.isdecimal())
    return 0 < ranges < plain / 2 and plain + ranges >= len(firsts) - 1 and "1" in firsts[:3]


def find_layout(
    head: list[str],
    path: str,
    first_line: int,
    tabs: bool | None = None,
    dialect: Dialect | None = None,
    named: set[str] | None = None,
) -> ColumnLayout:
    """named holds the headings that the user expects."""
    if dialect:
        head, tabs = as_tabbed(head, dialect), True
    skipped = dialect.title_lines if dialect else 0
    lines = [(n, line) for n, line in token_lines(head) if n >= skipped][:LINES_TO_JUDGE_BY]
    if not lines:
        raise DataError("the file holds no examples, or none in its first 1,000 lines", path)
    texts = [line for _, line in lines]
    tabs = has_tabs(texts) if tabs is None else tabs
    width = _width(texts, tabs, dialect)
    if width > limits.COLUMNS:
        raise DataError(
            f"{width} columns are over the limit of {limits.COLUMNS}; is --format wrong?",
            path,
            first_line + lines[0][0],
        )
    # In a file of bare tokens, the odd line with a space is a token that holds one.
    tabs = tabs or (width == 1 and not any("\t" in line for line in texts))
    layout = ColumnLayout(
        tabs,
        width,
        skipped,
        dialect=dialect,
        conllu=tabs and width > 2 and _numbers_words_as_conllu(texts),
        characters=not tabs and sum(line[1:2] == " " for line in texts) > 0.9 * len(texts),
    )
    layout = _with_preamble(layout, head[skipped:])
    # A heading may start with #, and a title may come before a comment.
    opening = [(n, line) for n, line in lines if _may_be_title(layout, line)]
    return _with_title(layout, head, opening, named or set())


def _may_be_title(layout: ColumnLayout, line: str) -> bool:
    is_odd = layout.preamble and len(layout.cells(line, layout.n_columns)) != layout.n_columns
    if line[0] in COMMENT_MARKS or is_odd:
        return layout.judge(line.encode(), 0) not in (COMMENT, BREAK)
    return True
