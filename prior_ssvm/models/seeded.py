"""Weights kept as a prior's table, a mixture of its columns, and a change.

    weights = table × mixture + change

Written out, each seeded label would repeat most of the prior's table.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._native.names import Names
from ..data.dataset import Ids
from ..data.sections import matrix_section
from .weights import Mixture, Weights


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Names for columns. Those that are taken get primes."""
    taken = Names()
    for name in names:
        while taken.get(name) >= 0:
            name += "'"
        taken.add(name)
    return tuple(taken)


@dataclass(frozen=True, eq=False)
class SeededWeights:
    columns: tuple[str, ...]
    table: Weights  # [feature, column]
    mixture: Weights  # [column, label]
    change: Weights  # [feature, label], with the whole of the transitions

    @cached_property
    def weights(self) -> Weights:
        return self.table.times(self.mixture, self.change)

    def shortened(self) -> "SeededWeights":
        """A column that feeds only one label saves nothing, so it joins the change. Otherwise
        every round of adapting would add the last one's change to the table."""
        stays = np.diff(self.mixture.starts) > 1
        rest = self.mixture.with_values(self.mixture.values * ~stays[self.mixture.features])
        old = np.flatnonzero(stays)
        moved = Mixture(len(old), old, np.arange(len(old)), np.ones(len(old)))
        return SeededWeights(
            tuple(self.columns[k] for k in old),
            self.table.mixed(moved),
            self.mixture.rows(old),
            self.table.times(rest, self.change),
        )

    def rows(self, features: Ids) -> "SeededWeights":
        return replace(self, table=self.table.rows(features), change=self.change.rows(features))

    def sections(
        self, prefix: str, features: Names, labels: Names, threads: int
    ) -> Iterator[bytes]:
        """Besides [weights], which holds the change."""
        columns = Names(self.columns)
        yield from matrix_section(f"{prefix}seeds", columns, labels, *self.mixture.arrays)
        yield from matrix_section(
            f"{prefix}seed-weights", features, columns, *self.table.arrays, threads
        )
