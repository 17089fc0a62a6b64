"""Draws rows of features that stand in for a source's tokens.

A stand-in for label k has feature f with probability p = min(1, |μ_kf| / v), and then with the
value μ_kf / p, where μ_k is the label's mean row and v the size of a typical value. So stand-ins
have that mean, and are about as sparse as real rows. In a column that every row has, a stand-in
differs from μ_k as the target's rows differ from the means of their own labels.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals, offsets_of
from ..data.schema import BIAS
from ..features.standardisation import with_columns
from ..models.class_means import ClassMeans
from ..models.weights import Weights
from .source_means import by_label

_MIXED = 3  # rows of the target, whose deviations make that of a stand-in


class Draws:
    """Uniform numbers. NumPy keeps its bit streams between releases, but not its distributions."""

    def __init__(self, seed: int) -> None:
        self._bits = np.random.PCG64(seed)

    def __call__(self, *shape: int) -> Reals:
        return (self._bits.random_raw(shape) >> 11) * 2.0**-53


@dataclass(frozen=True, eq=False)
class StandIns:
    target: Dataset  # which lends its numbering, and its spread
    means: ClassMeans
    is_column: Flags  # by feature: whether it is a measurement that every row has
    draws: Draws
    # Whether to be as hard as text that the source never saw. Its own examples are easier, since
    # each brings rare features that its model has learnt by heart.
    is_unseen: bool = False

    def of(self, labels: Ids, bounds: Offsets) -> Dataset:
        """Return examples with those bounds, and a token for each of those labels."""
        target = self.target
        rows = self._sparse_rows(labels)
        values = None if target.values is None else rows.values
        made = Dataset(target.schema, target.features, rows.starts, rows.labels, values, bounds)

        dense = []
        for block in target.dense:
            means = by_label(self.means.table, block.ids[0]) / block.scales[0]
            dense.append(replace(block, rows=self._spread(block.rows, means, labels)))
        made = replace(made, labels=target.labels, targets=labels, dense=tuple(dense))

        columns = np.flatnonzero(self.is_column)
        if len(columns):
            means = by_label(self.means.table, columns)
            made = with_columns(made, columns, self._spread(self._columns(), means, labels))
        return made.with_feature(target.features.get(BIAS)) if target.schema.bias else made

    def _sparse_rows(self, labels: Ids) -> Weights:
        """Return [token, feature].

        The tokens of each label stand in a shuffled ring. An entry of its mean goes to as many
        neighbours as its chance asks for, from a random place, so the work follows what is drawn.
        """
        table = self.means.table
        is_sparse = self._is_sparse()
        means = np.where(is_sparse[table.features], table.values, 0)
        chances = np.minimum(1, np.abs(means) / self._typical_value(is_sparse))
        values = means / np.maximum(chances, 1e-300)
        if self.is_unseen:
            chances = _unseen_chances(chances, self.means.counts[table.labels])

        ring = np.argsort(labels + self.draws(len(labels)), kind="stable")
        ring_sizes = np.bincount(labels, minlength=table.n_labels)
        sizes = ring_sizes[table.labels]
        n_drawn = (sizes * chances + self.draws(len(sizes))).astype(np.int64)
        firsts = (sizes * self.draws(len(sizes))).astype(np.int64)

        entries = np.repeat(np.arange(len(sizes)), n_drawn)
        steps = np.arange(len(entries)) - offsets_of(n_drawn)[entries]
        places = (firsts[entries] + steps) % sizes[entries]
        tokens = ring[offsets_of(ring_sizes)[table.labels[entries]] + places]
        shape = len(labels), table.n_features
        return Weights.from_entries(shape, tokens, table.features[entries], values[entries])

    def _is_sparse(self) -> Flags:
        target = self.target
        flags = ~self.is_column
        for block in target.dense:
            flags[block.ids] = False
        if target.schema.bias:
            flags[target.features.get(BIAS)] = False
        return flags

    def _typical_value(self, is_sparse: Flags) -> float:
        if self.target.values is None:
            return 1.0
        sizes = np.abs(self.target.values[is_sparse[self.target.ids]])
        return float(np.square(sizes).sum() / sizes.sum()) if sizes.any() else 1.0

    def _columns(self) -> Reals:
        """Return the target's measurements as [token, column]."""
        target = self.target
        columns = np.flatnonzero(self.is_column)
        chosen = self.is_column[target.ids]
        tokens = np.repeat(np.arange(target.n_tokens), np.diff(target.starts))[chosen]
        matrix = np.zeros((target.n_tokens, len(columns)))
        values = 1 if target.values is None else target.values[chosen]
        matrix[tokens, np.searchsorted(columns, target.ids[chosen])] = values
        return matrix

    def _spread(self, rows: np.ndarray, means: Reals, labels: Ids) -> np.ndarray:
        """Return rows that lie about those means as the target's rows lie about their own.

        Where the priors never had these features, a label that the target lacks borrows the mean
        of one that it has, so that nothing in them can tell the two apart.
        """
        tokens, own_labels = self.target.schema.structure.members(self.target.gold)
        counts = np.bincount(own_labels, minlength=len(means))
        own_means = np.zeros_like(means)
        for label in np.flatnonzero(counts):
            own_means[label] = rows[tokens[own_labels == label]].mean(axis=0)

        picks = (self.draws(_MIXED, len(labels)) * len(tokens)).astype(np.int64)
        lenders = np.where(counts[labels] > 0, labels, own_labels[picks[0]])
        has_mean = np.count_nonzero(means, axis=1) > 0
        drawn = np.where(has_mean[labels, None], means[labels], own_means[lenders])
        for pick in picks:
            signs = np.sign(self.draws(len(labels), 1) - 0.5)
            drawn += signs * (rows[tokens[pick]] - own_means[own_labels[pick]]) / _MIXED**0.5
        return drawn.astype(rows.dtype)


def _unseen_chances(chances: Reals, counts: Reals) -> Reals:
    """Take one occurrence from each feature, as if the token had been left out of the source."""
    return np.maximum(0, chances * counts - 1) / np.maximum(1, counts - 1)
