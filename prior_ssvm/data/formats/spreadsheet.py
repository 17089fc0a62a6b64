"""Columns as a spreadsheet saves them: with commas or semicolons, or in quotes.

sentence,word,tag
1,",",O
"""

import re
from dataclasses import replace

from ..records import Dialect, find_dialect, tabs_are_quoted
from .column_layout import LINES_TO_JUDGE_BY, NO_TOKEN, has_tabs, steady_width, token_lines
from .conll import ConllParser


def csv_dialect(head: list[str], insist: bool = False) -> Dialect | None:
    """The dialect of a file that tabs or spaces alone would misread."""
    head = head[:LINES_TO_JUDGE_BY]
    lines = [line for _, line in token_lines(head)]
    if has_tabs(lines):
        return find_dialect(head, "\t") if insist or tabs_are_quoted(head) else None
    if len(lines) > 1 and all(re.search(r'^"[^"]+" +"|" "[^"]+"\s*$', line) for line in lines):
        return find_dialect(head, " ")  # as R writes a table
    # Comments have any number of commas.
    dialect = find_dialect(["" if NO_TOKEN.match(line) else line for line in head], ",;|")
    if dialect is None or insist:
        return dialect
    spaced = [line.split() for line in lines]
    width, steadiness = steady_width(spaced)
    rows = [cells for _, cells in dialect.sample(head) if len(cells) == dialect.width]
    if len(rows) < 2:
        return None
    if width == 1 or steadiness < 0.9 or len({cells[0] for cells in spaced[1:]}) == 1:
        return dialect
    return None if any(" " in cells[0] for cells in rows[1:]) else dialect


class CsvParser(ConllParser):
    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        return bool(lines) and csv_dialect(lines) is not None

    def _find_dialect(self) -> Dialect | None:
        dialect = csv_dialect(self.reading.head, insist=True)
        if dialect and dialect.separator != "\t":
            return dialect
        return replace(dialect, quoted=True) if dialect else Dialect("\t")
