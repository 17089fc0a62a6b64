"""How often the source saw each feature. A weight's penalty is (1 + count)^P times the usual."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Reals
from ..features.standardisation import Standardisation
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights
from ..models.statistics import column
from ..problems.coordinates import Coordinates


def recorded_counts(prior: LinearModel) -> Reals | None:
    if prior.statistics is None or not (counts := column(prior.statistics, "count")).any():
        return None
    return np.maximum(counts, np.diff(prior.weights.starts) > 0)


def source_counts(prior: LinearModel, rows: np.ndarray) -> Reals:
    """For some rows of the prior; −1 is a feature that it lacks.

    A row of weights is a sum of steps, one for each occurrence that mattered, so its size grows
    about as √count. Without counts of its own, a prior's median row is taken to be one step.
    """
    counts, weights = recorded_counts(prior), prior.weights
    if counts is None:
        sizes = np.bincount(weights.features, np.abs(weights.values), weights.n_features)
        counts = np.square(sizes / (np.median(sizes[sizes > 0]) if sizes.any() else 1))
    return np.append(np.minimum(counts, 1e12), 0)[rows]


def stiffened(
    coordinates: Coordinates | None, w0: PriorWeights, own_counts: Reals, power: float
) -> Coordinates | None:
    """Only the target's sparse features stiffen, since every token has each of the dense ones."""
    if not power:
        return coordinates
    counts = sum(map(source_counts, w0.priors, w0.rows), np.zeros(len(own_counts)))
    coordinates = coordinates or Coordinates(Standardisation.none(len(counts)))
    scales = coordinates.columns.scales * (1 + counts * (own_counts > 0)) ** (power / 2)
    return replace(coordinates, columns=coordinates.columns._replace(scales=scales))
