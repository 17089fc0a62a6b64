"""Sets of labels as files spell them: a list in brackets, or labels joined by a separator."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..system.errors import DataError
from .dataset import Flags
from .schema import Schema
from .structures import MULTILABEL

_SEPARATORS = ",|;"
_RARER_SEPARATORS = "#+/& "
# An item of a list, and the space that parts it from the next where NumPy wrote no comma.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[0-9]+)(\s+(?=['"0-9]))?""")


def _as_python(cell: str) -> object:
    with_commas = _ITEM.sub(lambda found: f"{found[1]}," if found[2] else found[1], cell)
    return ast.literal_eval(with_commas)


def listed_labels(cell: str) -> list[str] | None:
    """Return the items of a list as JSON, Python, NumPy or a person writes it, or else None."""
    if not re.fullmatch(r"(?s)\s*([\[({].*[\])}]|set\(\))\s*", cell):
        return None

    parsers: list[Callable[[str], Any]] = [json.loads, _as_python]
    for parse in parsers:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = parse(cell.strip())
            is_collection = isinstance(items, list | tuple | set)
            if is_collection and all(isinstance(item, str | int) for item in items):
                labels = list(map(str, items))
                return sorted(labels) if isinstance(items, set) else labels

    unquoted = re.fullmatch(r"""\s*\[([^][{}"']+)\]\s*""", cell)
    return [item.strip() for item in unquoted[1].split(",")] if unquoted else None


def is_several(cell: str) -> bool:
    """Tell a list of quoted labels. A class may be named for an interval such as [0, 5]."""
    return cell[1:2] in ("'", '"') and len(listed_labels(cell) or ()) > 1


def _unused(signs: str, labels: Sequence[str]) -> list[str]:
    return [sign for sign in signs if not any(sign in label for label in labels)]


def separator_for(given: str | None, labels: Sequence[str]) -> str:
    """Return the sign that the user gave, or else the first that no label holds."""
    return given or [*_unused(_SEPARATORS, labels), "\t"][0]


def separator_of(schema: Schema, labels: Sequence[str]) -> str:
    return separator_for(schema.label_separator, labels)


def separator_in(cells: Sequence[str], schema: Schema, labels: Sequence[str]) -> str:
    """Return the sign that gives most labels in a model's answers, which it joins its own way."""
    known = set(labels)
    distinct = set(cells)

    def n_known(sign: str) -> int:
        return sum(part.strip() in known for cell in distinct for part in cell.split(sign))

    others = _unused(f"{_SEPARATORS}\t{_RARER_SEPARATORS}", labels)
    return max([separator_of(schema, labels), *others], key=n_known)


def joined_sets(flags: Flags, schema: Schema, labels: Sequence[str]) -> list[str]:
    separator = separator_of(schema, labels)
    return [separator.join(own) for own in MULTILABEL.named(flags, labels)]


def split_labels(cell: str, separator: str) -> list[str]:
    labels = listed_labels(cell)
    if labels is None:
        labels = cell.split(separator)
    return [label for label in labels if label.strip()]


def refuse_flags(items: Sequence[str]) -> None:
    """Refuse a row such as [0, 1, 0], which would give nearly every example the labels 0 and 1."""
    own = {item.strip().lower().removesuffix(".0") for item in items}
    if len(own) < len(items) and own <= {"0", "1", "true", "false"}:
        raise ValueError(
            "the labels are a row of flags; list the names or numbers of those that apply, "
            "or give each flag a column"
        )


class SetNumbering:
    """Turns sets of labels into rows of flags, numbering the labels as they arrive.

    is_held says that all the rows will be in memory together.
    """

    def __init__(self, path: str | None = None, is_held: bool = True) -> None:
        self.labels: dict[str, int] = {}
        self._path = path
        self._is_held = is_held
        self._n_held = 0

    def flags(
        self, sets: Iterable[Sequence[str]], places: np.ndarray, line: int | None = None
    ) -> Flags:
        """Return a row for each example. Example i has the set at places[i], or none for −1."""
        numbered = [[self.labels.setdefault(x, len(self.labels)) for x in own] for own in sets]
        check_size(len(self.labels), self._n_held + len(places), "examples", self._path, line)
        if self._is_held:
            self._n_held += len(places)

        table = np.zeros((len(numbered) + 1, len(self.labels)), bool)
        for row, own in zip(table, numbered, strict=False):
            row[own] = True
        return table[places]


def check_size(
    n_labels: int, count: int, counted: str, path: str | None, line: int | None = None
) -> None:
    """Refuse too many labels, or too many times the count of what is counted."""
    if n_labels > MULTILABEL.most_labels:
        cause = f"multi-label data may have up to {MULTILABEL.most_labels:,} labels"
    elif n_labels * count > MULTILABEL.most_cells:
        cause = (
            f"{n_labels:,} labels times {count:,} {counted} are over the limit of "
            f"{MULTILABEL.most_cells:,} for multi-label data"
        )
    else:
        return
    remedy = "leave out the rarest labels, or train a model for each group of them"
    raise DataError(cause, path, line, remedy=remedy)
