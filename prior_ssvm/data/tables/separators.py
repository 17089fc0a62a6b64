"""Works out a column file's separator, width, header and comments from its first lines."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby

from ..._native.columns import BREAK, COMMENT
from ...system.errors import DataError
from .. import limits
from .dialect import Dialect, find_dialect, tabs_are_quoted
from .sample import is_header
from .syntax import COMMENT_MARKS, Syntax
from .thresholds import MOST, NEARLY_ALL, PREAMBLE_LINES, SYNTAX_LINES

_NO_TOKEN = re.compile(r"[ \t\f\v]*$|\s*-DOCSTART-|#( [^\t]*$|begin document|end document)")
Numbered = list[tuple[int, str]]


def token_lines(head: list[str]) -> Numbered:
    """The lines that are surely neither blank, comments nor markers, with their places."""
    lines = [(n, line) for n, line in enumerate(head) if not _NO_TOKEN.match(line)]
    return lines or [(n, line) for n, line in enumerate(head) if re.fullmatch(r"# \S+", line)]


def _steady_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest width, and the share of the rows that have it."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(rows)


def _has_tabs(lines: list[str]) -> bool:
    """Where the last cell is mostly empty, so is the end of the line."""
    n_tabbed = sum("\t" in line.rstrip() for line in lines)
    return 2 * n_tabbed >= len(lines) or (n_tabbed > 0 and all("\t" in x for x in lines[1:]))


def csv_dialect(head: list[str], insist: bool = False) -> Dialect | None:
    """The dialect of a file that tabs or spaces alone would misread."""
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
    spaced = [line.split() for line in lines]
    width, steadiness = _steady_width(spaced)
    rows = [cells for _, cells in dialect.full_rows(head)]
    if len(rows) < 2:
        return None
    if width == 1 or steadiness < NEARLY_ALL or len({cells[0] for cells in spaced[1:]}) == 1:
        return dialect
    return None if any(" " in cells[0] for cells in rows[1:]) else dialect


def as_tabbed(head: list[str], dialect: Dialect) -> list[str]:
    lines = head[: dialect.title_lines]
    for place, cells in dialect.sample(head):
        lines += Syntax.tabbed_lines(cells, place - len(lines))
    return lines


def _with_title(syntax: Syntax, head: list[str], lines: Numbered, named: set[str]) -> Syntax:
    width = syntax.n_columns
    rows = [syntax.cells(line, width) for _, line in lines]
    ends = Counter(row[-1] for row in rows)
    for at, (n, line) in enumerate(lines[: min(limits.TITLE_LINES, len(lines) - 1)]):
        if len(rows[at]) == width and is_header(rows[at], rows[at + 1 :], named):
            syntax = replace(syntax, title_lines=n + 1)
            # Under a header may come a row of units; where spaces separate, over it a title.
            if not (syntax.headings and syntax.tabs):
                syntax = replace(syntax, header=line.rstrip(" \t\f\v"), headings=tuple(rows[at]))
        elif syntax.headings:
            break
        if width == 1 or (ends[rows[at][-1]] > 1 and len(syntax.cells(line)) == width):
            break
    if syntax.headings or width == 1:
        return syntax
    for n, line in lines[: min(limits.TITLE_LINES, len(lines) - 1)]:
        # A line of the wrong width may be a faulty token. A title has more words than that, and
        # where spaces separate, it must also stand apart from the data.
        own = len(syntax.cells(line))
        wordy = own != width and len(line.split()) > (1 if own == 1 else width)
        if own > 1 and syntax.fits(line):
            break
        if not (wordy and (syntax.tabs or not head[n + 1].strip())):
            break
        syntax = replace(syntax, title_lines=n + 1)
    return syntax


def _with_preamble(syntax: Syntax, head: list[str]) -> Syntax:
    """Lines that come before nearly every sentence, and do not look like its tokens."""
    groups = [list(lines) for filled, lines in groupby(head, lambda x: bool(x.strip())) if filled]
    groups = [group[: PREAMBLE_LINES + 30] for group in groups if len(group) > 1]
    for place in range(PREAMBLE_LINES):
        lines = [group[place] for group in groups if len(group) > place + 1]
        suspects = [line for line in lines if line[0] in COMMENT_MARKS or not syntax.fits(line)]
        if len(suspects) < max(2, MOST * len(groups)):
            break
        if sum(syntax.fits(group[-1]) for group in groups) < MOST * len(groups):
            break
        later = (line for group in groups for line in group[place + 1 :] if syntax.fits(line))
        ends = frozenset(syntax.cells(x)[-1] for x in later if x[0] not in COMMENT_MARKS)
        trial = replace(syntax, preamble=place + 1, token_ends=ends)
        n_comments = sum(trial.judge(line.encode(), place) is COMMENT for line in suspects)
        if n_comments < max(2, MOST * len(groups)):
            break
        syntax = trial
    return syntax


def _width(lines: list[str], tabs: bool, dialect: Dialect | None) -> int:
    plain = Syntax(tabs, 0)
    rows = [plain.cells(line) for line in lines]
    width, steadiness = _steady_width(rows)
    if not tabs or (steadiness == 1 and not dialect):
        return width
    # Empty cells at the end of a line are cells if every line has as many tabs.
    n_tabs, count = Counter(line.count("\t") for line in lines).most_common(1)[0]
    if dialect or (n_tabs and count > NEARLY_ALL * len(lines)):
        return max(len(r) for r, x in zip(rows, lines, strict=True) if x.count("\t") == n_tabs)
    filled, filled_steadiness = _steady_width([[cell for cell in row if cell] for row in rows])
    return filled if filled_steadiness > steadiness else width


def _numbers_words_as_conllu(lines: list[str]) -> bool:
    firsts = [line.partition("\t")[0] for line in lines if not line.startswith("#")]
    plain = sum(map(str.isdecimal, firsts))
    ranges = sum(bool(re.fullmatch(r"[0-9]+[-.][0-9]+", x)) for x in firsts if not x.isdecimal())
    return 0 < ranges < plain / 2 and plain + ranges >= len(firsts) - 1 and "1" in firsts[:3]


def find_syntax(
    head: list[str],
    path: str,
    first_line: int,
    tabs: bool | None = None,
    dialect: Dialect | None = None,
    named: set[str] | None = None,
) -> Syntax:
    """named holds the headings that the user expects."""
    if dialect:
        head, tabs = as_tabbed(head, dialect), True
    skipped = dialect.title_lines if dialect else 0
    lines = [(n, line) for n, line in token_lines(head) if n >= skipped][:SYNTAX_LINES]
    if not lines:
        raise DataError("the file holds no examples, or none in its first 1,000 lines", path)
    texts = [line for _, line in lines]
    tabs = _has_tabs(texts) if tabs is None else tabs
    width = _width(texts, tabs, dialect)
    if width > limits.COLUMNS:
        cause = f"{width} columns are over the limit of {limits.COLUMNS}; is --format wrong?"
        raise DataError(cause, path, first_line + lines[0][0])
    # In a file of bare tokens, the odd line with a space is a token that holds one.
    tabs = tabs or (width == 1 and not any("\t" in line for line in texts))
    syntax = Syntax(
        tabs,
        width,
        skipped,
        dialect=dialect,
        conllu=tabs and width > 2 and _numbers_words_as_conllu(texts),
        characters=not tabs and sum(line[1:2] == " " for line in texts) > NEARLY_ALL * len(texts),
    )
    syntax = _with_preamble(syntax, head[skipped:])
    # A heading may start with #, and a title may come before a comment.
    opening = [(n, line) for n, line in lines if _may_be_title(syntax, line)]
    return _with_title(syntax, head, opening, named or set())


def _may_be_title(syntax: Syntax, line: str) -> bool:
    is_odd = line[0] in COMMENT_MARKS or (syntax.preamble and not syntax.fits(line))
    return not is_odd or syntax.judge(line.encode(), 0) not in (COMMENT, BREAK)
