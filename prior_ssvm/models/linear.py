"""A chain, multiclass or multi-label model: one table of weights by feature and label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._native.corpus import Corpus
from .._native.names import Names
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Ids, Reals
from ..data.schema import Schema
from ..data.sections import Sections, Settings, list_section, matrix_section, number_within, one_of
from ..data.structures import MULTILABEL
from ..system.errors import DataError
from . import decoders
from .base import BaseModel, read_header
from .class_means import ClassMeans
from .constraints import Constraints, Limits
from .history import history_sections, read_history
from .seeded import SeededWeights
from .statistics import COLUMNS
from .weights import Weights

_COSINE = number_within(float, -1, 1)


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
        return self.weights.table()

    @cached_property
    def limits(self) -> Limits | None:
        if self.constraints is None or self.scheme is None:
            return None
        return self.constraints.limits(self.labels, self.scheme)

    @property
    def unit(self) -> float:
        """The difference of scores that counts as a margin of 1."""
        return self.margin or self.loss_scale

    def labels_without_means(self) -> list[str]:
        counts = self.means.counts if self.means else np.zeros(len(self.labels))
        return [label for label, count in zip(self.labels, counts, strict=True) if not count]

    def means_for(self, schema: Schema) -> ClassMeans | None:
        """None if that schema has dense features which this model's examples never got."""
        own, wanted = (
            sum(hasattr(each, "projections") for each in x.extractors)
            for x in (self.schema, schema)
        )
        return self.means if own >= wanted else None

    def short_form(self) -> SeededWeights | None:
        return self.seeded if self.seeded and self.seeded.weights is self.weights else None

    def numbered_by(self, features: Names) -> "LinearModel":
        """The same model on a table of names that has all of its features."""
        rows, seeded = self.features.ids_of(features), self.short_form()
        seeded = seeded and seeded.rows(rows)
        return replace(
            self,
            features=features,
            weights=seeded.weights if seeded else self.weights.rows(rows),
            seeded=seeded,
            statistics=self.statistics and self.statistics.rows(rows),
            means=self.means and self.means.rows(rows),
        )

    def decoder_input(self, data: Dataset) -> tuple[Table, Corpus]:
        return self._cache, unlabelled_corpus(data.numbered_by(self.features), self._cache)

    def classify(self, data: Dataset, threads: int = 1) -> tuple[Ids, Reals]:
        if set(self.precedence) != set(self.labels):
            return super().classify(data, threads)
        scores, order = (
            self.scores(data, threads),
            Names(self.labels).ids_of(Names(self.precedence)),
        )
        return order[scores[:, order].argmax(axis=1)], scores

    def predict(self, data: Dataset, threads: int = 1) -> np.ndarray:
        if self.schema.structure is MULTILABEL:
            return self.scores(data, threads) > 0
        if self.precedence:
            return self.classify(data, threads)[0]
        return decoders.best_labels(*self.decoder_input(data), threads, self.limits)

    def scores(self, data: Dataset, threads: int = 1) -> Reals:
        scores = decoders.emission_scores(*self.decoder_input(data), threads)
        return scores - self.threshold * self.unit if self.threshold else scores

    def decision_values(self, scores: Reals) -> Reals:
        if self.schema.structure is MULTILABEL:
            return scores / self.unit
        return (scores[:, 1] - scores[:, 0]) / self.unit

    def sections(self, prefix: str = "", threads: int = 1) -> Iterator[bytes]:
        constraints = self.constraints if self.scheme else None
        settings = {"loss-scale": self.loss_scale, "constrain": "yes" if constraints else None}
        settings |= {"margin": self.margin, "threshold": self.threshold or None}
        settings |= {"likeness": " ".join(map(repr, self.likeness)) or None}
        yield from self.header_sections(prefix, settings)
        labels, seeded = Names(self.labels), self.short_form()
        if constraints and constraints.exceptions:
            yield from constraints.sections(prefix, self.labels)
        if self.weights.transitions is not None:
            edges = Weights.from_dense(self.weights.transitions)
            name = f"{prefix}transitions"
            yield from matrix_section(
                name, labels, labels, edges.starts, edges.labels, edges.values
            )
        if seeded:
            yield from seeded.sections(prefix, self.features, labels, threads)
        rows = (seeded.change if seeded else self.weights).arrays
        yield from matrix_section(f"{prefix}weights", self.features, labels, *rows, threads)
        if history := self.weights.history:
            yield from history_sections(history, prefix, self.features, self.labels, threads)
        if self.precedence:
            yield list_section(f"{prefix}precedence", self.precedence)
        if self.statistics:
            name, rows = f"{prefix}statistics", self.statistics.arrays
            yield from matrix_section(name, self.features, Names(COLUMNS), *rows, threads)
        if self.means:
            yield from self.means.sections(prefix, self.features, self.labels, threads)

    @classmethod
    def from_sections(cls, sections: Sections, prefix: str, settings: Settings) -> "LinearModel":
        header = read_header(sections, prefix, settings)
        loss_scale = settings.required("loss-scale", number_within(float, 1e-30, 1e30))
        margin = settings.optional("margin", number_within(float, 0, 1e30))
        likeness = settings.optional("likeness", lambda x: tuple(map(_COSINE, x.split())))
        constraints = threshold = None
        if header["schema"].structure is MULTILABEL:
            threshold = settings.optional("threshold", number_within(float, -1e6, 1e6))
        if settings.optional("constrain", one_of("yes", "no")) == "yes":
            constraints = Constraints()
        settings.finish()
        if f"{prefix}exceptions" in sections:
            listed = Constraints.from_sections(sections, prefix, header["labels"])
            constraints = constraints and listed
        labels, features, transitions = Names(header["labels"]), Names(), None
        if f"{prefix}transitions" in sections:
            if not header["schema"].structure.is_sequence:
                raise DataError("only a chain model can have [transitions]", sections.path)
            edges = sections.matrix(f"{prefix}transitions", labels, False, labels)
            transitions = np.zeros((len(labels), len(labels)))
            transitions[edges.rows, edges.columns] = edges.values
        columns, seeds, noted = Names(), None, None
        if f"{prefix}seeds" in sections:
            mixture = sections.matrix(f"{prefix}seeds", columns, True, labels)
            seeds = sections.matrix(f"{prefix}seed-weights", features, True, columns, True)
        entries = sections.matrix(f"{prefix}weights", features, True, labels)
        if f"{prefix}statistics" in sections:
            noted = sections.matrix(f"{prefix}statistics", features, True, Names(COLUMNS))
            if (noted.values[noted.columns != COLUMNS.index("centre")] < 0).any():
                raise DataError("a count or a scale in [statistics] is negative", sections.path)
        means = None
        if f"{prefix}means" in sections and not header["schema"].structure.is_sequence:
            means = sections.matrix(f"{prefix}means", features, True, labels)
        history = None
        if any(prefix + name in sections for name in ("transitions.2", "emissions.1", "pairs")):
            history = read_history(sections, prefix, features, header)
        precedence: tuple[str, ...] = ()
        if f"{prefix}precedence" in sections and not header["schema"].structure.is_sequence:
            precedence = tuple(label for _, label in sections.items(f"{prefix}precedence"))
            if sorted(precedence) != sorted(header["labels"]):
                raise DataError("[precedence] must list each label once", sections.path)
        n, seeded = len(features), None
        weights = Weights.from_entries((n, len(labels)), *entries, transitions)
        weights = replace(weights, history=history)
        if seeds:
            seeded = SeededWeights(
                tuple(columns),
                Weights.from_entries((n, len(columns)), *seeds),
                Weights.from_entries((len(columns), len(labels)), *mixture),
                weights,
            )
            if not np.isfinite(seeded.weights.values).all():
                raise DataError("the seeded weights overflow", sections.path)
        return cls(
            **header,
            features=features,
            weights=seeded.weights if seeded else weights,
            loss_scale=loss_scale,
            margin=margin,
            threshold=threshold or 0.0,
            likeness=likeness or (),
            precedence=precedence,
            constraints=constraints,
            seeded=seeded,
            statistics=noted and Weights.from_entries((n, len(COLUMNS)), *noted),
            means=means and ClassMeans.from_sections(sections, prefix, means, n, labels),
        )

    @staticmethod
    def embedded_in(sections: Sections, outer: Schema) -> "LinearModel":
        """The source model that another kind carries along."""
        settings = sections.settings("source.model")
        settings.required("kind", one_of(LinearModel.KIND))
        source = LinearModel.from_sections(sections, "source.", settings)
        if (source.schema.input, source.schema.structure) != (outer.input, outer.structure):
            raise DataError("the embedded source model reads another kind of input", sections.path)
        return source
