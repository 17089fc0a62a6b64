"""Training on the target alone, which every other method builds on.

A method turns some of the target's examples into a Task, and that Task's result into a model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._native.table import Table
from ..data.dataset import Dataset, Offsets, Reals
from ..data.schema import BIAS
from ..data.tags.schemes import scheme_of
from ..features.standardisation import Standardisation
from ..features.templates import has_transitions
from ..models.constraints import Constraints
from ..models.linear import LinearModel
from ..models.statistics import statistics_of
from ..models.weights import Weights
from ..problems.formulation import Formulation
from ..problems.scaling import Scaling
from ..problems.task import Task, two_digits
from .class_weights import ClassWeight, label_weights
from .unknown_labels import allowed_labels


class Variant(NamedTuple):
    """A method's choices besides C."""

    prior_scale: float = 1.0
    seed_labels: bool = False
    source_share: float | None = None  # lin-int's λ
    stiffness: float = 0.0
    learn_seeds: bool = False
    prior_weights: tuple[float, ...] = ()  # of several priors; none, to fit them to the examples

    def as_options(self) -> list[str]:
        shares = ",".join(f"{share:.15g}" for share in self.prior_weights)
        words = [f"--prior-weights {shares}"] * bool(shares)
        words += [f"--prior-scale {self.prior_scale:.15g}"] * (self.prior_scale != 1)
        words += ["--seed-labels"] * self.seed_labels + ["--learn-seeds"] * self.learn_seeds
        words += [f"--stiffness {self.stiffness:.15g}"] * bool(self.stiffness)
        return words + ([] if self.source_share is None else [f"--lambda {self.source_share:.15g}"])


@dataclass(frozen=True, eq=False)
class Ingredients:
    """None takes the first prior's value, or else the structure's default."""

    priors: tuple[LinearModel, ...] = ()
    source: Dataset | None = None
    complete_types: Sequence[str] = ()
    source_shares: Sequence[float] = ()
    loss_scale: float | None = None
    transitions: int | None = None
    class_weight: ClassWeight = ()
    standardise: bool = False  # the target then has the constant feature
    constrain: bool = True
    counts: bool = False
    constrain_training: bool = False
    threads: int = 1
    formulation: Formulation = field(default_factory=Formulation)


class TargetOnly:
    can_learn_seeds = False

    def __init__(self, target: Dataset, ingredients: Ingredients) -> None:
        self.ingredients = ingredients
        self.target = target  # numbered as the Task's weights are
        priors, schema = ingredients.priors, target.schema
        self._loss_scale = ingredients.loss_scale or (
            priors[0].loss_scale if priors else schema.structure.loss
        )
        transitions = ingredients.transitions
        if transitions is None and priors:
            transitions = any(prior.weights.transitions is not None for prior in priors)
        elif transitions is None:
            transitions = not schema.template or has_transitions(schema.template)
        self._transitions = bool(transitions) and schema.structure.is_sequence
        self._scheme = scheme_of(target, priors[0].scheme if priors else None)
        self._exceptions: frozenset[tuple[str, str]] = frozenset()

    def _part(self, examples: Offsets | None) -> Dataset:
        return self.target if examples is None else self.target.take(examples)

    @cached_property
    def _columns(self) -> Standardisation:
        return Standardisation.of(self._part(None))

    @cached_property
    def _coordinates(self) -> Standardisation:
        """The constant feature gets a tenth of the others' squared norm, whatever their units."""
        columns, data = Standardisation(*map(np.copy, self._columns)), self._part(None)
        constant = data.features.get(BIAS)
        columns.centres[constant], columns.scales[constant] = 0, 1
        others = columns.applied(data).mean_square_norm() - 1
        columns.scales[constant] = two_digits((others / 10) ** -0.5) if others > 1e-12 else 1
        return columns

    def _scaling(self, variant: Variant) -> Scaling | None:
        if not self.ingredients.standardise:
            return None
        return Scaling(self._coordinates, self.target.features.get(BIAS))

    def _start(self, data: Dataset, variant: Variant) -> Weights:
        return Weights.zeros(len(data.features), len(data.labels), self._transitions)

    def featured(self, data: Dataset, variant: Variant) -> Dataset:
        """Some of the target's examples, with any features that the variant adds."""
        return data

    def task(self, examples: Offsets | None, variant: Variant) -> Task:
        """For those examples of the target, or all. It learns nothing from the others' labels."""
        data, given = self._part(examples), self.ingredients
        allowed = losses = constraints = None
        if data.unknown is not None:
            allowed = allowed_labels(data.labels, given.complete_types, data.path)
        if given.constrain and self._scheme:
            constraints = Constraints(self._exceptions).allowing(data, self._scheme)
        if given.class_weight:
            weights = label_weights(data, given.class_weight)
            costs, losses = data.schema.structure.weighted(weights, data.gold)
            if costs is not None:
                data = replace(data, costs=costs * (1 if data.costs is None else data.costs))
        return Task(
            self.featured(data, variant),
            given.formulation.lifted(self._start(data, variant), data),
            self._loss_scale,
            self._scheme,
            allowed,
            given.formulation.losses(data.labels, losses),
            constraints,
            self._scaling(variant),
            given.formulation,
            given.constrain_training and constraints is not None and self._transitions,
        )

    def outcomes(self, weights: Table, variant: Variant) -> Iterator[tuple[Variant, Table]]:
        """What one fit gives to choose from."""
        yield variant, weights

    def settled(self, variant: Variant) -> Variant:
        """With what a fit to the whole target would work out for itself."""
        return variant

    def label_origins(self, variant: Variant) -> dict[str, dict[str, float]]:
        """For each label that starts as a mix of the priors' labels, their shares."""
        return {}

    def keeps_change(self, variant: Variant) -> bool:
        """Whether finish wants w − w0 in the model that it is given, in place of w."""
        return False

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        return self._with_statistics(model, self._counts() if self.ingredients.counts else None)

    def _counts(self) -> Reals:
        ids = self._part(None).ids
        return np.bincount(ids, minlength=len(self.target.features)).astype(float)

    def _with_statistics(self, model: LinearModel, counts: Reals | None) -> LinearModel:
        """The model's features must be the target's."""
        columns = self._columns if self.ingredients.standardise else None
        return replace(model, statistics=statistics_of(model.weights, counts, columns))
