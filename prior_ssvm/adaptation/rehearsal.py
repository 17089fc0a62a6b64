"""Stand-ins for the examples of a prior's classes, which a target with other classes would erase.

A stand-in for class k has feature f with probability p = min(1, |μ_kf| / v), and then with the
value μ_kf / p, where μ_k is the class's mean row and v the size of a typical value. So stand-ins
have that mean, and are about as sparse as real rows. In a column that every row has, a stand-in
differs from μ_k as the target's rows differ from the means of their own classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals, gather, offsets_of
from ..data.joining import DatasetBuilder
from ..data.schema import BIAS
from ..features.standardisation import Standardisation, with_columns
from ..models.class_means import ClassMeans
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights
from ..models.weights import Weights
from .stiffness import feature_counts

# Of a class. Each stands for one example, or for more or less than one beyond these limits.
_LEAST_DRAWS, _MOST_DRAWS = 5, 300
_MOST_IN_ALL = 5000
_MIXED = 3  # rows of the target, whose deviations make that of a stand-in
_BETWEEN = 0.3  # of a row's squared length, that is taken to be its class's mean
_SHARED = 2.0  # median weights: what every class is taken to have of a feature, however unfavoured


def _with_guesses(prior: LinearModel, data: Dataset) -> ClassMeans:
    """For the classes whose means a prior lacks. A feature's occurrences are dealt out to the
    classes that its weights favour, and each class's row is as long as the target's are."""
    if prior.means and prior.means.counts.all():
        return prior.means
    weights, k = prior.weights, len(prior.labels)
    owners, counts = weights.features, feature_counts(prior)
    centred = weights.values - (np.bincount(owners, weights.values) / k)[owners]
    favour = np.maximum(centred, 0) + _SHARED * np.median(np.abs(np.append(centred, 1e-9)))
    dealt = favour * (counts / (np.bincount(owners, favour, len(counts)) + 1e-300))[owners]
    length = (len(data.ids) if data.values is None else np.abs(data.values).sum()) / len(data)
    values = length * dealt / (np.bincount(weights.labels, dealt, k)[weights.labels] + 1e-300)
    is_unknown = prior.means.counts == 0 if prior.means else np.ones(k, bool)
    table = Weights(k, *weights.arrays).with_values(values * is_unknown[weights.labels])
    guess = ClassMeans(table, _MOST_IN_ALL * is_unknown * 1.0).largest(np.zeros(len(counts), bool))
    return guess.plus(prior.means) if prior.means else guess


def with_features_of_means(priors: Sequence[LinearModel], target: Dataset) -> Dataset:
    """Return the target with ids for all of the features that stand-ins may have."""
    features = target.features.copy()
    for prior in priors:
        used = np.flatnonzero(np.diff(_with_guesses(prior, target).table.starts)).tolist()
        features.ids_of(Names(map(prior.features.__getitem__, used)), True)
    return replace(target, features=features)


def priors_means(w0: PriorWeights, target: Dataset, columns: Standardisation) -> ClassMeans:
    """On the target's features and labels.

    In a dense block or among standardised columns, a guessed mean lies toward the class's weights.
    """
    pairs = zip(w0.priors, w0.rows, strict=True)
    parts = (_with_guesses(p, target).on(rows, p.labels, w0.labels) for p, rows in pairs)
    means = reduce(ClassMeans.plus, parts)
    unknown = [label for prior in w0.priors for label in prior.labels_without_means()]
    ids = np.flatnonzero(columns.centres)
    groups: list[tuple[np.ndarray, float]] = [(ids, len(ids))]
    groups += [
        (block.ids[0], block.square_norm(target.bounds) / len(target)) for block in target.dense
    ]
    for ids, square_norm in groups if unknown else ():
        weights = _by_label(w0.weights, ids) * columns.scales[ids]
        weights -= weights[w0.seeds.new].mean(axis=0)
        weights *= np.sqrt(
            _BETWEEN * square_norm / (np.square(weights).sum(axis=1)[:, None] + 1e-300)
        )
        change = columns.centres[ids] + weights * columns.scales[ids] - _by_label(means.table, ids)
        change *= np.isin(w0.labels, unknown)[:, None]
        labels, places = change.nonzero()
        shape = len(target.features), len(w0.labels)
        added = Weights.from_entries(shape, ids[places], labels, change[labels, places])
        means = replace(means, table=means.table.plus(added))
    return means


def _uniform(seed: int, size: int) -> Reals:
    """NumPy's bit streams are stable between its releases; its distributions are not."""
    return (np.random.PCG64(seed).random_raw(size) >> 11) * 2.0**-53


