"""Feature templates: CRF++'s syntax, with functions of a cell and a wildcard column."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._native.columns import number_cells
from .._native.expansion import Expander
from .._native.names import Names
from ..data.blocks import display_name, read_blocks
from ..data.dataset import Offsets
from ..data.formats.parser import Sparse
from ..data.tokens import Tokens, Words
from ..system.errors import DataError

_MACRO = r"%x\[([^\]]*)\]"
_REACH = 8
_CACHED_CELLS = 100_000


class Macro(NamedTuple):
    row: int
    column: int  # −1 for the wildcard
    functions: tuple[tuple[str, int], ...]


def _parse_macro(arguments: str) -> Macro:
    found = re.fullmatch(
        r"([-+]?[0-9]{1,9}),([0-9]{1,9}|\*)((?:,[^,]*)*)", arguments.replace(" ", "")
    )
    if not found:
        raise ValueError(f"expected %x[row,column], found %x[{arguments}]")
    if abs(int(found[1])) > _REACH:
        raise ValueError(f"row {found[1]} is outside -{_REACH} to {_REACH}")
    functions = []
    for name in found[3].split(",")[1:]:
        if not re.fullmatch(r"lower|shape|(prefix|suffix)[1-9][0-9]{0,2}", name):
            raise ValueError(f"unknown function {name!r}; use lower, shape, prefixN or suffixN")
        stem = name.rstrip("0123456789")
        functions.append((stem, int(name[len(stem) :] or 0)))
    return Macro(int(found[1]), -1 if found[2] == "*" else int(found[2]), tuple(functions))


def _parse_rule(line: str) -> tuple[list[str], list[Macro]]:
    """The texts around the macros, and the macros."""
    if line.startswith("B"):
        raise ValueError("features of label pairs are not supported; a plain B gives transitions")
    if not line.startswith("U"):
        raise ValueError("a template line starts with U, B or #")
    parts = re.split(_MACRO, line)
    for text in parts[0::2]:
        if stray := re.search(r"%[A-Za-z]*\[|%x", text):
            raise ValueError(f"{stray[0]!r} is not a macro of the form %x[row,column]")
    return parts[0::2], [_parse_macro(arguments) for arguments in parts[1::2]]


def _is_transition(line: str) -> bool:
    return line.startswith("B") and "%" not in line


def has_transitions(lines: Sequence[str]) -> bool:
    return any(map(_is_transition, lines))


@dataclass(frozen=True)
class Template:
    lines: tuple[str, ...]
    path: str | None = field(default=None, compare=False)
    line_numbers: tuple[int, ...] = field(default=(), compare=False)

    @classmethod
    def parse(cls, numbered_lines: Iterable[tuple[int, str]], path: str | None) -> "Template":
        stripped = ((number, line.strip(" \t")) for number, line in numbered_lines)
        # The copies of a wildcard line share its number.
        kept = [(number, line) for number, line in stripped if line and line[0] != "#"]
        for number, line in kept:
            try:
                if not _is_transition(line):
                    _parse_rule(line)
            except ValueError as error:
                raise DataError(str(error), path, number) from None
        if all(_is_transition(line) for _, line in kept):
            raise DataError("the template has no U line, so it gives no features", path)
        numbers, lines = zip(*kept, strict=True)
        return cls(lines, path, numbers)

    @classmethod
    def read(cls, path: str | None = None) -> "Template":
        """A template file, or the built-in one."""
        path = path or os.path.join(os.path.dirname(__file__), "default.template")
        lines = (pair for b in read_blocks(path) for pair in enumerate(b.lines(), b.first_line))
        return cls.parse(lines, display_name(path))

    def for_columns(self, n_columns: int) -> tuple[str, ...]:
        """Repeat each wildcard line for every column after the first, and check the others."""
        lines = []
        for number, line in zip(self.line_numbers, self.lines, strict=True):
            columns = [] if _is_transition(line) else [m.column for m in _parse_rule(line)[1]]
            if max(columns, default=0) >= n_columns:
                raise DataError(
                    f"there is no column {max(columns)}: columns count from 0, and the data has "
                    f"{n_columns} besides the label",
                    self.path,
                    number,
                )
            if -1 not in columns:
                lines.append((number, line))
                continue
            for column in range(1, n_columns):
                filled = re.sub(r"(%x\[[^,]*, *)\*", rf"\g<1>{column}", line)
                lines.append((number, f"U{column}.{filled[1:]}"))
        return Template.parse(lines, self.path).lines


class TemplateExpander:
    """Applies a template to sentences, remembering the words it has seen."""

    def __init__(self, lines: Sequence[str], features: Names, grow: bool) -> None:
        self._rules = [_parse_rule(line) for line in lines if not _is_transition(line)]
        self._features, self._grow = features, grow
        self._expander = Expander(self._rules, features, grow)

    def expand(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words]:
        if not self._grow and len(self._expander.cells) > _CACHED_CELLS:  # keeps tagging flat
            self._expander = Expander(self._rules, self._features, False)
        vocabulary = self._expander.cells
        cells = np.stack([number_cells(tokens.text, spans, vocabulary) for spans in tokens.columns])
        ids = self._expander.expand(cells, bounds)
        starts = np.arange(len(ids) + 1, dtype=np.int64) * len(self._rules)
        return Sparse(starts, ids.ravel()), Words(vocabulary, cells[0])
