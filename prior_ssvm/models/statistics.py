"""What a model remembers of its training data, for when it becomes a prior.

It is a table like Weights, with a column for each statistic. Predictions do not depend on it.
"""

from functools import reduce

import numpy as np

from ..data.dataset import Reals
from ..features.standardisation import Standardisation
from .weights import Weights

COLUMNS = ("count", "centre", "scale")


def column(statistics: Weights, name: str) -> Reals:
    """Return one statistic by feature, with 0 where nothing is recorded."""
    chosen = statistics.labels == COLUMNS.index(name)
    values = np.zeros(statistics.n_features)
    values[statistics.features[chosen]] = statistics.values[chosen]
    return values


def statistics_of(
    weights: Weights, counts: Reals | None, columns: Standardisation | None
) -> Weights | None:
    """Return the table of statistics, or None if it would be empty.

    Most features occur once, so a count of 1 goes without saying, as does a scale of 1.
    """
    by_name = {}
    if counts is not None:
        by_name["count"] = np.where((counts > 1) & weights.has_weights(), counts, 0)
    if columns is not None:
        is_changed = (columns.scales != 1) | (columns.centres != 0)
        by_name["centre"] = columns.centres
        by_name["scale"] = np.where(is_changed, columns.scales, 0)

    parts = [_one_column(name, values) for name, values in by_name.items() if values.any()]
    return reduce(Weights.plus, parts) if parts else None


def _one_column(name: str, values: Reals) -> Weights:
    features = np.flatnonzero(values)
    labels = np.full(len(features), COLUMNS.index(name))
    return Weights.from_entries((len(values), len(COLUMNS)), features, labels, values[features])
