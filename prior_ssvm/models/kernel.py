"""A kernel machine: a decision function for each pair of classes, and a vote among them.

    f_ab(x) = bias_ab + (source_b(x) − source_a(x)) / loss scale + Σ parts Σ_i ±α_i K(x_i, x)

For a before b in the labels, f_ab > 0 votes for b. Each adaptation adds a part.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._native.basis import Basis
from .._native.names import Names
from ..data import limits
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ..data.structures import MULTICLASS
from ..features.standardisation import StandardColumns
from ..system.errors import DataError
from .base import BaseModel
from .kernel_function import Kernel, Points
from .linear import LinearModel
from .weights import Weights

_DECISIONS_AT_ONCE = 1 << 22


def class_pairs(n_classes: int) -> tuple[Offsets, Offsets]:
    """Return the first and the second class of each pair a < b."""
    first, second = np.triu_indices(n_classes, 1)
    return first, second


def pair_number(a: Any, b: Any, n_classes: int) -> Any:
    """Return the place in class_pairs of a < b."""
    return a * (2 * n_classes - a - 1) // 2 + b - a - 1


class Part(NamedTuple):
    """The support vectors that one round of training added."""

    kernel: Kernel
    vectors: Dataset  # the support vectors, with their classes
    alphas: Weights  # [vector, the class that it is held against]

    def coefficients(self) -> tuple[Offsets, Ids, Reals]:
        """Return y α by vector and pair, in compressed rows."""
        own = self.vectors.gold[self.alphas.features].astype(np.int64)
        other = self.alphas.labels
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
        """Return a kernel model that decides as the prior does."""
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
        """Return the model with one more part, and with its features too."""
        features = self.features.copy()
        added = part._replace(vectors=part.vectors.numbered_by(features, grow=True))
        parts = [
            old._replace(vectors=replace(old.vectors, features=features)) for old in self.parts
        ]
        source = None if self.source is None else self.source.numbered_by(features)
        return replace(
            self,
            features=features,
            parts=(*parts, added),
            biases=self.biases + bias_changes,
            source=source,
            origin={},
        )

    def vector_features(self) -> Flags:
        """Flag the features that a support vector has."""
        flags = np.zeros(len(self.features), bool)
        for part in self.parts:
            flags[part.vectors.ids] = True
        return flags

    def used_features(self) -> Flags:
        used = self.vector_features()
        for extractor in self.schema.extractors:
            if isinstance(extractor, StandardColumns):
                ids = self.features.ids_of(extractor.names)
                used[ids[ids >= 0]] = True
        return used if self.source is None else used | self.source.used_features()

    def renumbered(self, features: Names, rows: Ids) -> "KernelModel":
        parts = tuple(old._replace(vectors=old.vectors.numbered_by(features)) for old in self.parts)
        source = None if self.source is None else self.source.renumbered(features, rows)
        return replace(self, features=features, parts=parts, source=source)

    @cached_property
    def _cache(self) -> list[tuple[Basis, tuple[Offsets, Ids, Reals]]]:
        """Each part's native vectors and coefficients."""
        expansions = []
        for part in self.parts:
            basis = Points(part.vectors).basis(np.arange(len(part.vectors)), part.kernel)
            expansions.append((basis, part.coefficients()))
        return expansions

    def pair_values(self, data: Dataset, threads: int = 1) -> Reals:
        """Return f[example, pair]."""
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
        """Return the votes, or for two classes ∓ half the decision value."""
        k = len(self.labels)
        if k == 2:
            return self.pair_values(data, threads) * np.array([-0.5, 0.5])

        first, second = class_pairs(k)
        votes = np.zeros((len(data), k))
        step = max(1, _DECISIONS_AT_ONCE // len(first))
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


def count_pairs(labels: tuple[str, ...], path: str | None) -> int:
    """Return the number of pairs of classes, or refuse too many."""
    if len(labels) > limits.KERNEL_LABELS:
        raise DataError(
            f"{len(labels):,} classes are over the kernel SVM's limit of {limits.KERNEL_LABELS:,}",
            path,
        )
    return len(labels) * (len(labels) - 1) // 2
