"""Losses that depend on which label is taken for which."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..data.blocks import display_name, utf8_blocks
from ..data.dataset import Reals
from ..data.in_memory import label_text
from ..system.errors import DataError

MOST_LABELS = 5000
_MOST_COST = 1e12


def _check_count(labels: Sequence[str]) -> None:
    if len(labels) > MOST_LABELS:
        raise DataError(
            f"{len(labels):,} labels are over the limit of {MOST_LABELS:,} for losses by label pair"
        )


def squared_differences(labels: Sequence[str]) -> Reals:
    """Return the losses of SVM-multiclass's -l 1, for classes that are numbers."""
    _check_count(labels)
    for label in labels:
        if not re.fullmatch(r"[-+]?[0-9]{1,6}", label):
            raise DataError(f"-l 1 needs classes that are small whole numbers, not {label[:60]!r}")

    numbers = np.array(labels, float)
    return np.square(numbers[:, None] - numbers)


class _Cost(NamedTuple):
    gold: str
    other: str
    cost: Any
    line: int | None


def _fields(line: str) -> list[str]:
    """Split a line at its tabs or, if it has none, at its spaces."""
    fields = line.split("\t") if "\t" in line else line.split()
    return [field.strip() for field in fields if field.strip()]


def _is_comment(line: str, fields: list[str]) -> bool:
    """Say whether a line begins with # and is no cost, since a label may begin so too."""
    is_cost = len(fields) == 3 and re.match(r"[-+.]*[0-9]", fields[2]) is not None
    return line.startswith("#") and not is_cost


def _costs_in(path: str) -> Iterator[_Cost]:
    for block in utf8_blocks(path, "a file of costs must be saved as UTF-8 text"):
        for number, line in enumerate(block.lines(), block.first_line):
            line = unicodedata.normalize("NFC", line).strip()
            fields = _fields(line)
            if not line or _is_comment(line, fields):
                continue
            if len(fields) != 3:
                cause = f"expected GOLD PREDICTED COST, found {line[:60]!r}"
                raise DataError(cause, display_name(path), number)
            yield _Cost(fields[0], fields[1], fields[2], number)


def _is_pair(key: Any) -> bool:
    return isinstance(key, tuple) and len(key) == 2


@dataclass(frozen=True)
class LabelCosts:
    """The costs of some mistakes. One that is not listed costs 1."""

    costs: tuple[_Cost, ...]
    path: str | None

    @classmethod
    def of(cls, given: Any) -> "LabelCosts":
        """Read costs from a file, or from a mapping of (gold, predicted) to cost."""
        if isinstance(given, str | os.PathLike):
            path = os.fspath(given)
            return cls._checked(_costs_in(path), display_name(path))

        if not isinstance(given, Mapping) or not all(map(_is_pair, given)):
            raise DataError("label_costs must be a path, or map (gold, predicted) to a cost")
        costs = (_Cost(label_text(a), label_text(b), cost, None) for (a, b), cost in given.items())
        return cls._checked(costs, None)

    @classmethod
    def _checked(cls, costs: Iterable[_Cost], path: str | None) -> "LabelCosts":
        checked = []
        for entry in costs:
            try:
                cost = float(entry.cost)
            except (TypeError, ValueError):
                cost = math.nan
            if not 0 <= cost <= _MOST_COST:
                cause = f"a cost is a number from 0 to {_MOST_COST:g}, not {entry.cost!r:.60}"
                raise DataError(cause, path, entry.line)
            checked.append(entry._replace(cost=cost))

        if not checked:
            raise DataError("no costs are given", path)
        return cls(tuple(checked), path)

    def __call__(self, labels: Sequence[str]) -> Reals:
        """Return the costs [gold, other] of these labels."""
        _check_count(labels)
        places = {label: i for i, label in enumerate(labels)}

        matrix = 1 - np.eye(len(labels))
        listed = set()
        for gold, other, cost, line in self.costs:
            pair = self._place(gold, places, line), self._place(other, places, line)
            if pair[0] == pair[1] and cost:
                raise DataError("the right label must cost 0", self.path, line)
            if pair in listed and matrix[pair] != cost:
                raise DataError("this pair was given another cost before", self.path, line)
            matrix[pair] = cost
            listed.add(pair)
        return matrix

    def _place(self, label: str, places: Mapping[str, int], line: int | None) -> int:
        """Find a label. A number may be written with a plus sign that the data's lacks."""
        for spelling in (label, re.sub(r"^\+(?=[0-9]+$)", "", label)):
            if spelling in places:
                return places[spelling]
        raise DataError(f"the data has no label {label[:60]!r}", self.path, line)
