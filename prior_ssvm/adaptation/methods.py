"""The ways to train for a target domain. Each turns some of the target's examples into a Task,
and that Task's weights into a model that stands alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._native.table import Table
from ..data.dataset import Dataset, Offsets, label_order, offsets_of
from ..data.joining import joined
from ..data.schemes import scheme_of
from ..features.templates import has_transitions
from ..models.linear import LinearModel
from ..models.weights import DEFAULT_LOSS, Mixture, Weights
from ..problems.task import Task
from .alignment import plain_mixture, seeded_mixture
from .unknown_labels import allowed_labels


class Variant(NamedTuple):
    """A method's choices besides C."""

    prior_scale: float = 1.0
    seed_labels: bool = False
    source_share: float | None = None  # lin-int's λ

    def as_options(self) -> list[str]:
        words = [f"--prior-scale {self.prior_scale:.15g}"] * (self.prior_scale != 1)
        words += ["--seed-labels"] * self.seed_labels
        return words + ([] if self.source_share is None else [f"--lambda {self.source_share:.15g}"])


@dataclass(frozen=True, eq=False)
class Ingredients:
    """None takes the prior's value, or else the structure's default."""

    prior: LinearModel | None = None
    source: Dataset | None = None
    complete_types: Sequence[str] = ()
    source_shares: Sequence[float] = ()
    loss_scale: float | None = None
    transitions: bool | None = None
    threads: int = 1


class TargetOnly:
    def __init__(self, target: Dataset, ingredients: Ingredients) -> None:
        self.ingredients = ingredients
        self.target = target  # numbered as the Task's weights are
        prior, schema = ingredients.prior, target.schema
        self._loss_scale = ingredients.loss_scale or (
            prior.loss_scale if prior else DEFAULT_LOSS[schema.structure]
        )
        transitions = ingredients.transitions
        if transitions is None and prior:
            transitions = prior.weights.transitions is not None
        elif transitions is None:
            transitions = not schema.template or has_transitions(schema.template)
        self._transitions = transitions and schema.structure == "chain"

    def _blank_task(self, data: Dataset) -> Task:
        prior, allowed = self.ingredients.prior, None
        if data.unknown is not None:
            allowed = allowed_labels(data.labels, self.ingredients.complete_types, data.path)
        return Task(
            data,
            Weights.zeros(len(data.features), len(data.labels), self._transitions),
            self._loss_scale,
            scheme_of(self.target, prior.scheme if prior else None),
            allowed,
        )

    def _part(self, examples: Offsets | None) -> Dataset:
        return self.target if examples is None else self.target.take(examples)

    def task(self, examples: Offsets | None, variant: Variant) -> Task:
        """For those examples of the target, or all. It learns nothing from the others' labels."""
        return self._blank_task(self._part(examples))

    def outcomes(self, weights: Table, variant: Variant) -> Iterator[tuple[Variant, Table]]:
        """What one fit gives to choose from."""
        yield variant, weights

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        return model


class _WithSourceWeights(TargetOnly):
    """Training touches only the target's features; the prior's others rejoin at the end."""

    def __init__(self, target: Dataset, ingredients: Ingredients) -> None:
        assert ingredients.prior is not None
        prior = self._prior = ingredients.prior
        labels = (
            prior.labels
            if set(target.labels) <= set(prior.labels)
            else label_order(list({*prior.labels, *target.labels}))
        )
        super().__init__(target.labelled_by(labels), ingredients)
        self._plain = plain_mixture(prior.labels, labels)
        self._places = prior.features.ids_of(target.features)
        self._shared = prior.weights.rows(self._places)

    def _rescaled(self, weights: Weights, mixture: Mixture, factor: float) -> Weights:
        weights = weights.mixed(mixture).scaled(factor * self._loss_scale / self._prior.loss_scale)
        if not self._transitions:
            return replace(weights, transitions=None)
        if weights.transitions is None:
            return replace(weights, transitions=np.zeros((weights.n_labels, weights.n_labels)))
        return weights

    def _over(self, model: LinearModel, rest: Weights) -> LinearModel:
        """The model, with rest's rows for the prior's features that the target never shows."""
        features = self._prior.features.copy()
        places = features.ids_of(model.features, True)
        rows = np.arange(len(features))
        rows[places] = rest.n_features + np.arange(len(places))
        weights = rest.followed_by(model.weights).rows(rows)
        scheme = model.scheme or (
            self._prior.scheme if model.labels == self._prior.labels else None
        )
        return replace(model, features=features, weights=weights, scheme=scheme)


class Prior(_WithSourceWeights):
    """Regularise toward the source weights."""

    def _mixture(self, data: Dataset, variant: Variant) -> Mixture:
        if not variant.seed_labels:
            return self._plain
        predicted = self._prior.predict(data, self.ingredients.threads)
        given = slice(None) if data.unknown is None else ~data.unknown
        return seeded_mixture(self._plain, data.gold[given], predicted[given])

    def task(self, examples: Offsets | None, variant: Variant) -> Task:
        data = self._part(examples)
        start = self._rescaled(self._shared, self._mixture(data, variant), variant.prior_scale)
        return replace(self._blank_task(data), start=start)

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        mixture = self._mixture(self.target, variant)
        return self._over(model, self._rescaled(self._prior.weights, mixture, variant.prior_scale))


class Interpolation(_WithSourceWeights):
    """lin-int: λ × source + (1 − λ) × target."""

    def _blend(self, weights: Weights, share: float) -> Weights:
        return self._rescaled(self._shared, self._plain, share).plus(weights.scaled(1 - share))

    def outcomes(self, weights: Table, variant: Variant) -> Iterator[tuple[Variant, Table]]:
        trained = Weights.from_table(weights)
        for share in self.ingredients.source_shares:
            yield Variant(source_share=share), self._blend(trained, share).table()

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        share = variant.source_share
        assert share is not None
        model = replace(model, weights=self._blend(model.weights, share))
        return self._over(model, self._rescaled(self._prior.weights, self._plain, share))


class Prediction(TargetOnly):
    """pred: the source model's answer is one more feature."""

    def __init__(self, target: Dataset, ingredients: Ingredients) -> None:
        from ..models.stacked import with_predictions

        assert ingredients.prior is not None
        self._prior = ingredients.prior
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

    def task(self, examples: Offsets | None, variant: Variant) -> Task:
        task = super().task(examples, variant)
        starts = offsets_of(np.zeros(3 * task.start.n_features, np.int64))
        return replace(task, start=replace(task.start, starts=starts))

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        shared = np.arange(len(model.features))
        own = replace(model.weights.rows(shared + len(shared)), transitions=None)
        return replace(model, weights=model.weights.rows(shared).plus(own))


METHODS: dict[str, type[TargetOnly]] = {
    "prior": Prior,
    "pred": Prediction,
    "lin-int": Interpolation,
    "all": Union,
    "augment": Augmentation,
    "tgt": TargetOnly,
}
