"""The methods that the paper compares its own with."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from .._native.table import Table
from ..data.dataset import Dataset, Offsets
from ..data.joining import joined
from ..models.linear import LinearModel
from ..models.stacked import StackedModel, with_predictions
from ..models.weights import Weights
from .prior import Prior
from .target_only import TargetOnly, Variant

_SOURCE_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)  # a tie goes to the earlier


class Interpolation(Prior):
    """lin-int: λ × source + (1 − λ) × target."""

    TAKES: ClassVar = {"label_map", "source_shares"}
    steps, without_prior = TargetOnly.steps, TargetOnly.without_prior

    def fitted_as(self, variant: Variant) -> Variant:
        return Variant()

    def choices(self) -> dict[str, tuple[Any, ...]]:
        return {"source_share": self.options.source_shares or _SOURCE_SHARES}

    def _w0(self, data: Dataset, variant: Variant) -> Weights:
        return TargetOnly._w0(self, data, variant)

    def _interpolated(self, trained: Weights, share: float) -> Weights:
        return super()._w0(self.target, Variant(share)).plus(trained, 1 - share)

    def outcomes(self, weights: Table, variant: Variant) -> Iterator[tuple[Variant, Table]]:
        trained = Weights.from_table(weights)
        for share in self.choices()["source_share"]:
            yield Variant(source_share=share), self._interpolated(trained, share).table()

    def keeps_change(self, variant: Variant) -> bool:
        return False

    def finish(self, model: LinearModel, variant: Variant, examples: Offsets | None) -> LinearModel:
        share = variant.source_share
        assert share is not None
        model = replace(model, weights=self._interpolated(model.weights, share))
        return super().finish(model, Variant(share), examples)


class Prediction(TargetOnly):
    """pred: the source model's answer is one more feature."""

    NEEDS = "prior"
    TAKES: ClassVar = {"label_map"}

    def _prepared(self, target: Dataset) -> Dataset:
        return with_predictions(target, self.priors[0], self.options.threads)

    def finish(self, model: LinearModel, variant: Variant, examples: Offsets | None) -> LinearModel:
        return StackedModel.of(self.priors[0], model)


class Union(TargetOnly):
    """all: one training set of both domains."""

    NEEDS = "source"
    USES_WEIGHTS = True
    TAKES = TargetOnly.TAKES | {"label_map"}

    def _prepared(self, target: Dataset) -> Dataset:
        assert self.source is not None
        self._both = self._combine(joined(target, self.source), target.n_tokens)
        return self._both.take(np.arange(len(target)))

    def _combine(self, both: Dataset, n_target_tokens: int) -> Dataset:
        return both

    def _part(self, examples: Offsets | None) -> Dataset:
        if examples is None:
            return self._both
        return self._both.take(np.append(examples, np.arange(len(self.target), len(self._both))))


class Augmentation(Union):
    """augment (Daumé 2007). Feature f of F has its shared copy at f, the target's at F + f and
    the source's at 2F + f. Transitions are shared only."""

    TAKES: ClassVar = {"label_map"}

    def _combine(self, both: Dataset, n_target_tokens: int) -> Dataset:
        n_features = len(both.features)
        ids = np.repeat(both.ids, 2)
        ids[1::2] += n_features
        ids[1::2][both.starts[n_target_tokens] :] += n_features
        values = None if both.values is None else np.repeat(both.values, 2)
        return replace(both, starts=2 * both.starts, ids=ids, values=values)

    def _w0(self, data: Dataset, variant: Variant) -> Weights:
        return Weights.zeros(3 * len(data.features), len(data.labels), self.has_transitions)

    def finish(self, model: LinearModel, variant: Variant, examples: Offsets | None) -> LinearModel:
        shared = np.arange(len(model.features))
        own = model.weights.rows(shared + len(shared))
        own = replace(own, transitions=None, history=own.history and replace(own.history, runs=()))
        return replace(model, weights=model.weights.rows(shared).plus(own))
