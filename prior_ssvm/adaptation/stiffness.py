"""How often the source saw each feature. A weight's penalty is (1 + count)^P times the usual."""

import numpy as np

from ..data.dataset import Reals
from ..models.linear import LinearModel
from ..models.statistics import column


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
