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


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return the names, with primes added to those that came before."""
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
        """Move into the change each column that feeds only one label, and so saves nothing.

        Otherwise every round of adapting would add the last one's change to the table.
        """
        is_shared = np.diff(self.mixture.starts) > 1
        shared = np.flatnonzero(is_shared)
        selection = Mixture(len(shared), shared, np.arange(len(shared)), np.ones(len(shared)))
        unshared = self.mixture.with_values(self.mixture.values * ~is_shared[self.mixture.features])
        return SeededWeights(
            columns=tuple(self.columns[column] for column in shared),
            table=self.table.mixed(selection),
            mixture=self.mixture.rows(shared),
            change=self.table.times(unshared, self.change),
        )

    def rows(self, features: Ids) -> "SeededWeights":
        taken = replace(self, table=self.table.rows(features), change=self.change.rows(features))
        if "weights" in vars(self):  # Copying the product is quicker than working it out again.
            vars(taken)["weights"] = self.weights.rows(features)
        return taken

    def sections(
        self, prefix: str, features: Names, labels: Names, threads: int
    ) -> Iterator[bytes]:
        """Yield the mixture and the table. The change goes in [weights]."""
        columns = Names(self.columns)
        yield from matrix_section(f"{prefix}seeds", columns, labels, *self.mixture.arrays)
        yield from matrix_section(
            f"{prefix}seed-weights", features, columns, *self.table.arrays, threads
        )
