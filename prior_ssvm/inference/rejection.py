"""Tells examples that belong to no class, by their cosine to the nearest class's mean row.

A margin says only which class is nearer. A model keeps the percentiles of this likeness over its
own examples, each left out of its class's mean, so no example of "none" is needed.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._native.decoding import emission_scores
from .._native.names import Names
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Flags, Reals
from ..data.schema import BIAS
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..system.errors import DataError

_LEAST_EXAMPLES = 10
_MOST_EXAMPLES = 2000
_MOST_CELLS = 2_000_000  # examples × classes
_SHARES = np.arange(101) / 100


def _products(table: Weights, data: Dataset) -> Reals:
    native = table.table()
    return emission_scores(native, unlabelled_corpus(data, native))


class _Means:
    """The constant feature is left out, and an encoder's centring undone: what all the training
    examples share is just what a stranger lacks."""

    def __init__(self, model: LinearModel) -> None:
        assert model.means
        self._features, self.counts, k = model.features, model.means.counts, len(model.labels)
        self._constant, self._shifts = model.features.get(BIAS), np.zeros(len(model.features) + 1)
        for encoder in (each for each in model.schema.extractors if each.KIND == "encoder"):
            for rows in (projection for kind, projection in encoder.blocks if kind != "head"):
                ids = model.features.ids_of(Names(rows.names()))
                self._shifts[ids] = np.divide(rows.centres, rows.spreads)
        table, moved = model.means.table, np.flatnonzero(self._shifts[:-1])
        places = np.repeat(moved, k), np.tile(np.arange(k), len(moved))
        shifts = Weights.from_entries((table.n_features, k), *places, self._shifts[places[0]])
        table = table.with_values(table.values * (table.features != self._constant))
        self.table = table.plus(shifts)
        self.square_norms = np.bincount(self.table.labels, np.square(self.table.values), k)
        self.native = self.table.table()

    def compared(self, data: Dataset) -> tuple[Dataset, Reals, Reals]:
        """The data in these coordinates, each ‖x‖², and each x·μ."""
        data = data.numbered_by(self._features)
        values = (data.ids != self._constant) * (1.0 if data.values is None else data.values)
        shifts = self._shifts.astype(np.float32)
        dense = tuple(replace(x, rows=x.rows + shifts[x.ids[0]]) for x in data.dense)
        owners = np.repeat(np.arange(len(data)), np.diff(data.starts))
        norms = np.bincount(owners, np.square(values), len(data)).astype(float)
        norms += sum(np.einsum("id,id->i", x.rows, x.rows, dtype=float) for x in dense)
        data = replace(data, values=values, dense=dense)
        return data, norms, emission_scores(self.native, unlabelled_corpus(data, self.native))


def _likeness(products: Reals, norms: Reals, mean_norms: np.ndarray) -> Reals:
    return (products / np.sqrt(np.maximum(1e-12, norms[:, None] * mean_norms))).max(axis=1)


def _left_out(model: LinearModel, data: Dataset) -> Reals:
    """Without x, its class's sum is nμ − x̂, where x̂ is the part of x that μ has entries for."""
    means, members = _Means(model), data.gold
    if members.ndim == 1:
        members = np.equal.outer(members, np.arange(len(model.labels)))
    data, norms, products = means.compared(data)
    assert data.values is not None
    dense = tuple(replace(block, rows=np.square(block.rows)) for block in data.dense)
    squares = replace(data, values=np.square(data.values), dense=dense)
    own = members * _products(means.table.with_values(np.ones(len(means.table.values))), squares)
    n = means.counts
    sums = n**2 * means.square_norms - 2 * n * members * products + own
    others = np.where(members & (n < 2), 0, n * products - own)
    is_judged = ~members.any(axis=1) | (members & (n > 1)).any(axis=1)
    return _likeness(others, norms, sums)[is_judged]


def with_likeness(model: LinearModel, data: Dataset, priors: Sequence[BaseModel]) -> LinearModel:
    """A prior's percentiles stand for its examples."""
    if not (model.means and model.means.counts.all()):
        return model
    known = np.flatnonzero(data.is_known)
    size = min(_MOST_EXAMPLES, max(200, _MOST_CELLS // len(model.labels)))
    sample = data.take(known[np.random.PCG64(0).random_raw(len(known)).argsort()[:size]])
    values = [_left_out(model, sample.labelled_by(model.labels))]
    weights = [np.full(len(values[0]), len(known) / max(1, len(sample)))]
    for prior in priors:
        if (
            isinstance(prior, LinearModel)
            and prior.likeness
            and (old := prior.means_for(model.schema))
        ):
            values.append(np.array(prior.likeness))
            weights.append(np.full_like(values[-1], old.counts.sum() / len(values[-1])))
    if len(pooled := np.concatenate(values)) < _LEAST_EXAMPLES:
        return model
    order = np.argsort(pooled, kind="stable")
    ranks = np.cumsum(np.concatenate(weights)[order])
    found = np.interp(_SHARES, ranks / (ranks[-1] + ranks[-1] / len(ranks)), pooled[order])
    return replace(model, likeness=tuple(found.clip(-1, 1).round(4).tolist()))


class Rejecter:
    def __init__(self, model: BaseModel, share: float) -> None:
        if not (isinstance(model, LinearModel) and model.means and model.likeness):
            raise DataError(
                "the model does not record what its examples were like, so it cannot --reject",
                model.path,
                remedy="train a classifier again, without -c or with --counts, on ten examples or "
                "more, and two of each class; adapting needs examples of any class that its prior "
                "has no such record of",
            )
        self._means = _Means(model)
        self._least = np.interp(share, np.linspace(0, 1, len(model.likeness)), model.likeness)

    def rejects(self, data: Dataset) -> Flags:
        _, norms, products = self._means.compared(data)
        return _likeness(products, norms, self._means.square_norms) <= self._least
