"""Training on the target alone, which every other method builds on.

A method turns some of the target's examples into a Task, and that Task's result into a model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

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
from ..problems.coordinates import Coordinates
from ..problems.formulation import Formulation
from ..problems.task import Task, two_digits
from .class_weights import label_weights
from .unknown_labels import allowed_labels

if TYPE_CHECKING:
    from .class_names import ClassNames


class Variant(NamedTuple):
    """A method's choices besides C."""

    prior_scale: float = 1.0
    seed_labels: bool = False
    source_share: float | None = None  # lin-int's λ
    stiffness: float = 0.0
    learn_seeds: bool = False
    prior_weights: tuple[float, ...] = ()  # of several priors; none, to fit them to the examples
    name_prior: bool = False

    def as_options(self) -> list[str]:
        shares = ",".join(f"{share:.15g}" for share in self.prior_weights)
        words = [f"--prior-weights {shares}"] * bool(shares)
        words += [f"--prior-scale {self.prior_scale:.15g}"] * (self.prior_scale != 1)
        words += ["--seed-labels"] * self.seed_labels + ["--learn-seeds"] * self.learn_seeds
        words += ["--name-prior"] * self.name_prior
        words += [f"--stiffness {self.stiffness:.15g}"] * bool(self.stiffness)
        return words + ([] if self.source_share is None else [f"--lambda {self.source_share:.15g}"])


class TargetOnly:
    NEEDS: ClassVar[str | None] = None  # prior or source
    USES_WEIGHTS: ClassVar[bool] = False  # of its priors, so that it must have their orders
    # Of Config's METHOD_OPTIONS.
    TAKES: ClassVar[set[str]] = {"standardise", "constrain_training", "name_prior"}
    OUTCOMES: ClassVar[str | None] = None  # the choice for which one fit gives every value

    names: "ClassNames | None" = None

    def __init__(
        self,
        target: Dataset,
        options: Any,
        formulation: Formulation,
        priors: tuple[LinearModel, ...] = (),
        source: Dataset | None = None,
    ) -> None:
        """options is the run's Config. What it leaves open is as in the first prior."""
        self.options, self.formulation = options, formulation
        self.priors, self.source = priors, source
        schema, transitions = target.schema, options.transitions
        self.loss_scale: float = options.loss_scale or (
            priors[0].loss_scale if priors else schema.structure.loss
        )
        if transitions is None and priors:
            transitions = any(prior.weights.transitions is not None for prior in priors)
        elif transitions is None:
            transitions = not schema.template or has_transitions(schema.template)
        self.has_transitions = bool(transitions) and schema.structure.is_sequence
        self.target = self._prepared(target)

    def _prepared(self, target: Dataset) -> Dataset:
        """With the features and labels that the Task's weights have."""
        return target

    @cached_property
    def scheme(self) -> str | None:
        return scheme_of(self.target, self.priors[0].scheme if self.priors else None)

    @cached_property
    def _exceptions(self) -> frozenset[tuple[str, str]]:
        return frozenset()

    def _part(self, examples: Offsets | None) -> Dataset:
        return self.target if examples is None else self.target.take(examples)

    @cached_property
    def _columns(self) -> Standardisation:
        return Standardisation.of(self._part(None))

    @cached_property
    def _standardised(self) -> Standardisation:
        """The constant feature gets a tenth of the others' squared norm, whatever their units."""
        columns, data = Standardisation(*map(np.copy, self._columns)), self._part(None)
        constant = data.features.get(BIAS)
        columns.centres[constant], columns.scales[constant] = 0, 1
        others = columns.applied(data).mean_square_norm() - 1
        columns.scales[constant] = two_digits((others / 10) ** -0.5) if others > 1e-12 else 1
        return columns

    def _coordinates(self, variant: Variant) -> Coordinates | None:
        if not self.options.standardise:
            return None
        return Coordinates(self._standardised, self.target.features.get(BIAS))

    def _w0(self, data: Dataset, variant: Variant) -> Weights:
        return Weights.zeros(len(data.features), len(data.labels), self.has_transitions)

    def _with_names(self, w0: Weights, data: Dataset, variant: Variant) -> Weights:
        if not (variant.name_prior and self.names):
            return w0
        return w0.plus(self.names.weights(data, self.formulation.margin(self.loss_scale)))

    @property
    def threshold(self) -> float:
        """A multi-label model's, until held-out examples give another."""
        return self.priors[0].threshold if self.priors else 0.0

    def featured(self, data: Dataset, variant: Variant) -> Dataset:
        """Some of the target's examples, with any features that the variant adds."""
        return data

    def task(self, examples: Offsets | None, variant: Variant) -> Task:
        """For those examples of the target, or all. It learns nothing from the others' labels."""
        data, given = self._part(examples), self.options
        allowed = losses = constraints = None
        if data.unknown is not None:
            allowed = allowed_labels(data.labels, given.complete_types, data.path)
        if given.constrain and self.scheme:
            constraints = Constraints(self._exceptions).allowing(data, self.scheme)
        if given.class_weight:
            weights = label_weights(data, given.class_weight)
            costs, losses = data.schema.structure.weighted(weights, data.gold)
            if costs is not None:
                data = replace(data, costs=costs * (1 if data.costs is None else data.costs))
        w0 = self._with_names(self._w0(data, variant), data, variant)
        return Task(
            data=self.featured(data, variant),
            w0=self.formulation.lifted(w0, data),
            loss_scale=self.loss_scale,
            scheme=self.scheme,
            allowed=allowed,
            losses=self.formulation.losses(data.labels, losses),
            constraints=constraints,
            coordinates=self._coordinates(variant),
            formulation=self.formulation,
            legal_rivals=bool(given.constrain_training and constraints and self.has_transitions),
        )

    def choices(self) -> dict[str, tuple[Any, ...]]:
        """For some fields of Variant, the values to try. The first of each is the usual one."""
        return {}

    def outcomes(self, weights: Table, variant: Variant) -> Iterator[tuple[Variant, Table]]:
        """What one fit gives to choose from."""
        yield variant, weights

    def settled(self, variant: Variant) -> Variant:
        """With what a fit to the whole target would work out for itself."""
        return variant

    def origins(self, variant: Variant, renamed: Mapping[str, Mapping[str, float]]) -> str:
        """For the model's record: how its labels began from the priors'."""
        return ""

    def keeps_change(self, variant: Variant) -> bool:
        """Whether finish wants w − w0 in the model that it is given, in place of w."""
        return False

    def finish(self, model: LinearModel, variant: Variant) -> LinearModel:
        counts = self._counts if self.options.counts else None
        columns = self._columns if self.options.standardise else None
        return replace(model, statistics=statistics_of(model.weights, counts, columns))

    @cached_property
    def _counts(self) -> Reals:
        ids = self._part(None).ids
        return np.bincount(ids, minlength=len(self.target.features)).astype(float)
