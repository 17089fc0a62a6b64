"""A change of coordinates that leaves every score as it is, but not the penalty.

With x' = (x − centre) / scale, the weights become v = scale × w, and the constant feature's
takes on Σ centre × w. So ½‖v − v0‖² holds a weight the more firmly, the larger its scale.
Standardised columns and a prior's stiffness are both this, and the solvers need not know.
"""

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

    def _shifted(self, weights: Weights, sign: int) -> Weights:
        if not self.columns.centres.any():
            return weights
        k, amounts = weights.n_labels, self.columns.centres[weights.features] * weights.values
        shift = np.bincount(weights.labels, amounts, k).astype(float)
        row = np.full(k, self.constant)
        return weights.plus(
            Weights.from_entries((weights.n_features, k), row, np.arange(k), shift), sign
        )

    def forward(self, weights: Weights) -> Weights:
        history = weights.history and weights.history.with_pairs(self.forward)
        weights = self._shifted(replace(weights, history=history), 1)
        return weights.with_values(weights.values * self.columns.scales[weights.features])

    def backward(self, weights: Weights) -> Weights:
        history = weights.history and weights.history.with_pairs(self.backward)
        weights = replace(weights, history=history)
        return self._shifted(
            weights.with_values(weights.values / self.columns.scales[weights.features]), -1
        )
