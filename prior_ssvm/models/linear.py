"""A chain, multiclass or multi-label model: one table of weights by feature and label.

linear_file.py reads and writes it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import TypeVar

import numpy as np

from .._native import decoding
from .._native.corpus import Corpus
from .._native.names import Names
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Flags, Ids, Reals
from ..data.schema import Schema
from ..data.structures import MULTILABEL
from ..features.templates import pair_lines
from . import decoders
from .base import BaseModel
from .class_means import ClassMeans
from .constraints import Constraints, Limits
from .seeded import SeededWeights
from .weights import Weights
from .word_scores import WordScorers

Linear = TypeVar("Linear", bound="LinearModel")
_SCORES_AT_ONCE = 1 << 18
_LEAST_PART = 2048  # tokens, which repay setting up a search over many labels


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(BaseModel):
    KIND = "linear"

    weights: Weights
    loss_scale: float
    margin: float | None = None  # that training asked for, if not the loss scale; a CRF's is 0
    constraints: Constraints | None = None  # None leaves every sequence of labels open
    seeded: SeededWeights | None = None  # a shorter form of weights, for as long as it gives them
    statistics: Weights | None = None
    means: ClassMeans | None = None
    precedence: tuple[str, ...] = ()  # classes in the order that they win ties, if not their own
    likeness: tuple[float, ...] = ()  # percentiles of its examples' cosine to the nearest mean
    threshold: float = 0.0  # in margins: a set has the labels whose weights score above it

    @cached_property
    def _cache(self) -> Table:
        # Threads may each build one, but all must take the same, since the limits belong to it.
        return self.__dict__.setdefault("_cache", self.weights.table())

    @cached_property
    def _word_scorers(self) -> WordScorers:
        table = decoders.first_order(self._cache)
        return WordScorers(self.schema, self.features, table)

    @cached_property
    def scores_by_word(self) -> bool:
        """Tell whether this is a tagger whose template's features weigh single labels only."""
        history = self.weights.history
        if pair_lines(self.schema.template) or (history is not None and history.every_feature):
            return False
        return bool(self.schema.template) and self.schema.structure.is_sequence

    @cached_property
    def limits(self) -> Limits | None:
        if self.constraints is None or self.scheme is None:
            return None
        return self.constraints.limits(self.labels, self.scheme)

    @cached_property
    def _native_limits(self) -> decoding.Limits:
        anywhere = np.ones(len(self.labels), bool)
        return decoding.Limits(self._cache, *(self.limits or (anywhere, None, anywhere)))

    @property
    def is_plain_chain(self) -> bool:
        """Tell whether a label depends on the one before it, and on no other."""
        structure = self.schema.structure
        return structure.is_sequence and not structure.has_own_search and not self.weights.history

    @property
    def unit(self) -> float:
        """The difference of scores that counts as a margin of 1."""
        return self.margin or self.loss_scale

    def labels_without_means(self) -> list[str]:
        if self.means and self.schema.structure.has_own_search:
            return []  # It has labels that no token need have had.
        counts = self.means.counts if self.means else np.zeros(len(self.labels))
        return [label for label, count in zip(self.labels, counts, strict=True) if not count]

    def means_for(self, schema: Schema) -> ClassMeans | None:
        """Return the means, unless that schema has dense features which they never got."""
        if _count_dense_extractors(self.schema) < _count_dense_extractors(schema):
            return None
        return self.means

    def short_form(self) -> SeededWeights | None:
        """Return the seeded form of the weights, if it still gives them."""
        if self.seeded is not None and self.seeded.weights is self.weights:
            return self.seeded
        return None

    def used_features(self) -> Flags:
        tables = [self.weights, self.statistics]
        if self.weights.history:
            tables.append(self.weights.history.pairs)
        if seeded := self.short_form():
            tables += [seeded.table, seeded.change]
        if self.means:
            tables.append(self.means.table)

        used = np.zeros(len(self.features), bool)
        for table in filter(None, tables):
            used[: table.n_features] |= np.diff(table.starts) > 0
        return used

    def renumbered(self: Linear, features: Names, rows: Ids) -> Linear:
        seeded = self.short_form()
        if seeded is None:
            weights = self.weights.rows(rows)
        else:
            seeded = seeded.rows(rows)
            weights = seeded.weights

        return replace(
            self,
            features=features,
            weights=weights,
            seeded=seeded,
            statistics=None if self.statistics is None else self.statistics.rows(rows),
            means=None if self.means is None else self.means.rows(rows),
        )

    def decoder_input(self, data: Dataset) -> tuple[Table, Corpus]:
        """Return what every decoder takes. Unexpanded cells are scored here, word by word."""
        given = None
        if data.unexpanded is not None:
            if not self.scores_by_word:
                raise ValueError("this model needs its template expanded")
            given = self._word_scorers.scores(data.unexpanded, data.bounds)

        if data.steering is not None:
            if given is None:
                given = np.zeros((data.n_tokens, decoders.first_order(self._cache).stride))
            data.steering.add_to(given)
        return self._cache, unlabelled_corpus(data.numbered_by(self.features), self._cache, given)

    def parts_of(self, data: Dataset) -> Iterator[tuple[slice, Dataset]]:
        """Yield parts of the data whose scores stay in the processor's cache."""
        if data.unexpanded is None:
            return iter([(slice(None), data)])
        return data.parts(max(_LEAST_PART, _SCORES_AT_ONCE // len(self.labels)))

    def classify(self, data: Dataset, threads: int = 1) -> tuple[Ids, Reals]:
        if set(self.precedence) != set(self.labels):
            return super().classify(data, threads)
        scores = self.scores(data, threads)
        order = Names(self.labels).ids_of(Names(self.precedence))
        return order[scores[:, order].argmax(axis=1)], scores

    def predict(self, data: Dataset, threads: int = 1) -> np.ndarray:
        if self.schema.structure is MULTILABEL:
            return self.scores(data, threads) > 0
        if self.precedence:
            return self.classify(data, threads)[0]
        if self.schema.structure.has_own_search:
            return np.concatenate([self._own_targets(part) for _, part in self.parts_of(data)])
        return np.concatenate([self._best_labels(part, threads) for _, part in self.parts_of(data)])

    def _best_labels(self, data: Dataset, threads: int) -> Ids:
        table, corpus = self.decoder_input(data)
        if self.limits is not None and self.is_plain_chain:
            return decoding.best_labels(table, corpus, threads, self._native_limits)
        return decoders.best_labels(table, corpus, threads, self.limits)

    def _own_targets(self, data: Dataset) -> Ids:
        """Decode by the file of this folder that has the structure's name."""
        module = import_module(f".{self.schema.structure.name}", __package__)
        data = data.numbered_by(self.features)
        return module.best_targets(*self.decoder_input(data), data, self.labels, self.limits)

    def labels_and_margins(self, data: Dataset) -> tuple[Ids, Reals, Reals]:
        """Return a plain chain's best labels, each sequence's score and each token's margin."""
        return decoding.labels_and_margins(self.decoder_input(data)[1], self._native_limits)

    def scores(self, data: Dataset, threads: int = 1) -> Reals:
        scores = decoders.emission_scores(*self.decoder_input(data), threads)
        return scores - self.threshold * self.unit if self.threshold else scores

    def decision_values(self, scores: Reals) -> Reals:
        if self.schema.structure is MULTILABEL:
            return scores / self.unit
        return (scores[:, 1] - scores[:, 0]) / self.unit


def _count_dense_extractors(schema: Schema) -> int:
    return sum(hasattr(each, "projections") for each in schema.extractors)
