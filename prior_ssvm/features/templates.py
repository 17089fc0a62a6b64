"""Feature templates: their files, in CRF++'s syntax or Wapiti's, and what their lines mean."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from .._native.names import Names
from .._native.template import CompiledTemplate
from ..data.blocks import display_name, utf8_blocks
from ..data.dataset import Flags
from ..system.errors import DataError
from .macros import WILDCARD, Rule, parse_line

_ONLY_IN_WAPITI = ("%X[", "%t[", "%T[", "%m[", "%M[", "%x[@")
_ONLY_IN_OURS = r"%x\[[^\]]*(,[^\]]*,|\*)"  # a function, or the wildcard


def _parse_rule(line: str) -> Rule:
    if line[0] in "ub*":
        from .wapiti import parse_pattern

        return parse_pattern(line)
    if line[0] not in "UB":
        raise ValueError("a template line starts with U, B or #, or Wapiti's u, b or *")
    return parse_line(line)


def _is_transition(line: str) -> bool:
    return line[0] in "Bb" and "%" not in line


def feature_rules(lines: Sequence[str]) -> list[Rule]:
    """Parse the lines that give each token a feature."""
    return [_parse_rule(line) for line in lines if not _is_transition(line)]


@lru_cache(16)
def compiled(lines: tuple[str, ...], folds: bool) -> CompiledTemplate:
    return CompiledTemplate(feature_rules(lines), folds)


def rule_heads(lines: Sequence[str]) -> Names:
    """Return the distinct texts with which the names of the template's features start."""
    return Names(rule.texts[0] for rule in feature_rules(lines))


def transition_lines(lines: Sequence[str]) -> list[str]:
    """Return the lines that ask for transitions. A plain * also gives every token a feature."""
    return [line for line in lines if line[0] in "Bb*" and "%" not in line]


def has_transitions(lines: Sequence[str]) -> bool:
    return bool(transition_lines(lines))


def pair_lines(lines: Sequence[str]) -> list[str]:
    """Return the lines whose features weigh pairs of labels."""
    return [line for line in lines if line[0] in "Bb*" and "%" in line]


def feature_roles(lines: Sequence[str], features: Names) -> tuple[Flags, Flags] | None:
    """Flag the features that weigh single labels, and those that weigh pairs, if any do."""
    heads = tuple(line.partition("%")[0] for line in pair_lines(lines))
    if not heads:
        return None

    plain = set(transition_lines(lines))
    kinds = np.array([n[0] if n.startswith(heads) and n not in plain else "U" for n in features])
    return ~np.isin(kinds, ["B", "b"]), kinds != "U"


def columns_read(lines: Sequence[str]) -> int:
    columns = (macro.column for line in lines for macro in _parse_rule(line).macros)
    return 1 + max(columns, default=0)


def _is_wapiti(line: str) -> bool:
    """Tell whether only Wapiti would read the line."""
    return line[0] in "ub*" or any(command in line for command in _ONLY_IN_WAPITI)


def _as_wapiti_reads(line: str) -> str:
    line = line.partition("#")[0].rstrip(" \t")
    return line[0].lower() + line[1:]


def _in_dialect(lines: list[str]) -> list[str]:
    """Read a file with any of Wapiti's syntax as Wapiti does, unless it needs ours too."""
    if not any(map(_is_wapiti, lines)):
        return lines
    if any(re.search(_ONLY_IN_OURS, line) for line in lines):
        return [_as_wapiti_reads(line) if _is_wapiti(line) else line for line in lines]
    return [_as_wapiti_reads(line) for line in lines]


@dataclass(frozen=True)
class Template:
    lines: tuple[str, ...]
    path: str | None = field(default=None, compare=False)
    line_numbers: tuple[int, ...] = field(default=(), compare=False)

    @classmethod
    def parse(cls, numbered_lines: Iterable[tuple[int, str]], path: str | None) -> "Template":
        stripped = ((number, line.strip(" \t")) for number, line in numbered_lines)
        kept = [(number, line) for number, line in stripped if line and line[0] != "#"]
        numbers = [number for number, _ in kept]  # the copies of a wildcard line share one
        lines = _in_dialect([line for _, line in kept])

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
        """Read a template file, or the built-in one."""
        path = path or os.path.join(os.path.dirname(__file__), "default.template")
        blocks = utf8_blocks(path, "a template must be saved as UTF-8 text")
        lines = (pair for b in blocks for pair in enumerate(b.lines(), b.first_line))
        return cls.parse(lines, display_name(path))

    def for_columns(self, n_columns: int) -> tuple[str, ...]:
        """Repeat each wildcard line for every column after the first, and check the others."""
        lines = []
        for number, line in zip(self.line_numbers, self.lines, strict=True):
            columns = [macro.column for macro in _parse_rule(line).macros]
            if max(columns, default=0) >= n_columns:
                raise DataError(
                    f"there is no column {max(columns)}: columns count from 0, and the data has "
                    f"{n_columns} besides the label",
                    self.path,
                    number,
                )
            if WILDCARD not in columns:
                lines.append((number, line))
                continue
            for column in range(1, n_columns):
                filled = re.sub(r"(%x\[[^,]*, *)\*", rf"\g<1>{column}", line)
                lines.append((number, f"{line[0]}{column}.{filled[1:]}"))
        return Template.parse(lines, self.path).lines
