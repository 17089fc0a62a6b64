"""Where a label starts when no prior has weights for it."""

from collections.abc import Collection

import numpy as np

from ..data.dataset import Dataset
from ..data.schema import BIAS
from ..models.weights import Weights
from .setting import Setting
from .variant import Variant


def with_new_labels(
    w0: Weights, data: Dataset, setting: Setting, variant: Variant, known: Collection[str] = ()
) -> Weights:
    """Add the structure's initial score, and the classes' names, to the labels not yet known."""
    objective = setting.objective
    initial_score = data.schema.structure.initial_score
    if initial_score and objective.standardise:  # which gives the data a constant feature
        labels = np.array([k for k, label in enumerate(data.labels) if label not in known], int)
        constant = np.full(len(labels), data.features.get(BIAS))
        shape = w0.n_features, w0.n_labels
        ones = Weights.from_entries(shape, constant, labels, np.ones(len(labels)))
        w0 = w0.plus(ones, initial_score * objective.loss_scale)

    if variant.name_prior and setting.class_names:
        w0 = w0.plus(setting.class_names.weights(data, objective.margin))
    return w0
