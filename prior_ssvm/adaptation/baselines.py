"""The methods that the paper compares its own with."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._native.table import Table
from ..data.dataset import Dataset, Offsets
from ..data.joining import joined
from ..models.linear import LinearModel
from ..models.weights import Weights
from .prior import Prior
from .target_only import Ingredients, TargetOnly, Variant


class Interpolation(Prior):
    """lin-int: λ × source + (1 − λ) × target."""

    def _start(self, data: Dataset, variant: Variant) -> Weights:
        return TargetOnly._start(self, data, variant)

    def _interpolated(self, trained: Weights, share: float) -> Weights:
        return super()._start(self.target, Variant(share)).plus(trained, 1 - share)

    def outcomes(self, weights: Table, variant: Variant) -> Iterator[tuple[Variant, Table]]:
        trained = Weights.from_table(weights)
        for share in self.ingredients.source_shares:
            yield Variant(source_share=share), self._interpolated(trained, share).table()

    def keeps_change(self, variant: Variant) -> bool:
        return False

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        share = variant.source_share
        assert share is not None
        model = replace(model, weights=self._interpolated(model.weights, share))
        return super().finish(model, Variant(share))


class Prediction(TargetOnly):
    """pred: the source model's answer is one more feature."""

    def __init__(self, target: Dataset, ingredients: Ingredients) -> None:
        from ..models.stacked import with_predictions

        self._prior = ingredients.priors[0]
        super().__init__(with_predictions(target, self._prior, ingredients.threads), ingredients)

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        from ..models.stacked import StackedModel

        return StackedModel.of(self._prior, model)


class Union(TargetOnly):
    """all: one training set of both domains."""

    def __init__(self, target: Dataset, ingredients: Ingredients) -> None:
        assert ingredients.source is not None
        self._both = self._combine(joined(target, ingredients.source), target.n_tokens)
        super().__init__(self._both.take(np.arange(len(target))), ingredients)

    def _combine(self, both: Dataset, n_target_tokens: int) -> Dataset:
        return both

    def _part(self, examples: Offsets | None) -> Dataset:
        if examples is None:
            return self._both
        return self._both.take(np.append(examples, np.arange(len(self.target), len(self._both))))


class Augmentation(Union):
    """augment (Daumé 2007). Feature f of F has its shared copy at f, the target's at F + f and
    the source's at 2F + f. Transitions are shared only."""

    def _combine(self, both: Dataset, n_target_tokens: int) -> Dataset:
        n_features = len(both.features)
        ids = np.repeat(both.ids, 2)
        ids[1::2] += n_features
        ids[1::2][both.starts[n_target_tokens] :] += n_features
        values = None if both.values is None else np.repeat(both.values, 2)
        return replace(both, starts=2 * both.starts, ids=ids, values=values)

    def _start(self, data: Dataset, variant: Variant) -> Weights:
        return Weights.zeros(3 * len(data.features), len(data.labels), self._transitions)

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        shared = np.arange(len(model.features))
        own = model.weights.rows(shared + len(shared))
        own = replace(own, transitions=None, history=own.history and replace(own.history, runs=()))
        return replace(model, weights=model.weights.rows(shared).plus(own))
