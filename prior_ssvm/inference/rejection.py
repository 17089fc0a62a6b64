"""Tells examples that belong to no class, by their cosine to the nearest class's mean row.

A margin says only which class is nearer. A model keeps the percentiles of this likeness over its
own examples, so no example of "none" is needed.
"""

from dataclasses import replace

import numpy as np

from .._native.decoding import emission_scores
from .._native.hiding import find_heads
from .._native.names import Names
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Flags, Reals
from ..data.schema import BIAS
from ..features.ngrams import idf
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.statistics import column
from ..models.weights import Weights
from ..system.errors import DataError


class Centroids:
    """The classes' mean rows, in the coordinates where likeness is measured.

    The constant feature is left out, and an encoder's centring is undone: what all the training
    examples share is just what a stranger lacks.
    """

    def __init__(self, model: LinearModel) -> None:
        assert model.means
        self._features = model.features
        self._shifts = _encoder_shifts(model)
        self._factors = _factors(model)

        means = model.means.table
        n_classes = len(model.labels)
        moved = np.flatnonzero(self._shifts[:-1])
        rows = np.repeat(moved, n_classes)
        columns = np.tile(np.arange(n_classes), len(moved))
        shape = (means.n_features, n_classes)
        shifts = Weights.from_entries(shape, rows, columns, self._shifts[rows])

        self.counts = model.means.counts
        self.table = means.with_values(means.values * self._factors[means.features]).plus(shifts)
        self.square_norms = np.bincount(self.table.labels, np.square(self.table.values), n_classes)
        self._native = self.table.table()

    def compare(self, data: Dataset) -> tuple[Dataset, Reals, Reals]:
        """Return the data in these coordinates, each ‖x‖², and each x·μ."""
        data = data.numbered_by(self._features)
        values = self._factors[data.ids]
        if data.values is not None:
            values *= data.values
        shifts = self._shifts.astype(np.float32)
        dense = tuple(replace(x, rows=x.rows + shifts[x.ids[0]]) for x in data.dense)
        data = replace(data, values=values, dense=dense)

        owners = np.repeat(np.arange(len(data)), np.diff(data.starts))
        norms = np.bincount(owners, np.square(values), len(data)).astype(float)
        norms += sum(np.einsum("id,id->i", x.rows, x.rows, dtype=float) for x in dense)
        return data, norms, emission_scores(self._native, unlabelled_corpus(data, self._native))


def _factors(model: LinearModel) -> Reals:
    """Return what each feature is multiplied by, with a last one for unknown features.

    N-grams keep the idf of a model's first training texts. After adapting, a word that is common
    in all of the later texts would still pass for a telling one, so its idf is brought up to date.
    """
    factors = np.ones(len(model.features) + 1)
    ngrams = next((each for each in model.schema.extractors if each.KIND == "ngrams"), None)
    n_texts = 0 if model.fingerprints is None else len(model.fingerprints)
    if ngrams and model.statistics and n_texts > ngrams.n_documents:
        at_first = np.append(ngrams.frequencies, 1)[ngrams.names.ids_of(model.features)]
        now = np.maximum(at_first, column(model.statistics, "count")).clip(max=n_texts)
        ratios = idf(n_texts, np.append(now, 1)) / idf(ngrams.n_documents, np.append(at_first, 1))
        is_ngram = np.append(find_heads(model.features, Names(ngrams.HEADS)) >= 0, True)
        factors[is_ngram] = ratios[is_ngram]

    if (constant := model.features.get(BIAS)) >= 0:
        factors[constant] = 0
    return factors


def _encoder_shifts(model: LinearModel) -> Reals:
    """Return what centring took from each feature, with a last 0 for unknown features."""
    shifts = np.zeros(len(model.features) + 1)
    for extractor in model.schema.extractors:
        if extractor.KIND != "encoder":
            continue
        for kind, projection in extractor.blocks:
            if kind != "head":
                ids = model.features.ids_of(Names(projection.names()))
                shifts[ids] = np.divide(projection.centres, projection.spreads)
    return shifts


def nearest_cosines(products: Reals, norms: Reals, mean_norms: np.ndarray) -> Reals:
    """Return each example's largest cosine, from each x·μ, ‖x‖² and ‖μ‖²."""
    lengths = np.sqrt(np.maximum(1e-12, norms[:, None] * mean_norms))
    return (products / lengths).max(axis=1)


class Rejecter:
    """Rejects what is less like any class than all but `share` of the model's own examples."""

    def __init__(self, model: BaseModel, share: float) -> None:
        if not (isinstance(model, LinearModel) and model.means and model.likeness):
            raise DataError(
                "the model does not record what its examples were like, so it cannot --reject",
                model.path,
                remedy="train a classifier again, without --no-counts, on ten examples or "
                "more, and two of each class; adapting needs examples of any class that its prior "
                "has no such record of",
            )
        self._centroids = Centroids(model)
        self._least = np.interp(share, np.linspace(0, 1, len(model.likeness)), model.likeness)

    def rejects(self, data: Dataset) -> Flags:
        """Return whether each example belongs to no class."""
        _, norms, products = self._centroids.compare(data)
        return nearest_cosines(products, norms, self._centroids.square_norms) <= self._least
