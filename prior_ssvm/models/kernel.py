"""A kernel machine: a decision function for each pair of classes, and a vote among them.

    f_ab(x) = bias_ab + (source_b(x) − source_a(x)) / loss scale + Σ parts Σ_i ±α_i K(x_i, x)

For a before b in the labels, f_ab > 0 votes for b. Each adaptation adds a part.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._native.basis import Basis
from .._native.names import Names
from ..data import limits
from ..data.dataset import Dataset, Ids, Offsets, Reals
from ..data.sections import (
    Sections,
    Settings,
    list_section,
    matrix_section,
    number_within,
    one_of,
    settings_section,
)
from ..data.structures import MULTICLASS
from ..features.standardisation import StandardColumns
from ..system.errors import DataError
from .base import BaseModel, read_header
from .kernel_function import PARAMETERS, Kernel, Points
from .linear import LinearModel
from .weights import Weights, row_starts

_DECISIONS_AT_ONCE = 1 << 22


def class_pairs(n_classes: int) -> tuple[Offsets, Offsets]:
    first, second = np.triu_indices(n_classes, 1)
    return first, second


def pair_number(a: Any, b: Any, n_classes: int) -> Any:
    """The place in class_pairs of a < b."""
    return a * (2 * n_classes - a - 1) // 2 + b - a - 1


class Part(NamedTuple):
    kernel: Kernel
    vectors: Dataset  # the support vectors, with their classes
    alphas: Weights  # [vector, the class that it is held against]

    def coefficients(self) -> tuple[Offsets, Ids, Reals]:
        """y α by vector and pair, in compressed rows."""
        own, other = self.vectors.gold[self.alphas.features].astype(np.int64), self.alphas.labels
        pairs = pair_number(np.minimum(own, other), np.maximum(own, other), self.alphas.n_labels)
        return self.alphas.starts, pairs.astype(np.int32), self.alphas.values * np.sign(own - other)


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelModel(BaseModel):
    """The parts and the source share this model's numbering of features."""

    KIND = "kernel"

    parts: tuple[Part, ...]
    biases: Reals  # by pair
    source: LinearModel | None = None

    @classmethod
    def around(cls, prior: BaseModel) -> "KernelModel":
        """A kernel model that decides as the prior does."""
        if isinstance(prior, KernelModel):
            return prior
        if type(prior) is not LinearModel or prior.schema.structure is not MULTICLASS:
            raise DataError(
                "a kernel SVM's prior must be a kernel or linear multiclass model", prior.path
            )
        biases = np.zeros(count_pairs(prior.labels, prior.path))
        return cls(
            schema=prior.schema,
            labels=prior.labels,
            features=prior.features,
            parts=(),
            biases=biases,
            source=prior,
        )

    def extended(self, part: Part, bias_changes: Reals) -> "KernelModel":
        features = self.features.copy()
        added = part._replace(vectors=part.vectors.numbered_by(features, grow=True))
        parts = [
            old._replace(vectors=replace(old.vectors, features=features)) for old in self.parts
        ]
        source = self.source and self.source.numbered_by(features)
        return replace(
            self,
            features=features,
            parts=(*parts, added),
            biases=self.biases + bias_changes,
            source=source,
            origin={},
        )

    @cached_property
    def _cache(self) -> list[tuple[Basis, tuple[Offsets, Ids, Reals]]]:
        return [
            (
                Points(part.vectors).basis(np.arange(len(part.vectors)), part.kernel),
                part.coefficients(),
            )
            for part in self.parts
        ]

    def pair_values(self, data: Dataset, threads: int = 1) -> Reals:
        """f[example, pair]."""
        data = data.numbered_by(self.features)
        values = np.tile(self.biases, (len(data), 1))
        if self.source:
            first, second = class_pairs(len(self.labels))
            scores = self.source.scores(data, threads)
            values += (scores[:, second] - scores[:, first]) / self.source.unit
        points = Points(data)
        for basis, coefficients in self._cache:
            points.add_expansion(values, np.arange(len(data)), basis, coefficients, threads)
        if not np.isfinite(values).all():
            raise DataError("the kernel overflowed on this data", data.path)
        return values

    def scores(self, data: Dataset, threads: int = 1) -> Reals:
        """Votes; or for two classes, ∓ half the decision value."""
        k = len(self.labels)
        if k == 2:
            return self.pair_values(data, threads) * np.array([-0.5, 0.5])
        first, second = class_pairs(k)
        votes, step = np.zeros((len(data), k)), max(1, _DECISIONS_AT_ONCE // len(first))
        for start in range(0, len(data), step):
            some = np.arange(start, min(start + step, len(data)))
            values = self.pair_values(data.take(some) if step < len(data) else data, threads)
            winners = np.where(values > 0, second, first) + k * np.arange(len(some))[:, None]
            votes[some] = np.bincount(winners.ravel(), minlength=k * len(some)).reshape(-1, k)
        return votes

    def predict(self, data: Dataset, threads: int = 1) -> Ids:
        return self.classify(data, threads)[0]

    def decision_values(self, scores: Reals) -> Reals:
        return scores[:, 1] - scores[:, 0]

    def sections(self, prefix: str = "", threads: int = 1) -> Iterator[bytes]:
        yield from self.header_sections(prefix, {"parts": len(self.parts)})
        labels, k = Names(self.labels), len(self.labels)
        biases = Weights.from_entries((k, k), *class_pairs(k), self.biases)
        yield from matrix_section(
            "biases", labels, labels, biases.starts, biases.labels, biases.values
        )
        for n, (kernel, vectors, alphas) in enumerate(self.parts, 1):
            rows = _vector_names(len(vectors))
            values = np.ones(len(vectors.ids)) if vectors.values is None else vectors.values
            shape, owners = (
                (len(vectors), len(self.features)),
                np.repeat(np.arange(len(vectors)), np.diff(vectors.starts)),
            )
            x = Weights.from_entries(shape, owners, vectors.ids, values)
            yield settings_section(f"kernel.{n}", {"type": kernel.kind, **kernel.parameters()})
            yield list_section(f"classes.{n}", (self.labels[i] for i in vectors.gold))
            yield from matrix_section(
                f"alphas.{n}", rows, labels, alphas.starts, alphas.labels, alphas.values
            )
            yield from matrix_section(
                f"vectors.{n}", rows, self.features, x.starts, x.labels, x.values, threads
            )
        if self.source:
            yield from self.source.sections("source.", threads)

    @classmethod
    def from_sections(cls, sections: Sections, settings: Settings) -> "KernelModel":
        header = read_header(sections, "", settings)
        n_parts = settings.required("parts", number_within(int, 0, 1e6))
        settings.finish()
        if header["schema"].structure is not MULTICLASS or len(header["labels"]) < 2:
            raise DataError(
                "a kernel model must be multiclass, with two labels or more", sections.path
            )
        labels, features = Names(header["labels"]), Names()
        for extractor in header["schema"].extractors:  # no support vector need have a column
            if isinstance(extractor, StandardColumns):
                features.ids_of(Names(name for name, _, _ in extractor.columns), True)
        biases = np.zeros(count_pairs(header["labels"], sections.path))
        first, second, values = sections.matrix("biases", labels, False, labels)
        if (first >= second).any():
            raise DataError("a line of [biases] must name its labels in their order", sections.path)
        biases[pair_number(first, second, len(labels))] = values
        parts = tuple(
            _read_part(sections, n, header, labels, features) for n in range(1, n_parts + 1)
        )
        source = None
        if "source.model" in sections:
            source = LinearModel.embedded_in(sections, header["schema"])
            if source.labels != header["labels"]:
                raise DataError("the embedded source model has other labels", sections.path)
            features.ids_of(source.features, True)
            source = source.numbered_by(features)
        return cls(**header, features=features, parts=parts, biases=biases, source=source)


def count_pairs(labels: tuple[str, ...], path: str | None) -> int:
    if len(labels) > limits.KERNEL_LABELS:
        raise DataError(
            f"{len(labels):,} classes are over the kernel SVM's limit of {limits.KERNEL_LABELS:,}",
            path,
        )
    return len(labels) * (len(labels) - 1) // 2


def _vector_names(count: int) -> Names:
    return Names(map(str, range(1, count + 1)))


def _read_part(sections: Sections, n: int, header: dict, labels: Names, features: Names) -> Part:
    settings = sections.settings(f"kernel.{n}")
    kind = settings.required("type", one_of(*PARAMETERS))
    readers: dict[str, Any] = {
        "degree": number_within(int, 1, 100),
        "gamma": number_within(float, 1e-300, 1e30),
    }
    kernel = Kernel(
        kind,
        **{
            name: settings.required(name, readers.get(name, number_within(float, -1e30, 1e30)))
            for name in PARAMETERS[kind]
        },
    )
    settings.finish()
    listed = sections.items(f"classes.{n}")
    for line, label in listed:
        if labels.get(label) < 0:
            raise DataError(f"{label[:60]!r} is not among the model's labels", sections.path, line)
    classes, rows = (
        np.array([labels.get(label) for _, label in listed], np.int32),
        _vector_names(len(listed)),
    )
    entries = sections.matrix(f"alphas.{n}", rows, False, labels)
    if (classes[entries.rows] == entries.columns).any():
        raise DataError(f"[alphas.{n}] holds a vector against its own class", sections.path)
    owners, ids, values = sections.matrix(f"vectors.{n}", rows, False, features, True)
    starts, bounds = row_starts(owners, len(rows)), np.arange(len(rows) + 1)
    vectors = Dataset(
        header["schema"], features, starts, ids, values, bounds, header["labels"], classes
    )
    return Part(kernel, vectors, Weights.from_entries((len(rows), len(labels)), *entries))
