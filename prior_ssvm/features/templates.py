"""Feature templates: CRF++'s syntax, with functions and a wildcard column, and Wapiti's."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._native.columns import number_cells
from .._native.expansion import Expander
from .._native.names import Names
from ..data.blocks import display_name, utf8_blocks
from ..data.dataset import Flags, Offsets
from ..data.examples import Sparse
from ..data.tokens import Tokens, Words
from ..system.errors import DataError

if TYPE_CHECKING:
    from .wapiti import Command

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


def _parse_rule(line: str) -> tuple[list[str], Sequence["Macro | Command"]]:
    """The texts around the macros, and the macros."""
    if line[0] in "ub*":
        from .wapiti import parse_pattern

        return parse_pattern(line)
    if line[0] not in "UB":
        raise ValueError("a template line starts with U, B or #, or Wapiti's u, b or *")
    parts = re.split(_MACRO, line)
    for text in parts[0::2]:
        if stray := re.search(r"%[A-Za-z]*\[|%x", text):
            raise ValueError(f"{stray[0]!r} is not a macro of the form %x[row,column]")
    return parts[0::2], [_parse_macro(arguments) for arguments in parts[1::2]]


def _is_transition(line: str) -> bool:
    return line[0] in "Bb" and "%" not in line


def transition_lines(lines: Sequence[str]) -> list[str]:
    """A plain * gives transitions as well as a feature of every token."""
    return [line for line in lines if line[0] in "Bb*" and "%" not in line]


def has_transitions(lines: Sequence[str]) -> bool:
    return bool(transition_lines(lines))


def pair_lines(lines: Sequence[str]) -> list[str]:
    """Those whose features weigh pairs of labels."""
    return [line for line in lines if line[0] in "Bb*" and "%" in line]


def feature_roles(lines: Sequence[str], features: Names) -> tuple[Flags, Flags] | None:
    """Which features weigh single labels, and which weigh pairs. None if none weighs pairs."""
    if not (starts := tuple(line.partition("%")[0] for line in pair_lines(lines))):
        return None
    plain = set(transition_lines(lines))
    kinds = np.array([n[0] if n.startswith(starts) and n not in plain else "U" for n in features])
    return ~np.isin(kinds, ["B", "b"]), kinds != "U"


def columns_read(lines: Sequence[str]) -> int:
    return 1 + max((m.column for line in lines for m in _parse_rule(line)[1]), default=0)


def _is_wapiti(line: str) -> bool:
    """Whether only Wapiti would read the line."""
    return line[0] in "ub*" or any(f"%{x}" in line for x in ("X[", "t[", "T[", "m[", "M[", "x[@"))


def _as_wapiti_reads(line: str) -> str:
    line = line.partition("#")[0].rstrip(" \t")
    return line[0].lower() + line[1:]


def _in_dialect(lines: list[str]) -> list[str]:
    """A file with any of Wapiti's syntax is read as Wapiti reads it, unless it needs ours too."""
    if not any(map(_is_wapiti, lines)):
        return lines
    mixed = any(re.search(r"%x\[[^\]]*(,[^\]]*,|\*)", line) for line in lines)
    return [line if mixed and not _is_wapiti(line) else _as_wapiti_reads(line) for line in lines]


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
        numbers, lines = [number for number, _ in kept], _in_dialect([line for _, line in kept])
        for number, line in zip(numbers, lines, strict=True):
            try:
                _parse_rule(line)
            except ValueError as error:
                raise DataError(str(error), path, number) from None
        if all(map(_is_transition, lines)):
            raise DataError("the template has no U line, so it gives no features", path)
        return cls(tuple(lines), path, tuple(numbers))

    @classmethod
    def read(cls, path: str | None = None) -> "Template":
        """A template file, or the built-in one."""
        path = path or os.path.join(os.path.dirname(__file__), "default.template")
        blocks = utf8_blocks(path, "a template must be saved as UTF-8 text")
        lines = (pair for b in blocks for pair in enumerate(b.lines(), b.first_line))
        return cls.parse(lines, display_name(path))

    def for_columns(self, n_columns: int) -> tuple[str, ...]:
        """Repeat each wildcard line for every column after the first, and check the others."""
        lines = []
        for number, line in zip(self.line_numbers, self.lines, strict=True):
            columns = [m.column for m in _parse_rule(line)[1]]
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
                lines.append((number, f"{line[0]}{column}.{filled[1:]}"))
        return Template.parse(lines, self.path).lines


class TemplateExpander:
    """Applies a template to sentences, remembering the words it has seen."""

    def __init__(self, lines: Sequence[str], features: Names, grow: bool) -> None:
        rules = [_parse_rule(line) for line in lines if not _is_transition(line)]
        commands = (m for _, macros in rules for m in macros if not isinstance(m, Macro))
        self._commands = list(dict.fromkeys(commands))
        self._rules = [(texts, list(map(self._macro, macros))) for texts, macros in rules]
        self._features, self._grow = features, grow
        if rules:
            self._forget()

    def _macro(self, macro: "Macro | Command") -> Macro:
        """The columns of Wapiti's commands come before the data's."""
        if isinstance(macro, Macro):
            return macro._replace(column=len(self._commands) + macro.column)
        return Macro(0, self._commands.index(macro), ())

    def _forget(self) -> None:
        self._expander = Expander(self._rules, self._features, self._grow)
        if self._commands:
            from .wapiti import CommandColumns

            self._results = CommandColumns(self._commands, self._expander.cells)

    def expand(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words]:
        if not self._grow and len(self._expander.cells) > _CACHED_CELLS:  # keeps tagging flat
            self._forget()
        vocabulary = self._expander.cells
        cells = np.stack([number_cells(tokens.text, spans, vocabulary) for spans in tokens.columns])
        read = np.stack([*self._results.of(cells, bounds), *cells]) if self._commands else cells
        ids = self._expander.expand(read, bounds)
        starts = np.arange(len(ids) + 1, dtype=np.int64) * len(self._rules)
        return Sparse(starts, ids.ravel()), Words(vocabulary, cells[0])
