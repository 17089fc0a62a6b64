"""A table's first rows as columns, and whether the very first names them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..cells import is_number, n_words
from ..headings import (
    CLASS_HEADINGS,
    LABEL_HEADINGS,
    TEXT_HEADINGS,
    WEAKER_TEXT_HEADINGS,
    WORD_HEADINGS,
    is_heading,
    plain_heading,
)
from ..tags.spelling import marks_entities, outside_label, split_tag
from ..thresholds import A_FEW_ROWS, ENOUGH_ROWS, NEARLY_ALL, PROSE_WORDS
from .column import Column

_Pairs = list[tuple[str, Sequence[str]]]  # each of a row's cells, with the column below it


class Sample(NamedTuple):
    columns: list[Column]
    headings: tuple[str, ...]  # empty if the table has no header
    line: int  # of the first row

    @classmethod
    def of(
        cls, rows: Sequence[Sequence[str]], headings: Sequence[str] = (), line: int = 0
    ) -> "Sample":
        cells = list(zip(*rows, strict=True)) or [() for _ in headings]
        names = headings or [""] * len(cells)
        columns = [Column(place, cells[place], (), name) for place, name in enumerate(names)]
        return cls(columns, tuple(headings), line)

    @classmethod
    def of_tokens(
        cls, cells: Iterable[list[str]], opens: list[bool], headings: tuple[str, ...], line: int
    ) -> "Sample":
        """Take columns of cells, and mark those that only number the tokens or sentences."""
        columns: list[Column] = []
        for place, own in enumerate(cells):
            column = Column(place, own, opens, headings[place] if headings else "")
            column.find_role(columns)
            columns.append(column)
            if column.role in ("sentence", "counter"):
                opens = list(map(max, opens, column.sentence_starts(column.role)))
        return cls(columns, headings, line)


def names_both(cells: Sequence[str]) -> bool:
    """Tell whether one cell is a heading for what is read, and one for its label."""
    kinds = LABEL_HEADINGS, f"{WORD_HEADINGS}|{TEXT_HEADINGS}"
    return all(any(is_heading(cell, kind) for cell in cells) for kind in kinds)


def is_header(
    cells: list[str], rows: list[list[str]], named: set[str], of_texts: bool = False
) -> bool:
    """Tell whether the cells are usual headings or those in named, or are unlike the rows below."""
    rows = [row for row in rows if len(row) == len(cells) and row != cells]
    pairs: _Pairs = list(zip(cells, zip(*rows, strict=True), strict=False))

    if names_both(cells) and (pairs or of_texts):
        if of_texts and any(is_heading(cell, CLASS_HEADINGS) for cell in cells):
            return True
        # A heading such as pos may be a label too, and then it returns below.
        returns = [cell in column for cell, column in pairs if is_heading(cell, LABEL_HEADINGS)]
        return cells[-1] == "POS" or not any(returns[-1:])

    is_numbered = len(cells) > 2 and cells == list(map(str, range(len(cells))))  # as pandas does
    is_named = bool(named) and named <= set(map(plain_heading, cells))
    if pairs and (is_numbered or is_named):
        return True
    return _heads_texts(cells, pairs, len(rows)) if of_texts else _is_unlike_below(cells, pairs)


def _heads_texts(cells: list[str], pairs: _Pairs, n_rows: int) -> bool:
    if any(cell and cell in column for cell, column in pairs):
        return False
    usual = f"{LABEL_HEADINGS}|{TEXT_HEADINGS}|{WEAKER_TEXT_HEADINGS}"
    if any(is_heading(cell, usual) for cell in cells):
        return max(map(n_words, cells)) <= PROSE_WORDS
    is_terse = all(re.fullmatch(r"\s*(\w*|Unnamed: [0-9]+)\s*", cell) for cell in cells)
    return is_terse and len(cells) > 1 and n_rows >= ENOUGH_ROWS


def _is_unlike_below(cells: list[str], pairs: _Pairs) -> bool:
    """Tell whether words stand above numbers, or something that is no tag above tags."""
    if len(cells) < 2:
        return False

    names_class = any(is_heading(cell, CLASS_HEADINGS) for cell in cells)
    least = 1 if names_class else A_FEW_ROWS
    above_numbers = [(cell, column) for cell, column in pairs if _holds_numbers(column, least)]
    n_named = sum(
        cell not in column and not is_number(cell) and any(map(str.isalpha, cell))
        for cell, column in above_numbers
    )
    if 2 * n_named > len(above_numbers):
        return True
    return any(_is_no_tag(cell, column) for cell, column in pairs)


def _holds_numbers(column: Sequence[str], least: int) -> bool:
    filled = [cell for cell in column[:50] if cell]
    return len(filled) >= least and sum(map(is_number, filled)) >= NEARLY_ALL * len(filled)


def _is_no_tag(cell: str, column: Sequence[str]) -> bool:
    values = sorted(set(column) - {""})
    if len(cell) < 3 or cell in values or outside_label([cell]) or split_tag(cell)[1]:
        return False
    types = tuple(kind.lower() for _, kind in map(split_tag, values) if kind)
    return marks_entities(values) and not cell.lower().endswith(types)
