"""How often the source saw each feature. A weight's penalty is (1 + count)^P times the usual."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Flags, Reals
from ..data.structures.joint import JOINT, class_flags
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
        counts = np.append(feature_counts(prior), 0)  # row −1 is a feature that it lacks
        if prior.schema.structure is JOINT:
            counts[_of_new_classes(prior, aligned.labels)] = 0
        total += counts[rows]
    return total


def _of_new_classes(prior: LinearModel, labels: Sequence[str]) -> Flags:
    """Flag the features by which a joint model learns a new class, if it has one.

    They must stay free, and stand-ins hold the old classes' weights of them.
    """
    from ..features.slot_words import roles_of

    of_text, of_slots = roles_of(prior.features)
    new = [label for label in labels if label not in prior.labels]
    return (of_text | of_slots) & class_flags(new).any()


def stiffened(
    coordinates: Coordinates | None, data: Dataset, counts: Reals, power: float
) -> Coordinates:
    """Stiffen the data's sparse features. Every token has each dense one, so those stay free."""
    if coordinates is None:
        coordinates = Coordinates(Standardisation.none(len(counts)))
    occurs = np.bincount(data.ids, minlength=len(counts)) > 0
    scales = coordinates.columns.scales * (1 + counts * occurs) ** (power / 2)
    return replace(coordinates, columns=coordinates.columns._replace(scales=scales))
