"""The weights of a chain that look back further than first-order transitions do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product, zip_longest

import numpy as np
from numpy.typing import NDArray

from .._native.higher_table import HigherTable
from .._native.names import Names
from .._native.table import Table
from ..data.dataset import Reals
from ..data.sections import Sections, matrix_section
from ..system.errors import DataError
from .weights import Mixture, Weights

# By the order of transitions. Either way there are 8 million weights at most.
MOST_LABELS = {2: 200, 3: 53}
_SECTIONS = {True: "emissions.1", False: "pairs"}


def check_size(n_labels: int, order: int, path: str | None) -> None:
    """Features of label pairs have the limit of order 2."""
    limit = MOST_LABELS[max(order, 2)]
    if n_labels > limit:
        what = f"transitions of order {order}" if order > 1 else "features of label pairs"
        raise DataError(f"{n_labels:,} labels are over the limit of {limit} for {what}", path)


@dataclass(frozen=True, eq=False)
class History:
    """The order of transitions is 1 + len(runs). A part that is missing counts as zeros."""

    runs: tuple[Reals, ...] = ()  # [label 2 back, label 1 back, label], then the same for order 3
    pairs: Weights | None = None  # feature × (previous label · K + label)
    every_feature: bool = False  # has pairs, as with --e 1; or only those that a template names

    @classmethod
    def zeros(
        cls, n_features: int, n_labels: int, order: int, pairs: bool, every_feature: bool
    ) -> "History":
        runs = tuple(np.zeros((n_labels,) * (o + 1)) for o in range(2, order + 1))
        table = Weights.zeros(n_features, n_labels**2, False) if pairs else None
        return cls(runs, table, every_feature)

    @classmethod
    def from_table(cls, table: HigherTable) -> "History":
        pairs = Weights.from_table(table.pairs) if table.pairs else None
        return cls(tuple(run.copy() for run in table.transitions()), pairs, table.every_feature)

    @property
    def order(self) -> int:
        return 1 + len(self.runs)

    def table(self, first: Table) -> HigherTable:
        pairs = self.pairs.table() if self.pairs else None
        return HigherTable(first, self.runs, pairs, self.every_feature)

    def with_pairs(self, change: Callable[[Weights], Weights]) -> "History":
        """For whatever is done to the rows of features."""
        return replace(self, pairs=self.pairs and change(self.pairs))

    def rows(self, features: NDArray[np.integer]) -> "History":
        return self.with_pairs(lambda pairs: pairs.rows(features))

    def scaled(self, factor: float) -> "History":
        runs = tuple(run * factor for run in self.runs)
        return replace(self.with_pairs(lambda pairs: pairs.scaled(factor)), runs=runs)

    def mixed(self, mixture: Mixture, n_old: int) -> "History":
        """Each label of a run or pair is mixed, as each end of a transition is."""
        check_size(mixture.n_labels, self.order, None)
        k, matrix = mixture.n_labels, np.zeros((n_old, mixture.n_labels))
        np.add.at(matrix, (mixture.old, mixture.new), mixture.shares)
        runs = []
        for run in self.runs:
            for _ in range(run.ndim):  # the mixed axis goes last, so each has its turn
                run = np.einsum("a...,ab->...b", run, matrix)
            runs.append(np.ascontiguousarray(run))
        old, new, shares = mixture.old, mixture.new, mixture.shares
        both = Mixture(
            k * k,
            np.add.outer(old * n_old, old).ravel(),
            np.add.outer(new * k, new).ravel(),
            np.outer(shares, shares).ravel(),
        )
        return replace(self.with_pairs(lambda pairs: pairs.mixed(both)), runs=tuple(runs))

    def plus(self, other: "History | None") -> "History":
        if other is None:
            return self
        runs = tuple(a + b for a, b in zip_longest(self.runs, other.runs, fillvalue=np.zeros(1)))
        pairs = self.pairs or other.pairs
        if self.pairs and other.pairs:
            pairs = self.pairs.plus(other.pairs)
        return History(runs, pairs, self.every_feature or other.every_feature)

    @staticmethod
    def joined(first: Weights, second: Weights) -> "History":
        """For first.followed_by(second)."""
        one, other = first.history or History(), second.history or History()
        if not (one.pairs or other.pairs):
            return other
        above, below = (
            history.pairs or Weights.zeros(weights.n_features, second.n_labels**2, False)
            for history, weights in ((one, first), (other, second))
        )
        every_feature = one.every_feature or other.every_feature
        return History(other.runs, above.followed_by(below), every_feature)

    def square_norm(self) -> float:
        runs = sum(float(np.square(run).sum()) for run in self.runs)
        return runs + (self.pairs.square_norm() if self.pairs else 0)

    def sections(
        self, prefix: str, features: Names, labels: Sequence[str], threads: int
    ) -> Iterator[bytes]:
        for order, run in enumerate(self.runs, 2):
            rows = Weights.from_dense(run.reshape(-1, len(labels))).arrays
            name = f"{prefix}transitions.{order}"
            yield from matrix_section(name, run_names(labels, order), Names(labels), *rows, threads)
        if self.pairs:
            name, rows = f"{prefix}{_SECTIONS[self.every_feature]}", self.pairs.arrays
            yield from matrix_section(name, features, run_names(labels, 2), *rows, threads)

    @classmethod
    def from_sections(
        cls, sections: Sections, prefix: str, features: Names, header: dict
    ) -> "History":
        """It may add to the features, and has a row for each that there is by then."""
        if not header["schema"].structure.is_sequence:
            raise DataError("only a chain model can weigh runs of labels", sections.path)
        labels = header["labels"]
        k, runs, pairs = len(labels), [], None
        for order in MOST_LABELS:
            if (name := f"{prefix}transitions.{order}") not in sections:
                break
            check_size(k, order, sections.path)
            entries = sections.matrix(name, run_names(labels, order), False, Names(labels))
            runs.append(np.zeros((k,) * (order + 1)))
            runs[-1].reshape(-1, k)[entries.rows, entries.columns] = entries.values
        every_feature = f"{prefix}{_SECTIONS[True]}" in sections
        if (name := f"{prefix}{_SECTIONS[every_feature]}") in sections:
            check_size(k, 1, sections.path)
            entries = sections.matrix(name, features, True, run_names(labels, 2))
            pairs = Weights.from_entries((len(features), k * k), *entries)
        return cls(tuple(runs), pairs, every_feature)


def run_names(labels: Sequence[str], length: int) -> Names:
    """Every run of so many labels, oldest first, with spaces between."""
    words = [label.replace("%", "%25").replace(" ", "%20") for label in labels]
    return Names(" ".join(run) for run in product(words, repeat=length))
