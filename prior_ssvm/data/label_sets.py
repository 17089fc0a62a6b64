"""Sets of labels as files spell them: a list in brackets, or labels joined by a separator."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from ..system.errors import DataError
from .dataset import Flags
from .schema import Schema
from .structures import MULTILABEL

_SEPARATORS = ",|;"
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[0-9]+)(\s+(?=['"0-9]))?""")


def _as_python(cell: str) -> object:
    """NumPy writes no commas, and Python would then join the strings into one."""
    return ast.literal_eval(_ITEM.sub(lambda found: found[1] + "," * bool(found[2]), cell))


def listed_labels(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python, NumPy or a person writes it, or else None."""
    if not re.fullmatch(r"(?s)\s*([\[({].*[\])}]|set\(\))\s*", cell):
        return None
    parsers: list[Callable[[str], object]] = [json.loads, _as_python]
    for parse in parsers:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = parse(cell.strip())
            if isinstance(items, list | tuple | set) and all(
                isinstance(x, str | int) for x in items
            ):
                return (sorted if isinstance(items, set) else list)(map(str, items))
    typed = re.fullmatch(r"""\s*\[([^][{}"']+)\]\s*""", cell)
    return [item.strip() for item in typed[1].split(",")] if typed else None


def is_several(cell: str) -> bool:
    """A class may be named for an interval such as [0, 5], so the items must be quoted."""
    return cell[1:2] in ("'", '"') and len(listed_labels(cell) or ()) > 1


def separator_of(schema: Schema, labels: Sequence[str]) -> str:
    """Unless the user gave one, the first that no label holds."""
    free = (sign for sign in _SEPARATORS if not any(sign in label for label in labels))
    return schema.label_separator or next(free, "\t")


def separator_in(cells: Sequence[str], schema: Schema, labels: Sequence[str]) -> str:
    """Of a model's answers, which it joins in its own way: the sign that gives most labels."""
    known, distinct = set(labels), set(cells)

    def n_known(sign: str) -> int:
        return sum(part.strip() in known for cell in distinct for part in cell.split(sign))

    free = (sign for sign in (*_SEPARATORS, *"\t+/& ") if not any(sign in x for x in labels))
    return max([separator_of(schema, labels), *free], key=n_known)


def joined_sets(flags: Flags, schema: Schema, labels: Sequence[str]) -> list[str]:
    return list(map(separator_of(schema, labels).join, MULTILABEL.named(flags, labels)))


def split_labels(cell: str, separator: str) -> list[str]:
    listed = listed_labels(cell)
    return [x for x in (cell.split(separator) if listed is None else listed) if x.strip()]


def refuse_flags(items: Sequence[str]) -> None:
    """A row such as [0, 1, 0] would give nearly every example the two labels 0 and 1."""
    own = {item.strip().lower().removesuffix(".0") for item in items}
    if len(own) < len(items) and own <= {"0", "1", "true", "false"}:
        raise ValueError(
            "the labels are a row of flags; list the names or numbers of those that apply, "
            "or give each flag a column"
        )


def joined_label(labels: Sequence[str]) -> tuple[str, str] | None:
    """A label that looks like several, and the sign that joins them."""
    known = set(labels)
    for sign in (*_SEPARATORS, *"+/& "):
        enough = any if sign in _SEPARATORS else all
        for label in labels:
            if sign in label and enough(part.strip() in known for part in label.split(sign)):
                return label, sign
    return None


class SetNumbering:
    """Turns sets of labels into rows of flags, numbering the labels as they arrive."""

    def __init__(self, path: str | None = None, is_held: bool = True) -> None:
        """is_held: whether all the rows will be in memory together."""
        self.labels: dict[str, int] = {}
        self._path, self._is_held, self._n_examples = path, is_held, 0

    def flags(
        self, sets: Iterable[Sequence[str]], places: np.ndarray, line: int | None = None
    ) -> Flags:
        """Example i has the set at places[i], and none if that is −1."""
        numbered = [[self.labels.setdefault(x, len(self.labels)) for x in each] for each in sets]
        self._n_examples = self._n_examples * self._is_held + len(places)
        check_size(len(self.labels), self._n_examples, "examples", self._path, line)
        table = np.zeros((len(numbered) + 1, len(self.labels)), bool)
        for row, own in zip(table, numbered, strict=False):
            row[own] = True
        return table[places]


def check_size(
    n_labels: int, count: int, counted: str, path: str | None, line: int | None = None
) -> None:
    if n_labels > MULTILABEL.most_labels:
        cause = f"multi-label data may have up to {MULTILABEL.most_labels:,} labels"
    elif n_labels * count > MULTILABEL.most_cells:
        cause = f"{n_labels:,} labels times {count:,} {counted} are over the limit of "
        cause += f"{MULTILABEL.most_cells:,} for multi-label data"
    else:
        return
    remedy = "leave out the rarest labels, or train a model for each group of them"
    raise DataError(cause, path, line, remedy=remedy)
