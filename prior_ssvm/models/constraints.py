"""The label sequences that a model may predict: its scheme's, and those that it was taught."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Flags
from ..data.sections import Sections, matrix_section
from ..data.tags.schemes import legal_paths
from .weights import Weights

Limits = tuple[Flags, Flags, Flags]  # which labels may start, follow as [from, to], and end
_EDGE = ""  # stands before a sequence and after it; no label is empty


@dataclass(frozen=True)
class Constraints:
    exceptions: frozenset[tuple[str, str]] = frozenset()  # pairs allowed despite the scheme

    def _listed(self, labels: Sequence[str]) -> Flags:
        """[from, to], with the edge after the labels."""
        place = {label: i for i, label in enumerate([*labels, _EDGE])}
        table = np.zeros((len(place), len(place)), bool)
        for first, second in self.exceptions:
            if first in place and second in place:
                table[place[first], place[second]] = True
        return table

    def _allowed(self, labels: Sequence[str], scheme: str) -> Flags:
        table = np.ones((len(labels) + 1, len(labels) + 1), bool)
        table[-1, :-1], table[:-1, :-1], table[:-1, -1] = legal_paths(labels, scheme)
        return table | self._listed(labels)

    def limits(self, labels: Sequence[str], scheme: str) -> Limits:
        table = self._allowed(labels, scheme)
        return table[-1, :-1].copy(), table[:-1, :-1].copy(), table[:-1, -1].copy()

    def allowing(self, data: Dataset, scheme: str) -> "Constraints":
        """With every pair of labels that the data holds."""
        names, k = [*data.labels, _EDGE], len(data.labels)
        gold = data.gold if data.unknown is None else np.where(data.unknown, -1, data.gold)
        tags = np.insert(gold, data.bounds, k)
        given = (tags[:-1] >= 0) & (tags[1:] >= 0)
        seen = np.zeros((k + 1, k + 1), bool)
        seen[tags[:-1][given], tags[1:][given]] = True
        pairs = np.argwhere(seen & ~self._allowed(data.labels, scheme)).tolist()
        return Constraints(self.exceptions | {(names[a], names[b]) for a, b in pairs})

    def sections(self, prefix: str, labels: Sequence[str]) -> Iterator[bytes]:
        names, table = (
            Names([*labels, _EDGE]),
            Weights.from_dense(self._listed(labels).astype(float)),
        )
        yield from matrix_section(f"{prefix}exceptions", names, names, *table.arrays)

    @classmethod
    def from_sections(cls, sections: Sections, prefix: str, labels: Sequence[str]) -> "Constraints":
        names = Names([*labels, _EDGE])
        firsts, seconds, _ = sections.matrix(f"{prefix}exceptions", names, False, names)
        return cls(frozenset((names[a], names[b]) for a, b in zip(firsts, seconds, strict=True)))
