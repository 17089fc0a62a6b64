"""The weights of a chain or multiclass model, as plain arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.sparse_rows import multiply_add, take_rows
from .._native.table import Table
from ..data.dataset import Flags, Ids, Offsets, Reals, is_ordered
from ..system.errors import DataError

# By the order of transitions. Either way there are 8 million weights at most.
MOST_LABELS = {2: 200, 3: 53}


def check_size(n_labels: int, order: int, path: str | None) -> None:
    """Refuse too many labels for that order. Features of pairs have the limit of order 2."""
    limit = MOST_LABELS[max(order, 2)]
    if n_labels > limit:
        what = f"transitions of order {order}" if order > 1 else "features of label pairs"
        raise DataError(f"{n_labels:,} labels are over the limit of {limit} for {what}", path)


def row_starts(rows: NDArray[np.integer], n_rows: int) -> Offsets:
    """Return the starts of compressed rows, given the row of each entry in ascending order."""
    lasts = np.flatnonzero(rows[1:] != rows[:-1])
    starts = np.zeros(n_rows + 1, np.int64)
    starts[rows[lasts] + 1] = lasts + 1
    starts[rows[-1:] + 1] = len(rows)
    return np.maximum.accumulate(starts, out=starts)  # which fills in the empty rows


class Mixture(NamedTuple):
    """New labels from old ones: label new[i] gets shares[i] of the weights of label old[i]."""

    n_labels: int
    old: Offsets
    new: Offsets
    shares: Reals

    @classmethod
    def of_pairs(cls, n_labels: int, old: Ids, new: Ids) -> "Mixture":
        """Make each new label the mean of the old labels that it is paired with."""
        n_old = int(old.max(initial=0)) + 1
        pairs, counts = np.unique(new.astype(np.int64) * n_old + old, return_counts=True)
        pair_new, pair_old = np.divmod(pairs, n_old)
        totals = np.bincount(pair_new, counts, n_labels)
        return cls(n_labels, pair_old, pair_new, counts / totals[pair_new])

    @classmethod
    def by_name(
        cls,
        old: Sequence[str],
        new: Sequence[str],
        origins: Mapping[str, Mapping[str, float]] | None = None,
    ) -> "Mixture":
        """Give each new label the old one of its name, unless `origins` lists others for it."""
        origins = origins or {}
        old_ids = {label: i for i, label in enumerate(old)}
        entries = []
        for new_id, label in enumerate(new):
            for name, share in origins.get(label, {label: 1.0}).items():
                if name in old_ids:
                    entries.append((old_ids[name], new_id, share))

        olds, news, shares = np.array(sorted(entries), float).reshape(-1, 3).T
        return cls(len(new), olds.astype(np.int64), news.astype(np.int64), shares.copy())

    def as_rows(self, n_old: int) -> "Weights":
        """Return the shares as a table, with a row for each old label."""
        return Weights.from_entries((n_old, self.n_labels), self.old, self.new, self.shares)

    def for_pairs(self, n_old: int) -> "Mixture":
        """Return the mixture of pairs of labels, in which both ends are mixed."""
        return Mixture(
            n_labels=self.n_labels**2,
            old=np.add.outer(self.old * n_old, self.old).ravel(),
            new=np.add.outer(self.new * self.n_labels, self.new).ravel(),
            shares=np.outer(self.shares, self.shares).ravel(),
        )

    def applied_to_transitions(self, transitions: Reals) -> Reals:
        order = np.argsort(self.old, kind="stable")
        for _ in ("rows", "columns"):
            mixed = np.zeros((self.n_labels, transitions.shape[1]))
            shares = transitions[self.old[order]] * self.shares[order, None]
            np.add.at(mixed, self.new[order], shares)
            transitions = np.ascontiguousarray(mixed.T)
        return transitions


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
        return cls(
            n_labels=n_labels,
            starts=np.zeros(n_features + 1, np.int64),
            labels=np.zeros(0, np.int32),
            values=np.zeros(0),
            transitions=np.zeros((n_labels, n_labels)) if transitions else None,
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
        """Build a table from (feature, label, value) in any order. Repeats add up."""
        n_features, n_labels = shape
        if not is_ordered(features, labels):
            keys = features.astype(np.int64) * n_labels + labels
            keys, places = np.unique(keys, return_inverse=True)
            values = np.bincount(places, values, len(keys)).astype(float)
            features, labels = np.divmod(keys, n_labels)

        is_nonzero = values != 0
        if not is_nonzero.all():
            features = features[is_nonzero]
            labels = labels[is_nonzero]
            values = values[is_nonzero]

        starts = row_starts(features, n_features)
        return cls(n_labels, starts, labels.astype(np.int32, copy=False), values, transitions)

    @classmethod
    def from_dense(cls, matrix: Reals, transitions: Reals | None = None) -> "Weights":
        features, labels = np.nonzero(matrix)
        return cls.from_entries(
            matrix.shape, features, labels, matrix[features, labels], transitions
        )

    @classmethod
    def from_table(cls, table: Any) -> "Weights":
        """Read a native table back, as the inverse of table()."""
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
        """Return the rows of those features, in that order. −1 gives an empty row."""
        starts, labels, values = take_rows(self.arrays, np.ascontiguousarray(features, np.int64))
        return Weights(
            n_labels=self.n_labels,
            starts=starts,
            labels=labels,
            values=values,
            transitions=self.transitions,
            history=self.history.rows(features) if self.history else None,
        )

    def followed_by(self, other: "Weights") -> "Weights":
        """Return the rows of both, with the other's labels and transitions."""
        history = self.history or other.history
        return replace(
            other,
            starts=np.concatenate([self.starts[:-1], other.starts + self.starts[-1]]),
            labels=np.concatenate([self.labels, other.labels]),
            values=np.concatenate([self.values, other.values]),
            history=history.joined(self, other) if history else None,
        )

    def beside(self, other: "Weights") -> "Weights":
        """Return the columns of both, without transitions."""
        n_labels = self.n_labels + other.n_labels
        left = Weights(n_labels, *self.arrays)
        right = Weights(
            n_labels, other.starts, other.labels + np.int32(self.n_labels), other.values
        )
        return left.plus(right)

    def scaled(self, factor: float) -> "Weights":
        if factor == 1:
            return self
        return replace(
            self.with_values(self.values * factor),
            transitions=None if self.transitions is None else self.transitions * factor,
            history=self.history.scaled(factor) if self.history else None,
        )

    def with_values(self, values: Reals) -> "Weights":
        """Put other values in the same places, and drop those that are zero."""
        if values.all():
            return replace(self, values=values)
        kept = values != 0
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return replace(self, starts=starts, labels=self.labels[kept], values=values[kept])

    @property
    def arrays(self) -> tuple[Offsets, Ids, Reals]:
        return self.starts, self.labels, self.values

    def times(self, matrix: "Weights", addend: "Weights | None" = None) -> "Weights":
        """Return self × matrix + addend, with the addend's transitions and history."""
        if addend is None:
            addend = Weights.zeros(self.n_features, matrix.n_labels, transitions=False)
        rows = multiply_add(self.arrays, matrix.arrays, addend.arrays, matrix.n_labels)
        return Weights(matrix.n_labels, *rows, addend.transitions, addend.history)

    def mixed(self, mixture: Mixture) -> "Weights":
        """Return the weights of the mixture's new labels."""
        transitions = None
        if self.transitions is not None:
            transitions = mixture.applied_to_transitions(self.transitions)
        history = self.history.mixed(mixture, self.n_labels) if self.history else None

        emissions = self.times(mixture.as_rows(self.n_labels))
        return replace(emissions, transitions=transitions, history=history)

    def plus(self, other: "Weights", factor: float = 1) -> "Weights":
        """Return self + factor × other."""
        transitions = self.transitions
        if other.transitions is not None:
            transitions = other.transitions * factor + (0 if transitions is None else transitions)
        history = self.history
        if other.history:
            history = other.history.scaled(factor).plus(history)

        diagonal = Weights.identity(self.n_labels).scaled(factor)
        return other.times(diagonal, replace(self, transitions=transitions, history=history))

    def square_norm(self) -> float:
        total = np.square(self.values).sum()
        if self.transitions is not None:
            total += np.square(self.transitions).sum()
        if self.history:
            total += self.history.square_norm()
        return float(total)


