"""How often the source saw each feature. A weight's penalty is (1 + count)^P times the usual."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Reals
from ..features.standardisation import Standardisation
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights
from ..models.statistics import column
from ..problems.coordinates import Coordinates


def recorded_counts(prior: LinearModel) -> Reals | None:
    """Return the count of each of the prior's features, if it keeps them."""
    if prior.statistics is None:
        return None
    counts = column(prior.statistics, "count")
    if not counts.any():
        return None
    return np.maximum(counts, prior.weights.has_weights())


def feature_counts(prior: LinearModel) -> Reals:
    """Return the recorded counts, or else estimate them from the weights.

    A row of weights is a sum of steps, one for each occurrence that mattered, so its size grows
    about as √count. The median row is taken to be one step.
    """
    counts = recorded_counts(prior)
    if counts is None:
        weights = prior.weights
        sizes = np.bincount(weights.features, np.abs(weights.values), weights.n_features)
        step = np.median(sizes[sizes > 0]) if sizes.any() else 1
        counts = np.square(sizes / step)
    return np.minimum(counts, 1e12)


def source_counts(aligned: PriorWeights) -> Reals:
    """Return the count of each of the target's features in all of the sources."""
    total = np.zeros(aligned.table.n_features)
    for prior, rows in zip(aligned.priors, aligned.rows, strict=True):
        total += np.append(feature_counts(prior), 0)[rows]  # row −1 is a feature that it lacks
    return total


def stiffened(
    coordinates: Coordinates | None, data: Dataset, counts: Reals, power: float
) -> Coordinates:
    """Stiffen the data's sparse features. Every token has each dense one, so those stay free."""
    if coordinates is None:
        coordinates = Coordinates(Standardisation.none(len(counts)))
    occurs = np.bincount(data.ids, minlength=len(counts)) > 0
    scales = coordinates.columns.scales * (1 + counts * occurs) ** (power / 2)
    return replace(coordinates, columns=coordinates.columns._replace(scales=scales))
