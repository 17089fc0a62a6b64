"""A change of coordinates that leaves every score as it is, but not the penalty.

With x' = (x − centre) / scale, the weights become v = scale × w, and the constant feature's
takes on Σ centre × w. So ½‖v − v0‖² holds a weight the more firmly, the larger its scale.
Standardised columns and a prior's stiffness are both this, and the solvers need not know.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset
from ..features.standardisation import Standardisation
from ..models.weights import Weights


@dataclass(frozen=True, eq=False)
class Coordinates:
    columns: Standardisation
    constant: int = -1  # the feature that is 1 everywhere; needed if any column is centred

    def of_data(self, data: Dataset) -> Dataset:
        return self.columns.applied(data)

    def forward(self, weights: Weights) -> Weights:
        """Turn the data's own weights w into the solver's v."""
        weights = self._shifted(_with_pairs(weights, self.forward), 1)
        return weights.with_values(weights.values * self.columns.scales[weights.features])

    def backward(self, weights: Weights) -> Weights:
        """Turn the solver's weights v into the data's own w."""
        weights = _with_pairs(weights, self.backward)
        unscaled = weights.with_values(weights.values / self.columns.scales[weights.features])
        return self._shifted(unscaled, -1)

    def _shifted(self, weights: Weights, sign: int) -> Weights:
        """Add ± Σ centre × w to the constant feature's weight for each label."""
        if not self.columns.centres.any():
            return weights

        n_labels = weights.n_labels
        amounts = self.columns.centres[weights.features] * weights.values
        shift = Weights.from_entries(
            (weights.n_features, n_labels),
            np.full(n_labels, self.constant),
            np.arange(n_labels),
            np.bincount(weights.labels, amounts, n_labels).astype(float),
        )
        return weights.plus(shift, sign)


def _with_pairs(weights: Weights, change: Callable[[Weights], Weights]) -> Weights:
    """Apply a change to the weights that features have for pairs of labels, if there are any."""
    if weights.history is None:
        return weights
    return replace(weights, history=weights.history.with_pairs(change))
