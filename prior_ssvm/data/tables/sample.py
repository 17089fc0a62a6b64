"""A table's first rows as columns, and whether the very first names them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..tags.spelling import marks_entities, outside_label, split_tag
from .column import Column, is_number, n_words
from .headings import (
    CLASS_HEADINGS,
    LABEL_HEADINGS,
    TEXT_HEADINGS,
    WORD_HEADINGS,
    is_heading,
    plain_heading,
)
from .thresholds import A_FEW_ROWS, ENOUGH_ROWS, NEARLY_ALL, PROSE_WORDS


class Sample(NamedTuple):
    columns: list[Column]
    headings: tuple[str, ...]  # empty if the table has no header
    line: int  # of the first row

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], headings: Sequence[str], line: int) -> "Sample":
        cells = list(zip(*rows, strict=True)) or [()] * len(headings)
        names = headings or [""] * len(cells)
        columns = [Column(c, cells[c], (), name) for c, name in enumerate(names)]
        return cls(columns, tuple(headings), line)

    @classmethod
    def of_tokens(
        cls, cells: Iterable[list[str]], opens: list[bool], headings: tuple[str, ...], line: int
    ) -> "Sample":
        """From columns of cells. It marks those that only number the tokens or sentences."""
        columns: list[Column] = []
        for place, own in enumerate(cells):
            column = Column(place, own, opens, headings[place] if headings else "")
            column.find_role(columns)
            columns.append(column)
            if column.role in ("sentence", "counter"):
                opens = list(map(max, opens, column.sentence_starts(column.role)))
        return cls(columns, headings, line)


def has_breaks(head: list[str]) -> bool:
    """Whether empty rows part sentences. One may only follow a title."""
    return sum(not line.strip(" \t,;|") for line in "\n".join(head).strip().split("\n")) > 1


def names_both(cells: Sequence[str]) -> bool:
    """Whether one is a heading for what is read, and one for its label."""
    kinds = LABEL_HEADINGS, f"{WORD_HEADINGS}|{TEXT_HEADINGS}"
    return all(any(is_heading(cell, kind) for cell in cells) for kind in kinds)


def _is_no_tag(cell: str, column: Sequence[str]) -> bool:
    values = sorted(set(column) - {""})
    if len(cell) < 3 or cell in values or outside_label([cell]) or split_tag(cell)[1]:
        return False
    kinds = (split_tag(x)[1].lower() or "\n" for x in values)
    return marks_entities(values) and not any(map(cell.lower().endswith, kinds))


def _holds_numbers(column: Sequence[str], least: int) -> bool:
    filled = [cell for cell in column[:50] if cell]
    return len(filled) >= least and sum(map(is_number, filled)) >= NEARLY_ALL * len(filled)


def is_header(
    cells: list[str], rows: list[list[str]], named: set[str], of_texts: bool = False
) -> bool:
    """Its cells are names that columns often have or that options gave, or unlike those below."""
    rows = [row for row in rows if len(row) == len(cells) and row != cells]
    pairs = list(zip(cells, zip(*rows, strict=True), strict=False))
    if names_both(cells) and (pairs or of_texts):
        labels = [cell in column for cell, column in pairs if is_heading(cell, LABEL_HEADINGS)]
        is_plain = of_texts and any(is_heading(cell, CLASS_HEADINGS) for cell in cells)
        return is_plain or cells[-1] == "POS" or not any(labels[-1:])  # pos may be a label too
    is_numbered = len(cells) > 2 and cells == list(map(str, range(len(cells))))  # as pandas does
    if pairs and (is_numbered or (named and named <= set(map(plain_heading, cells)))):
        return True
    if of_texts:
        if any(cell and cell in column for cell, column in pairs):
            return False
        if any(is_heading(cell, f"{LABEL_HEADINGS}|{TEXT_HEADINGS}") for cell in cells):
            return max(map(n_words, cells)) <= PROSE_WORDS
        is_terse = all(re.fullmatch(r"\s*(\w*|Unnamed: [0-9]+)\s*", cell) for cell in cells)
        return is_terse and len(cells) > 1 and len(rows) >= ENOUGH_ROWS
    least = 1 if any(is_heading(cell, CLASS_HEADINGS) for cell in cells) else A_FEW_ROWS
    above = [(cell, column) for cell, column in pairs if _holds_numbers(column, least)]
    n_named = sum(x not in c and not is_number(x) and any(map(str.isalpha, x)) for x, c in above)
    return len(cells) > 1 and (2 * n_named > len(above) or any(_is_no_tag(*x) for x in pairs))
