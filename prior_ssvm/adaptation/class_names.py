"""A class's name as its prior: to an encoder, `book_flight` already says much.

A new class starts in the direction of its encoded name, plus the examples that have that label
alone. A mean hears every example, where a margin rests on the hardest few.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Reals
from ..data.tokens import Words
from ..models.weights import Weights

_NAME_WORTH = 1.5  # examples
_SCORE = 2.0  # in margins, of a row of the usual length that lies in its class's direction
_LEAST_LEAD = 0.3  # of an example's own name over the others, in standard deviations
_SAMPLE = 5000  # examples


def name_as_text(label: str) -> str:
    """Return a label as words: `bookFlight` and `book_flight` are both `book flight`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", label).strip().lower() or label


def _are_words(texts: Collection[str], n_labels: int) -> bool:
    """Tell whether most names differ in more than their numbers and single letters."""
    stems = {re.sub(r"\b[a-z]\b|\s", "", re.sub(r"\d", " ", text)) for text in texts}
    return 2 * len(stems) > n_labels


def _unit(rows: Reals) -> Reals:
    return rows / np.maximum(1e-9, np.linalg.norm(rows, axis=1, keepdims=True))


class ClassNames(NamedTuple):
    blocks: list[int]  # the places of the encoder's rows among the data's dense blocks
    directions: dict[str, Reals]
    known: Collection[str]  # the priors' labels, which keep their own weights

    @classmethod
    def of(cls, data: Dataset, known: Collection[str]) -> "ClassNames | None":
        """Encode the names. There must be an encoder, a new class, and names that are words."""
        encoder = next((each for each in data.schema.extractors if each.KIND == "encoder"), None)
        labels = sorted({*known, *data.labels})
        texts = Names()
        ids = np.array([texts.add(name_as_text(label)) for label in labels], np.int32)
        if encoder is None or data.schema.input != "documents" or len(labels) == len(known):
            return None
        if not _are_words(list(texts), len(labels)):
            return None

        named = Dataset.without_features(data.schema, np.arange(len(labels) + 1))
        named = encoder.added_to(replace(named, words=Words(texts, ids)), True)
        own = named.dense[: sum(kind != "head" for kind, _ in encoder.blocks)]  # a head comes last
        first_names = [data.features[block.ids[0, 0]] for block in data.dense]
        blocks = [first_names.index(named.features[block.ids[0, 0]]) for block in own]

        rows = np.hstack([block.rows for block in own], dtype=float)
        return cls(blocks, dict(zip(labels, _unit(rows - rows.mean(axis=0)), strict=True)), known)

    def _rows(self, data: Dataset) -> tuple[np.ndarray, Reals]:
        """Return the rows of the examples, and those of the names of the data's labels."""
        rows = np.hstack([data.dense[b].rows for b in self.blocks])
        nameless = np.zeros(rows.shape[1])
        return rows, np.array([self.directions.get(label, nameless) for label in data.labels])

    def suit(self, data: Dataset) -> bool:
        """Tell whether examples lie nearer their own names than others."""
        sample = data.take(np.arange(0, len(data), 1 + len(data) // _SAMPLE))
        rows, names = self._rows(sample)
        products = np.einsum("id,kd->ik", rows, names)
        own = products[sample.schema.structure.members(sample.gold)]
        return bool(own.sum() > len(own) * (products.mean() + _LEAST_LEAD * products.std()))

    def weights(self, data: Dataset, margin: float) -> Weights:
        """Return the weights that the new classes start from."""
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
