"""The weights of a chain or multiclass model, as plain arrays."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._kernels.table import Table
from ..data.dataset import Ids, Offsets, Reals, gather, offsets_of


@dataclass(frozen=True, eq=False)
class Weights:
    """A compressed row of non-zero weights for each feature, labels ascending."""

    n_labels: int
    starts: Offsets
    labels: Ids
    values: Reals
    transitions: Reals | None = None  # [from, to]

    @classmethod
    def zeros(cls, n_features: int, n_labels: int, transitions: bool) -> "Weights":
        edges = np.zeros((n_labels, n_labels)) if transitions else None
        return cls(n_labels, np.zeros(n_features + 1, np.int64), np.zeros(0, np.int32), np.zeros(0), edges)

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
        keys = features.astype(np.int64) * shape[1] + labels
        if not (keys[1:] > keys[:-1]).all():
            keys, places = np.unique(keys, return_inverse=True)
            values = np.bincount(places, values, len(keys))
            features, labels = np.divmod(keys, shape[1])
        if not (kept := values != 0).all():
            features, labels, values = features[kept], labels[kept], values[kept]
        starts = offsets_of(np.bincount(features, minlength=shape[0]))
        return cls(shape[1], starts, labels.astype(np.int32, copy=False), values, transitions)

    @classmethod
    def from_dense(cls, matrix: Reals, transitions: Reals | None = None) -> "Weights":
        features, labels = np.nonzero(matrix)
        return cls.from_entries(matrix.shape, features, labels, matrix[features, labels], transitions)

    @classmethod
    def from_table(cls, table: Table) -> "Weights":
        return cls(table.n_labels, *table.to_rows())

    @property
    def n_features(self) -> int:
        return len(self.starts) - 1

    @property
    def features(self) -> Offsets:
        """The feature of each value."""
        return np.repeat(np.arange(self.n_features), np.diff(self.starts))

    def table(self) -> Table:
        """The kernels' form, with an empty last row for unknown features."""
        starts = np.append(self.starts, self.starts[-1])
        return Table.from_rows(starts, self.labels, self.values, self.n_labels, self.transitions)

    def rows(self, features: NDArray[np.integer]) -> "Weights":
        """The rows of those features, in that order; −1 gives an empty row."""
        padded = np.append(self.starts, self.starts[-1])
        starts, places = gather(padded, np.where(features < 0, self.n_features, features))
        return replace(self, starts=starts, labels=self.labels[places], values=self.values[places])

    def followed_by(self, other: "Weights") -> "Weights":
        """The rows of both, with the other's labels and transitions."""
        return replace(
            other,
            starts=np.concatenate([self.starts[:-1], other.starts + self.starts[-1]]),
            labels=np.concatenate([self.labels, other.labels]),
            values=np.concatenate([self.values, other.values]),
        )

    def scaled(self, factor: float) -> "Weights":
        if factor == 1:
            return self
        edges = None if self.transitions is None else self.transitions * factor
        shape = (self.n_features, self.n_labels)
        return Weights.from_entries(shape, self.features, self.labels, self.values * factor, edges)

    def widened(self, n_labels: int) -> "Weights":
        """With more labels, all at zero."""
        extra = n_labels - self.n_labels
        edges = None if self.transitions is None else np.pad(self.transitions, (0, extra))
        return replace(self, n_labels=n_labels, transitions=edges)

    def mixed(self, mixture: Reals) -> "Weights":
        """New labels, each the mix mixture[:, new] of the present ones."""
        old, new = np.nonzero(mixture)
        starts, places = gather(offsets_of(np.bincount(old, minlength=self.n_labels)), self.labels)
        counts = np.diff(starts)
        values = np.repeat(self.values, counts) * mixture[old, new][places]
        edges = self.transitions
        if edges is not None:  # einsum, unlike BLAS, sums in one order whatever the threads
            edges = np.einsum("pa,pb->ab", mixture, np.einsum("pq,qb->pb", edges, mixture))
        shape = (self.n_features, mixture.shape[1])
        return Weights.from_entries(shape, np.repeat(self.features, counts), new[places], values, edges)

    def square_norm(self) -> float:
        edges = 0.0 if self.transitions is None else np.square(self.transitions).sum()
        return float(np.square(self.values).sum() + edges)