@dataclass(frozen=True, eq=False)
class History:
    """The weights that look further back than a first-order chain's.

    The order of transitions is 1 + len(runs). A part that is missing counts as zeros.
    """

    runs: tuple[Reals, ...] = ()  # [label 2 back, label 1 back, label], then the same for order 3
    pairs: Weights | None = None  # feature × (previous label · K + label)
    every_feature: bool = False  # has pairs, as with --e 1; or only those that a template names

    @classmethod
    def zeros(
        cls, n_features: int, n_labels: int, order: int, pairs: bool, every_feature: bool
    ) -> "History":
        runs = tuple(np.zeros((n_labels,) * length) for length in range(3, order + 2))
        table = Weights.zeros(n_features, n_labels**2, transitions=False) if pairs else None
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
        """Apply a change to the table of pairs, if there is one."""
        return replace(self, pairs=change(self.pairs) if self.pairs else None)

    def rows(self, features: NDArray[np.integer]) -> "History":
        return self.with_pairs(lambda pairs: pairs.rows(features))

    def scaled(self, factor: float) -> "History":
        runs = tuple(run * factor for run in self.runs)
        return replace(self.with_pairs(lambda pairs: pairs.scaled(factor)), runs=runs)

    def mixed(self, mixture: Mixture, n_old: int) -> "History":
        """Mix each label of a run or pair, as each end of a transition is mixed."""
        self.check_labels(mixture.n_labels)
        matrix = np.zeros((n_old, mixture.n_labels))
        np.add.at(matrix, (mixture.old, mixture.new), mixture.shares)

        runs = []
        for run in self.runs:
            for _ in range(run.ndim):  # The mixed axis goes last, so each has its turn.
                run = np.einsum("a...,ab->...b", run, matrix)
            runs.append(np.ascontiguousarray(run))

        mixed = self.with_pairs(lambda pairs: pairs.mixed(mixture.for_pairs(n_old)))
        return replace(mixed, runs=tuple(runs))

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
        """Return the history of first.followed_by(second)."""
        upper = first.history or History()
        lower = second.history or History()
        if not (upper.pairs or lower.pairs):
            return lower

        n_pairs = second.n_labels**2
        upper_pairs = upper.pairs or Weights.zeros(first.n_features, n_pairs, transitions=False)
        lower_pairs = lower.pairs or Weights.zeros(second.n_features, n_pairs, transitions=False)
        every_feature = upper.every_feature or lower.every_feature
        kind = type(lower if second.history else upper)
        return kind(lower.runs, upper_pairs.followed_by(lower_pairs), every_feature)

    def square_norm(self) -> float:
        runs = sum(float(np.square(run).sum()) for run in self.runs)
        return runs + (self.pairs.square_norm() if self.pairs else 0)
