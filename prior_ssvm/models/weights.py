"""The weights of a chain or multiclass model, as plain arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.sparse_rows import multiply_add
from .._native.table import Table
from ..data.dataset import Flags, Ids, Offsets, Reals, gather, is_ordered
from ..system.errors import DataError

# By the order of transitions. Either way there are 8 million weights at most.
MOST_LABELS = {2: 200, 3: 53}


def check_size(n_labels: int, order: int, path: str | None) -> None:
    """Features of label pairs have the limit of order 2."""
    limit = MOST_LABELS[max(order, 2)]
    if n_labels > limit:
        what = f"transitions of order {order}" if order > 1 else "features of label pairs"
        raise DataError(f"{n_labels:,} labels are over the limit of {limit} for {what}", path)


def row_starts(rows: NDArray[np.integer], n_rows: int) -> Offsets:
    """For entries in order of row."""
    ends = np.flatnonzero(rows[1:] != rows[:-1])
    starts = np.zeros(n_rows + 1, np.int64)
    starts[rows[ends] + 1] = ends + 1
    starts[rows[-1:] + 1] = len(rows)
    return np.maximum.accumulate(starts, out=starts)


class Mixture(NamedTuple):
    """New labels from old ones: label new[i] gets shares[i] of the weights of label old[i]."""

    n_labels: int
    old: Offsets
    new: Offsets
    shares: Reals

    @classmethod
    def of_pairs(cls, n_labels: int, old: Ids, new: Ids) -> "Mixture":
        """Each new label is the mean of the old labels that it is paired with."""
        n_old = int(old.max(initial=0)) + 1
        pairs, counts = np.unique(new.astype(np.int64) * n_old + old, return_counts=True)
        to, of = np.divmod(pairs, n_old)
        return cls(n_labels, of, to, counts / np.bincount(to, counts, n_labels)[to])

    @classmethod
    def by_name(
        cls,
        old: Sequence[str],
        new: Sequence[str],
        origins: Mapping[str, Mapping[str, float]] | None = None,
    ) -> "Mixture":
        """A new label has the weights of the old one of its name, unless origins lists others."""
        place = {label: i for i, label in enumerate(old)}
        entries = sorted(
            (place[name], i, share)
            for i, label in enumerate(new)
            for name, share in (origins or {}).get(label, {label: 1.0}).items()
            if name in place
        )
        olds, news, shares = np.array(entries, float).reshape(-1, 3).T
        return cls(len(new), olds.astype(np.int64), news.astype(np.int64), shares.copy())

    def as_rows(self, n_old: int) -> "Weights":
        """A row for each old label."""
        return Weights.from_entries((n_old, self.n_labels), self.old, self.new, self.shares)


@dataclass(frozen=True, eq=False)
class Weights:
    """A compressed row of non-zero weights for each feature, labels ascending."""

    n_labels: int
    starts: Offsets
    labels: Ids
    values: Reals
    transitions: Reals | None = None  # [from, to]
    history: "History | None" = None  # what looks further back

    @classmethod
    def zeros(cls, n_features: int, n_labels: int, transitions: bool) -> "Weights":
        edges = np.zeros((n_labels, n_labels)) if transitions else None
        return cls(
            n_labels, np.zeros(n_features + 1, np.int64), np.zeros(0, np.int32), np.zeros(0), edges
        )

    @classmethod
    def identity(cls, size: int) -> "Weights":
        return cls(size, np.arange(size + 1), np.arange(size, dtype=np.int32), np.ones(size))

    @classmethod
    def from_entries(
        cls,
        shape: tuple[int, int],
        features: NDArray[np.integer],
        labels: NDArray[np.integer],
        values: Reals,
        transitions: Reals | None = None,
    ) -> "Weights":
        """From (feature, label, value) in any order. Repeats add up."""
        if not is_ordered(features, labels):
            keys = features.astype(np.int64) * shape[1] + labels
            keys, places = np.unique(keys, return_inverse=True)
            values = np.bincount(places, values, len(keys)).astype(float)
            features, labels = np.divmod(keys, shape[1])
        if not (kept := values != 0).all():
            features, labels, values = features[kept], labels[kept], values[kept]
        starts = row_starts(features, shape[0])
        return cls(shape[1], starts, labels.astype(np.int32, copy=False), values, transitions)

    @classmethod
    def from_dense(cls, matrix: Reals, transitions: Reals | None = None) -> "Weights":
        features, labels = np.nonzero(matrix)
        return cls.from_entries(
            matrix.shape, features, labels, matrix[features, labels], transitions
        )

    @classmethod
    def from_table(cls, table: Any) -> "Weights":
        """The inverse of table()."""
        if not isinstance(table, Table):
            history = getattr(table, "history", None) or History.from_table(table)
            return replace(cls.from_table(table.first), history=history)
        starts, labels, values, transitions = table.to_rows()
        return cls(table.n_labels, starts[:-1], labels, values, transitions)

    @property
    def n_features(self) -> int:
        return len(self.starts) - 1

    @property
    def features(self) -> Offsets:
        """The feature of each value."""
        return np.repeat(np.arange(self.n_features), np.diff(self.starts))

    def has_weights(self) -> Flags:
        """Flag the features that have any weight, for one label or for a pair."""
        flags = np.diff(self.starts) > 0
        if self.history and self.history.pairs:
            flags |= self.history.pairs.has_weights()
        return flags

    def table(self) -> Any:
        """Return the native table, whose empty last row stands for unknown features."""
        starts = np.append(self.starts, self.starts[-1])
        table = Table.from_rows(starts, self.labels, self.values, self.n_labels, self.transitions)
        return self.history.table(table) if self.history else table

    def rows(self, features: NDArray[np.integer]) -> "Weights":
        """The rows of those features, in that order; −1 gives an empty row."""
        padded = np.append(self.starts, self.starts[-1])
        starts, places = gather(padded, np.where(features < 0, self.n_features, features))
        labels, history = self.labels[places], self.history and self.history.rows(features)
        return Weights(
            self.n_labels, starts, labels, self.values[places], self.transitions, history
        )

    def followed_by(self, other: "Weights") -> "Weights":
        """The rows of both, with the other's labels and transitions."""
        history = self.history or other.history
        return replace(
            other,
            starts=np.concatenate([self.starts[:-1], other.starts + self.starts[-1]]),
            labels=np.concatenate([self.labels, other.labels]),
            values=np.concatenate([self.values, other.values]),
            history=history and history.joined(self, other),
        )

    def beside(self, other: "Weights") -> "Weights":
        """The columns of both, without transitions."""
        n, k = self.n_labels, self.n_labels + other.n_labels
        moved = Weights(k, other.starts, other.labels + np.int32(n), other.values)
        return Weights(k, *self.arrays).plus(moved)

    def scaled(self, factor: float) -> "Weights":
        if factor == 1:
            return self
        edges = None if self.transitions is None else self.transitions * factor
        history = self.history and self.history.scaled(factor)
        return replace(self.with_values(self.values * factor), transitions=edges, history=history)

    def with_values(self, values: Reals) -> "Weights":
        """Other values in the same places, less those that are zero."""
        if values.all():
            return replace(self, values=values)
        kept = values != 0
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return replace(self, starts=starts, labels=self.labels[kept], values=values[kept])

    @property
    def arrays(self) -> tuple[Offsets, Ids, Reals]:
        return self.starts, self.labels, self.values

    def times(self, matrix: "Weights", addend: "Weights | None" = None) -> "Weights":
        """self × matrix + addend, with the addend's transitions. The matrix has a row a label."""
        addend = addend or Weights.zeros(self.n_features, matrix.n_labels, False)
        rows = multiply_add(self.arrays, matrix.arrays, addend.arrays, matrix.n_labels)
        return Weights(matrix.n_labels, *rows, addend.transitions, addend.history)

    def mixed(self, mixture: Mixture) -> "Weights":
        order = np.argsort(mixture.old, kind="stable")
        old, new, shares = mixture.old[order], mixture.new[order], mixture.shares[order]
        edges = self.transitions
        if edges is not None:
            for _ in range(2):  # rows, then columns
                rows = np.zeros((mixture.n_labels, edges.shape[1]))
                np.add.at(rows, new, edges[old] * shares[:, None])
                edges = np.ascontiguousarray(rows.T)
        history = self.history and self.history.mixed(mixture, self.n_labels)
        moved = self.times(mixture.as_rows(self.n_labels))
        return replace(moved, transitions=edges, history=history)

    def plus(self, other: "Weights", factor: float = 1) -> "Weights":
        """self + factor × other."""
        edges = self.transitions
        if other.transitions is not None:
            edges = other.transitions * factor + (0 if edges is None else edges)
        diagonal = Weights.identity(self.n_labels).scaled(factor)
        history = other.history.scaled(factor).plus(self.history) if other.history else self.history
        return other.times(diagonal, replace(self, transitions=edges, history=history))

    def square_norm(self) -> float:
        edges = 0.0 if self.transitions is None else np.square(self.transitions).sum()
        further = self.history.square_norm() if self.history else 0.0
        return float(np.square(self.values).sum() + edges + further)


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
    def from_table(cls, table: Any) -> "History":
        pairs = Weights.from_table(table.pairs) if table.pairs else None
        return cls(tuple(run.copy() for run in table.transitions()), pairs, table.every_feature)

    @property
    def order(self) -> int:
        return 1 + len(self.runs)

    def table(self, first: Table) -> Any:
        from .._native.high_order_table import HighOrderTable

        pairs = self.pairs.table() if self.pairs else None
        return HighOrderTable(first, self.runs, pairs, self.every_feature)

    def check_labels(self, n_labels: int) -> None:
        """Refuse more labels than its table has room for."""
        check_size(n_labels, self.order, None)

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
        self.check_labels(mixture.n_labels)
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
        return type(self)(runs, pairs, self.every_feature or other.every_feature)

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
        kind = type(second.history or first.history or other)
        return kind(other.runs, above.followed_by(below), every_feature)

    def square_norm(self) -> float:
        runs = sum(float(np.square(run).sum()) for run in self.runs)
        return runs + (self.pairs.square_norm() if self.pairs else 0)
