"""Starts a new class in the direction of its encoded name, plus the examples of that label alone.

A mean hears every example, where a margin rests on the hardest few.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset, Reals
from ..models.weights import Weights

_NAME_WORTH = 1.5  # examples
_SCORE = 2.0  # in margins, of a row of the usual length that lies in its class's direction


def _unit(rows: Reals) -> Reals:
    return rows / np.maximum(1e-9, np.linalg.norm(rows, axis=1, keepdims=True))


class EncodedNames(NamedTuple):
    blocks: list[int]  # the places of the encoder's rows among the data's dense blocks
    directions: dict[str, Reals]
    known: Collection[str]  # the priors' labels, which keep their own weights

    @classmethod
    def of(
        cls, named: Dataset, encoder: Any, data: Dataset, known: Collection[str]
    ) -> "EncodedNames":
        """Encode the names as the data was. `named` has an example for each of its labels."""
        encoded = encoder.added_to(named, True)
        n_own = sum(kind != "head" for kind, _ in encoder.blocks)  # A head comes last.
        own = encoded.dense[:n_own]
        first_names = [data.features[block.ids[0, 0]] for block in data.dense]
        blocks = [first_names.index(encoded.features[block.ids[0, 0]]) for block in own]

        rows = np.hstack([block.rows for block in own], dtype=float)
        directions = _unit(rows - rows.mean(axis=0))
        return cls(blocks, dict(zip(named.labels, directions, strict=True)), known)

    def _rows(self, data: Dataset) -> tuple[np.ndarray, Reals]:
        """Return the rows of the examples, and those of the names of the data's labels."""
        rows = np.hstack([data.dense[b].rows for b in self.blocks])
        nameless = np.zeros(rows.shape[1])
        return rows, np.array([self.directions.get(label, nameless) for label in data.labels])

    def lead(self, data: Dataset) -> float:
        rows, names = self._rows(data)
        products = np.einsum("id,kd->ik", rows, names)
        own = products[data.schema.structure.members(data.gold)]
        if not (len(own) and products.std()):
            return 0.0
        return float((own.mean() - products.mean()) / products.std())

    def with_features(self, data: Dataset) -> Dataset:
        return data

    def weights(self, data: Dataset, margin: float) -> Weights:
        rows, names = self._rows(data)
        examples, labels = data.schema.structure.members(data.gold)
        length = np.sqrt(np.einsum("id,id", rows, rows, dtype=float) / len(rows)) or 1
        is_alone = (np.bincount(examples)[examples] == 1) & data.is_known[examples]
        sums = _NAME_WORTH * length * names
        np.add.at(sums, labels[is_alone], rows[examples[is_alone]])

        table = margin * (_SCORE / length * _unit(sums)).round(5)
        table[np.isin(data.labels, list(self.known))] = 0
        ids = np.concatenate([data.dense[b].ids[0] for b in self.blocks])
        k = len(names)
        entries = np.repeat(ids, k), np.tile(np.arange(k), len(ids)), table.T.ravel()
        return Weights.from_entries((len(data.features), k), *entries)
