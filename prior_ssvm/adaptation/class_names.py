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


def _as_text(label: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", label).strip().lower()


def _unit(rows: Reals) -> Reals:
    return rows / np.maximum(1e-9, np.linalg.norm(rows, axis=1, keepdims=True))


def _members(data: Dataset) -> tuple[np.ndarray, ...]:
    """The example and the label of each labelling."""
    return data.gold.nonzero() if data.gold.ndim == 2 else (np.arange(len(data)), data.gold)


class ClassNames(NamedTuple):
    blocks: list[int]  # the places of the encoder's rows among the data's dense blocks
    directions: dict[str, Reals]
    known: Collection[str]  # the priors' labels, which keep their own weights

    @classmethod
    def of(cls, data: Dataset, known: Collection[str]) -> "ClassNames | None":
        """None without an encoder, or a new class, or names that are more than numbers or codes."""
        encoder = next((each for each in data.schema.extractors if each.KIND == "encoder"), None)
        texts, labels = Names(), sorted({*known, *data.labels})
        ids = np.array([texts.add(_as_text(label) or label) for label in labels], np.int32)
        stems = {re.sub(r"\d|\b[a-z]\b|\s", "", re.sub(r"\d", " ", text)) for text in texts}
        if not encoder or data.schema.input != "documents" or 2 * len(stems) <= len(labels):
            return None
        if len(labels) == len(known):
            return None
        named = Dataset.without_features(data.schema, np.arange(len(labels) + 1))
        named = encoder.added_to(replace(named, words=Words(texts, ids)), True)
        own = named.dense[: sum(kind != "head" for kind, _ in encoder.blocks)]  # a head comes last
        firsts = [data.features[each.ids[0, 0]] for each in data.dense]
        blocks = [firsts.index(named.features[each.ids[0, 0]]) for each in own]
        rows = np.hstack([each.rows for each in own], dtype=float)
        return cls(blocks, dict(zip(labels, _unit(rows - rows.mean(axis=0)), strict=True)), known)

    def _rows(self, data: Dataset) -> tuple[np.ndarray, Reals]:
        """Of the examples, and of the names of the data's labels."""
        rows = np.hstack([data.dense[b].rows for b in self.blocks])
        return rows, np.array([self.directions.get(x, 0 * rows[0]) for x in data.labels], float)

    def suit(self, data: Dataset) -> bool:
        """Whether examples lie nearer their own names than others."""
        sample = data.take(np.arange(0, len(data), 1 + len(data) // 5000))
        rows, names = self._rows(sample)
        products = np.einsum("id,kd->ik", rows, names)
        own = products[_members(sample)]
        return bool(own.sum() > len(own) * (products.mean() + _LEAST_LEAD * products.std()))

    def weights(self, data: Dataset, margin: float) -> Weights:
        (rows, names), (examples, labels) = self._rows(data), _members(data)
        length = np.sqrt(np.einsum("id,id", rows, rows, dtype=float) / len(rows)) or 1
        alone = (np.bincount(examples)[examples] == 1) & data.is_known[examples]
        sums = _NAME_WORTH * length * names
        np.add.at(sums, labels[alone], rows[examples[alone]])
        is_new = np.array([label not in self.known for label in data.labels])
        table = (margin * (_SCORE / length * _unit(sums)).round(5) * is_new[:, None]).T
        ids, k = np.concatenate([data.dense[b].ids[0] for b in self.blocks]), len(names)
        entries = np.repeat(ids, k), np.tile(np.arange(k), len(ids)), table.ravel()
        return Weights.from_entries((len(data.features), k), *entries)
