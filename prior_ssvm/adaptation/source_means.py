"""The mean rows of the sources' labels, on the target's features.

A prior that was imported, or trained with --no-counts, has none. They are then guessed from its
weights, which serves to rehearse its labels, but not to measure what was kept.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ..data.dataset import Dataset, Reals
from ..features.standardisation import Standardisation
from ..models.class_means import ClassMeans
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights
from ..models.weights import Weights
from .coordinates import standardisation
from .stiffness import feature_counts

_GUESSED_COUNT = 5000  # examples of each class, so that no target outweighs an unknown source
# In median weights: what every class is taken to have of a feature, however unfavoured. More of it
# makes harder stand-ins, which hold the borders of the old classes but leave a new one less room.
_SHARED = 30.0
_SHARED_BESIDE_NEW_CLASS = 2.0
_BETWEEN = 0.3  # of a row's squared length, that is taken to be its class's mean
_MOST_GUESSED_TAGS = 1000
_SCALING_ROUNDS = 30


def with_features_of_means(
    means: Sequence[ClassMeans], priors: Sequence[LinearModel], target: Dataset
) -> Dataset:
    """Return the target with ids for all of the features that stand-ins may have."""
    features = target.features.copy()
    for own, prior in zip(means, priors, strict=True):
        features.ids_of(prior.features.listed(np.flatnonzero(np.diff(own.table.starts))), True)
    return replace(target, features=features)


def known_or_guessed(prior: LinearModel, target: Dataset) -> ClassMeans:
    """Return the prior's means, with a guess for each label whose own it lacks."""
    if prior.means and not prior.labels_without_means():
        return prior.means
    guess = _guessed_means(prior, target)
    if prior.means is None:
        return guess
    is_unknown = prior.means.counts == 0
    table = guess.table.with_values(guess.table.values * is_unknown[guess.table.labels])
    return ClassMeans(table, guess.counts * is_unknown, guess.follows).plus(prior.means)


def _guessed_means(prior: LinearModel, target: Dataset) -> ClassMeans:
    """Deal each feature's occurrences out to the labels that its weights favour.

    Each label's row is then made as long as the target's rows are.
    """
    weights = prior.weights
    k = len(prior.labels)
    owners = weights.features
    counts = feature_counts(prior)
    centred = weights.values - (np.bincount(owners, weights.values) / k)[owners]
    favour = np.maximum(centred, 0)
    if not prior.schema.structure.is_sequence:
        has_new_class = not set(target.labels) <= set(prior.labels)
        shared = _SHARED_BESIDE_NEW_CLASS if has_new_class else _SHARED
        favour += shared * np.median(np.abs(np.append(centred, 1e-9)))
    dealt = favour * (counts / (np.bincount(owners, favour, len(counts)) + 1e-300))[owners]
    totals = np.bincount(weights.labels, dealt, k) + 1e-300

    size = len(target.ids) if target.values is None else np.abs(target.values).sum()
    values = size / target.n_tokens * dealt / totals[weights.labels]
    guess = ClassMeans(
        Weights(k, *weights.arrays).with_values(values), np.full(k, 1.0 * _GUESSED_COUNT)
    )
    if prior.schema.structure.is_sequence and k <= _MOST_GUESSED_TAGS:
        tag_counts = _GUESSED_COUNT * totals / totals.mean() + 1
        guess = ClassMeans(guess.table, tag_counts, _guessed_follows(prior, tag_counts, target))
    return guess.largest(np.zeros(len(counts), bool))


def _guessed_follows(prior: LinearModel, counts: Reals, target: Dataset) -> Weights:
    """Scale the legal pairs of tags in turn by row and by column, until they have those counts."""
    k = len(counts)
    follows = np.ones((k + 1, k + 1))
    follows[-1, -1] = 0
    if prior.scheme:
        from ..data.tags.schemes import legal_paths

        follows[-1, :-1], follows[:-1, :-1], follows[:-1, -1] = legal_paths(
            prior.labels, prior.scheme
        )
    counts = np.append(counts, counts.sum() * len(target) / target.n_tokens)
    for _ in range(_SCALING_ROUNDS):
        follows *= counts / (follows.sum(axis=0) + 1e-300)
        follows *= (counts / (follows.sum(axis=1) + 1e-300))[:, None]
    return Weights.from_dense(follows)


def aligned_means(means: Sequence[ClassMeans], w0: PriorWeights, target: Dataset) -> ClassMeans:
    """Pool each prior's means on the target's features and labels."""
    parts = zip(means, w0.priors, w0.rows, strict=True)
    pooled = reduce(ClassMeans.plus, (own.on(rows, p.labels, w0.labels) for own, p, rows in parts))
    guessed = [label for prior in w0.priors for label in prior.labels_without_means()]
    if not guessed:
        return pooled

    columns = standardisation(target, w0)
    measurements = np.flatnonzero(columns.centres)
    groups = [(measurements, float(len(measurements)))]
    for block in target.dense:
        groups.append((block.ids[0], block.square_norm(target.bounds) / target.n_tokens))

    table = pooled.table
    for ids, square_norm in groups:
        change = _toward_weights(w0, columns, ids, square_norm) - by_label(table, ids)
        change[~np.isin(w0.labels, guessed)] = 0
        labels, places = change.nonzero()
        shape = table.n_features, table.n_labels
        table = table.plus(Weights.from_entries(shape, ids[places], labels, change[labels, places]))
    return replace(pooled, table=table)


def _toward_weights(
    w0: PriorWeights, columns: Standardisation, ids: np.ndarray, square_norm: float
) -> Reals:
    """Guess means for features that every row has: each lies toward its label's weights."""
    directions = by_label(w0.weights, ids) * columns.scales[ids]
    directions -= directions[w0.seeds.new].mean(axis=0)
    lengths = np.square(directions).sum(axis=1)[:, None] + 1e-300
    directions *= np.sqrt(_BETWEEN * square_norm / lengths)
    return columns.centres[ids] + directions * columns.scales[ids]


def by_label(table: Weights, features: np.ndarray) -> Reals:
    """Return some features' rows as a dense [label, feature] matrix."""
    rows = table.rows(features)
    matrix = np.zeros((table.n_labels, len(features)))
    matrix[rows.labels, rows.features] = rows.values
    return matrix