def _by_label(table: Weights, features: Offsets | Ids) -> Reals:
    rows, matrix = table.rows(features), np.zeros((table.n_labels, len(features)))
    matrix[rows.labels, rows.features] = rows.values
    return matrix


@dataclass(frozen=True, eq=False)
class Rehearsal:
    data: Dataset
    means: ClassMeans  # of the priors' classes
    is_column: Flags  # by feature: whether it is a measurement that every row has

    @cached_property
    def _is_sparse(self) -> Flags:
        flags = ~self.is_column
        for block in self.data.dense:
            flags[block.ids] = False
        if self.data.schema.bias:
            flags[self.data.features.get(BIAS)] = False
        return flags

    def _drawn(self, labels: Ids, seed: int) -> tuple[Offsets, Ids, Reals]:
        data, table = self.data, self.means.table
        sizes = np.abs(
            np.ones(1) if data.values is None else data.values[self._is_sparse[data.ids]]
        )
        typical = float(np.square(sizes).sum() / sizes.sum()) if sizes.any() else 1.0
        values, shape = (
            table.values * self._is_sparse[table.features],
            (table.n_labels, len(data.features)),
        )
        rows = Weights.from_entries(shape, table.labels, table.features, values)
        starts, places = gather(rows.starts, labels)
        chances = np.minimum(1, np.abs(rows.values) / typical)[places]
        drawn = _uniform(seed, len(places)) < chances
        return (
            offsets_of(drawn.view(np.int8))[starts],
            rows.labels[places][drawn],
            (rows.values[places] / chances)[drawn],
        )

    def stand_ins(self, labels: Ids, seed: int) -> Dataset:
        data, columns = self.data, np.flatnonzero(self.is_column)
        draws = _uniform(seed + 1, 2 * _MIXED * len(labels)).reshape(2, len(labels), -1)
        picks, signs = (draws[0] * len(data)).astype(int), np.sign(draws[1] - 0.5) / _MIXED**0.5

        def spread(rows: np.ndarray, means: Reals, borrows: bool = False) -> Reals:
            """Rows that lie about those means as the data's lie about their own.

            Where the priors never had a dense block, a class that the data lacks borrows the mean
            of one that it has, so that nothing in the block can tell the two apart.
            """
            own, counts = np.zeros_like(means), data.label_counts()
            np.add.at(own, data.gold, rows / counts[data.gold, None])
            lenders = np.where(counts[labels], labels, data.gold[picks[:, 0]])
            centres = own[lenders] if borrows else means[labels]
            return centres + np.einsum("nm,nmd->nd", signs, (rows - own[data.gold])[picks])

        starts, ids, values = self._drawn(labels, seed)
        dense = []
        for block in data.dense:
            means = _by_label(self.means.table, block.ids[0]) / block.scales[0]
            drawn = spread(block.rows, means, not means.any())
            dense.append(replace(block, rows=drawn.astype(np.float32)))
        sparse = starts, ids, values, np.arange(len(labels) + 1)
        made = Dataset(data.schema, data.features, *sparse, data.labels, labels, dense=tuple(dense))
        if len(columns):
            rows, at = np.zeros((len(data), len(columns))), self.is_column[data.ids]
            owners = np.repeat(np.arange(len(data)), np.diff(data.starts))[at]
            cells = owners, np.searchsorted(columns, data.ids[at])
            rows[cells] = 1 if data.values is None else data.values[at]
            made = with_columns(made, columns, spread(rows, _by_label(self.means.table, columns)))
        return made.with_feature(data.features.get(BIAS)) if data.schema.bias else made

    def with_stand_ins(self, seed: int) -> Dataset:
        """They bring each old class up to the mean size of the new ones, or else of them all."""
        data, counts = self.data, self.data.label_counts()
        is_new = (counts > 0) & (self.means.counts == 0)
        level = counts[is_new if is_new.any() else counts > 0].mean()
        lacking = np.minimum(level - counts, self.means.counts)
        most = np.clip(_MOST_IN_ALL // len(counts), 1, _MOST_DRAWS)
        n_draws = (lacking >= 1) * np.ceil(lacking * (3 if self.is_column.any() else 1)).clip(
            _LEAST_DRAWS
        ).clip(0, most).astype(int)
        labels = np.repeat(np.arange(len(counts), dtype=np.int32), n_draws)
        if not len(labels):
            return data
        builder = DatasetBuilder()
        builder.add(replace(data, words=None))
        builder.add(replace(self.stand_ins(labels, seed), costs=lacking[labels] / n_draws[labels]))
        return replace(builder.build(), path=data.path)
