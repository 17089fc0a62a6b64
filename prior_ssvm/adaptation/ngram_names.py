"""Starts a new class from the words and character n-grams of its name, weighted as a text's are."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..models.weights import Weights

# In margins, of a text that is its class's name. A label of a set must rise from well below 0.
_CLASS_SCORE = 1.0
_SET_SCORE = 4.0


class NgramNames(NamedTuple):
    named: Dataset  # has an example for each of its labels, whose features are that name's n-grams
    known: Collection[str]  # the priors' labels, which keep their own weights

    def _table(self, data: Dataset, without: Collection[str] = ()) -> Weights:
        """Return the names' values, by the data's features and labels."""
        named = self.named
        assert named.values is not None
        places = {label: k for k, label in enumerate(data.labels) if label not in without}
        own_places = np.array([places.get(label, -1) for label in named.labels])
        labels = np.repeat(own_places, np.diff(named.starts))
        features = data.features.ids_of(named.features)[named.ids]

        is_kept = (labels >= 0) & (features >= 0)
        shape = len(data.features), len(data.labels)
        values = named.values[is_kept].round(5)
        return Weights.from_entries(shape, features[is_kept], labels[is_kept], values)

    def lead(self, data: Dataset) -> float:
        """Keep the products sparse, since most texts share nothing with most names."""
        values = np.ones(len(data.ids)) if data.values is None else data.values
        rows = Weights(len(data.features), data.starts, data.ids, values, None)
        products = rows.times(self._table(data))
        examples, labels = data.schema.structure.members(data.gold)

        n_labels = len(data.labels)
        n_products = len(data) * n_labels
        mean = products.values.sum() / n_products
        variance = products.square_norm() / n_products - mean**2
        if not len(labels) or variance <= 0:
            return 0.0

        cells = products.features * n_labels + products.labels
        own_total = products.values[np.isin(cells, examples * n_labels + labels)].sum()
        return float((own_total / len(labels) - mean) / np.sqrt(variance))

    def with_features(self, data: Dataset) -> Dataset:
        features = data.features.copy()
        features.ids_of(self.named.features, True)
        return replace(data, features=features)

    def weights(self, data: Dataset, margin: float) -> Weights:
        score = _SET_SCORE if data.schema.structure.has_label_sets else _CLASS_SCORE
        return self._table(data, without=self.known).scaled(score * margin)
