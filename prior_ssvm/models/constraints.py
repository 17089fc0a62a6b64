"""The label sequences that a model may predict: its scheme's, and those that it was taught."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Flags
from ..data.sections import Sections, matrix_section
from ..data.structures.joint import class_flags
from ..data.tags.schemes import legal_paths
from .weights import Weights

Limits = tuple[Flags, Flags, Flags]  # which labels may start, follow as [from, to], and end
_EDGE = ""  # stands before a sequence and after it; no label is empty


@dataclass(frozen=True)
class Constraints:
    exceptions: frozenset[tuple[str, str]] = frozenset()  # pairs allowed despite the scheme

    def _listed(self, labels: Sequence[str]) -> Flags:
        """Flag the exceptions by [from, to], with the edge after the labels."""
        ids = {label: i for i, label in enumerate([*labels, _EDGE])}
        table = np.zeros((len(ids), len(ids)), bool)
        for first, second in self.exceptions:
            if first in ids and second in ids:
                table[ids[first], ids[second]] = True
        return table

    def _allowed(self, labels: Sequence[str], scheme: str) -> Flags:
        """Flag the scheme's steps and the exceptions, laid out as by _listed."""
        may_start, may_follow, may_end = legal_paths(labels, scheme)
        table = np.ones((len(labels) + 1, len(labels) + 1), bool)
        table[-1, :-1] = may_start
        table[:-1, :-1] = may_follow
        table[:-1, -1] = may_end
        table[:-1][class_flags(labels)] = False  # A joint model lists what each class allows.
        return table | self._listed(labels)

    def limits(self, labels: Sequence[str], scheme: str) -> Limits:
        table = self._allowed(labels, scheme)
        return table[-1, :-1].copy(), table[:-1, :-1].copy(), table[:-1, -1].copy()

    def allowing(self, data: Dataset, scheme: str) -> "Constraints":
        """Return constraints that also allow every pair of labels that the data holds."""
        structure = data.schema.structure
        if structure.has_own_search:
            listed = self._listed(data.labels)[:-1, :-1]
            pairs = structure.allowed_pairs(data.gold, data.bounds, data.labels, listed)
            return self._with_exceptions(pairs, data.labels)

        unforeseen = _steps_in(data) & ~self._allowed(data.labels, scheme)
        return self._with_exceptions(unforeseen, [*data.labels, _EDGE])

    def _with_exceptions(self, pairs: Flags, names: Sequence[str]) -> "Constraints":
        more = {(names[first], names[second]) for first, second in np.argwhere(pairs).tolist()}
        return Constraints(self.exceptions | more)

    def sections(self, prefix: str, labels: Sequence[str]) -> Iterator[bytes]:
        names = Names([*labels, _EDGE])
        table = Weights.from_dense(self._listed(labels).astype(float))
        yield from matrix_section(f"{prefix}exceptions", names, names, *table.arrays)

    @classmethod
    def from_sections(cls, sections: Sections, prefix: str, labels: Sequence[str]) -> "Constraints":
        names = Names([*labels, _EDGE])
        firsts, seconds, _ = sections.matrix(f"{prefix}exceptions", names, False, names)
        return cls(frozenset((names[a], names[b]) for a, b in zip(firsts, seconds, strict=True)))


def _steps_in(data: Dataset) -> Flags:
    """Flag the steps between known labels by [from, to], with the edge after the labels."""
    edge = len(data.labels)
    gold = data.gold if data.unknown is None else np.where(data.unknown, -1, data.gold)
    tags = np.insert(gold, data.bounds, edge)
    is_known = (tags[:-1] >= 0) & (tags[1:] >= 0)

    steps = np.zeros((edge + 1, edge + 1), bool)
    steps[tags[:-1][is_known], tags[1:][is_known]] = True
    return steps
