"""Weights kept as a prior's table, a mixture of its columns, and a change.

    weights = table × mixture + change

Written out, each seeded label would repeat most of the prior's table.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._native.names import Names
from ..data.dataset import Ids
from ..data.sections import matrix_section
from .weights import Weights


@dataclass(frozen=True, eq=False)
class SeededWeights:
    columns: tuple[str, ...]
    table: Weights  # [feature, column]
    mixture: Weights  # [column, label]
    change: Weights  # [feature, label], with the whole of the transitions

    @cached_property
    def weights(self) -> Weights:
        return self.table.times(self.mixture, self.change)

    def rows(self, features: Ids) -> "SeededWeights":
        return replace(self, table=self.table.rows(features), change=self.change.rows(features))

    def as_table(self, labels: tuple[str, ...]) -> tuple[tuple[str, ...], Weights, Weights]:
        """(columns, table, mixture) for the same weights, with the change as further columns."""
        n, k, columns = len(self.columns), len(labels), Names(self.columns)
        for label in labels:
            while columns.get(label) >= 0:
                label += "'"
            columns.add(label)
        change = self.change
        moved = Weights(n + k, change.starts, change.labels + np.int32(n), change.values)
        table = replace(self.table, n_labels=n + k).plus(moved)
        return tuple(columns), table, self.mixture.followed_by(Weights.identity(k))

    def sections(
        self, prefix: str, features: Names, labels: Names, threads: int
    ) -> Iterator[bytes]:
        """Besides [weights], which holds the change."""
        columns = Names(self.columns)
        yield from matrix_section(f"{prefix}seeds", columns, labels, *self.mixture.arrays)
        yield from matrix_section(
            f"{prefix}seed-weights", features, columns, *self.table.arrays, threads
        )
