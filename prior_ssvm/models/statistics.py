"""What a model remembers of its training data, for when it becomes a prior.

It is a table like Weights, with a column for each statistic. Predictions do not depend on it.
"""

import numpy as np

from ..data.dataset import Reals
from .weights import Weights

COLUMNS = ("count", "centre", "scale")


def column(statistics: Weights, name: str) -> Reals:
    """By feature; 0 where nothing is recorded."""
    values, chosen = np.zeros(statistics.n_features), statistics.labels == COLUMNS.index(name)
    values[statistics.features[chosen]] = statistics.values[chosen]
    return values
