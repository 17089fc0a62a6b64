"""What a model remembers of its training data, for when it becomes a prior.

It is a table like Weights, with a column for each statistic. Predictions do not depend on it.
"""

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
    if counts is None and columns is None:
        return None

    table = np.zeros((weights.n_features, len(COLUMNS)))
    if counts is not None:
        table[:, COLUMNS.index("count")] = np.where((counts > 1) & weights.has_weights(), counts, 0)
    if columns is not None:
        is_changed = (columns.scales != 1) | (columns.centres != 0)
        table[:, COLUMNS.index("centre")] = columns.centres
        table[:, COLUMNS.index("scale")] = np.where(is_changed, columns.scales, 0)
    return Weights.from_dense(table) if table.any() else None
