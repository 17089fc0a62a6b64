"""A chain or multiclass model: one table of weights by feature and label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._native import decoding
from .._native.corpus import Corpus
from .._native.names import Names
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Ids, Reals
from ..data.schema import Schema
from ..data.sections import Sections, Settings, matrix_section, number_within, one_of
from ..system.errors import DataError
from .base import BaseModel, read_header
from .weights import Weights


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(BaseModel):
    KIND = "linear"

    weights: Weights
    loss_scale: float

    @cached_property
    def _cache(self) -> Table:
        return self.weights.table()

    def numbered_by(self, features: Names) -> "LinearModel":
        """The same model on a table of names that has all of its features."""
        return replace(
            self, features=features, weights=self.weights.rows(self.features.ids_of(features))
        )

    def decoder_input(self, data: Dataset) -> tuple[Table, Corpus]:
        return self._cache, unlabelled_corpus(data.numbered_by(self.features), self._cache)

    def predict(self, data: Dataset, threads: int = 1) -> Ids:
        return decoding.best_labels(*self.decoder_input(data), threads)

    def scores(self, data: Dataset, threads: int = 1) -> Reals:
        return decoding.emission_scores(*self.decoder_input(data), threads)

    def decision_values(self, scores: Reals) -> Reals:
        return (scores[:, 1] - scores[:, 0]) / self.loss_scale

    def sections(self, prefix: str = "", threads: int = 1) -> Iterator[bytes]:
        yield from self.header_sections(prefix, {"loss-scale": self.loss_scale})
        labels = Names(self.labels)
        if self.weights.transitions is not None:
            edges = Weights.from_dense(self.weights.transitions)
            name = f"{prefix}transitions"
            yield from matrix_section(
                name, labels, labels, edges.starts, edges.labels, edges.values
            )
        rows = self.weights.starts, self.weights.labels, self.weights.values
        yield from matrix_section(f"{prefix}weights", self.features, labels, *rows, threads)

    @classmethod
    def from_sections(cls, sections: Sections, prefix: str, settings: Settings) -> "LinearModel":
        header = read_header(sections, prefix, settings)
        loss_scale = settings.required("loss-scale", number_within(float, 1e-30, 1e30))
        settings.finish()
        labels, features, transitions = Names(header["labels"]), Names(), None
        if f"{prefix}transitions" in sections:
            if header["schema"].structure != "chain":
                raise DataError("only a chain model can have [transitions]", sections.path)
            edges = sections.matrix(f"{prefix}transitions", labels, False, labels)
            transitions = np.zeros((len(labels), len(labels)))
            transitions[edges.rows, edges.columns] = edges.values
        entries = sections.matrix(f"{prefix}weights", features, True, labels)
        weights = Weights.from_entries((len(features), len(labels)), *entries, transitions)
        return cls(**header, features=features, weights=weights, loss_scale=loss_scale)

    @staticmethod
    def embedded_in(sections: Sections, outer: Schema) -> "LinearModel":
        """The source model that another kind carries along."""
        settings = sections.settings("source.model")
        settings.required("kind", one_of(LinearModel.KIND))
        source = LinearModel.from_sections(sections, "source.", settings)
        if (source.schema.input, source.schema.structure) != (outer.input, outer.structure):
            raise DataError("the embedded source model reads another kind of input", sections.path)
        return source
