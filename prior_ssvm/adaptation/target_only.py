"""Training on the target alone, which every other method builds on.

A method turns some of the target's examples into a Task, and that Task's result into a model.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from .._native.table import Table
from ..data.dataset import Dataset, Offsets, Reals
from ..data.schema import BIAS
from ..data.structures import MULTILABEL
from ..data.tags.schemes import scheme_of
from ..features.standardisation import Standardisation
from ..features.templates import has_transitions
from ..models.base import BaseModel
from ..models.calibration import Calibration
from ..models.class_means import ClassMeans, common_features
from ..models.constraints import Constraints
from ..models.linear import LinearModel
from ..models.statistics import statistics_of
from ..models.weights import Weights
from ..problems.coordinates import Coordinates
from ..problems.formulation import Formulation
from ..problems.task import Task, two_digits
from .class_weights import label_weights
from .unknown_labels import allowed_labels, unmarked_labels

if TYPE_CHECKING:
    from .class_names import ClassNames
    from .options import Options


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


class Step(NamedTuple):
    """A candidate of a run without -c."""

    c: float  # times the usual one
    variant: Variant
    is_big: bool = False  # whether it must win clearly


# A tagger's score is nearly flat around the usual C, and its fits are dear.
_TAGGER_CS, _CLASSIFIER_CS = (1, 0.3, 3), (1, 0.3, 3, 0.1, 10, 0.03, 30)


class TargetOnly:
    NEEDS: ClassVar[str | None] = None  # prior or source
    USES_WEIGHTS: ClassVar[bool] = False  # of its priors, so that it must have their orders
    # Of Config's METHOD_OPTIONS.
    TAKES: ClassVar[set[str]] = {"standardise", "constrain_training", "name_prior"}

    names: "ClassNames | None" = None

    def __init__(
        self,
        target: Dataset,
        options: "Options",
        formulation: Formulation,
        priors: tuple[LinearModel, ...] = (),
        source: Dataset | None = None,
    ) -> None:
        """What the options leave open is as in the first prior."""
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

    @property
    def lacking(self) -> list[str]:
        """The priors' labels that the target does not show."""
        known, data = {label for prior in self.priors for label in prior.labels}, self.target
        counts = data.label_counts()
        return [x for x, count in zip(data.labels, counts, strict=True) if x in known and not count]

    @property
    def earlier_examples(self) -> int:
        """That a single prior was itself adapted to, in all of its rounds."""
        recorded = self.priors[0].record.get("adapted-examples", "") * (len(self.priors) == 1)
        return int(recorded) if recorded.isdecimal() and len(recorded) < 16 else 0

    @property
    def old_calibration(self) -> Calibration | None:
        """For the types that a mostly unlabelled target cannot judge."""
        return self.priors[0].calibration if self.target.is_known.mean() < 0.5 else None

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

    def _with_new_labels(self, w0: Weights, data: Dataset, variant: Variant) -> Weights:
        """A set's label starts as absent, so that fewer examples need to push it there."""
        if data.schema.structure is MULTILABEL and self.options.standardise:
            priors = self.priors if self.USES_WEIGHTS and variant.prior_scale else ()
            new = np.flatnonzero(~np.isin(data.labels, [x for p in priors for x in p.labels]))
            row, shape = np.full(len(new), data.features.get(BIAS)), (w0.n_features, w0.n_labels)
            w0 = w0.plus(Weights.from_entries(shape, row, new, np.ones(len(new))), -self.loss_scale)
        if not (variant.name_prior and self.names):
            return w0
        return w0.plus(self.names.weights(data, self.formulation.margin(self.loss_scale)))

    @property
    def threshold(self) -> float:
        """A multi-label model's, until held-out examples give another."""
        return self.priors[0].threshold if self.priors else 0.0

    def rehearsed(self, data: Dataset, variant: Variant, seed: int) -> Dataset:
        """With any stand-ins for the priors' classes."""
        return data

    def kept_on_stand_ins(self, model: BaseModel, variant: Variant) -> tuple[int, int]:
        """(still right, right before), of fresh stand-ins for the classes that are lacking."""
        return 0, 0

    def featured(self, data: Dataset, variant: Variant) -> Dataset:
        """Some of the target's examples, with any features that the variant adds."""
        return data

    def task(self, examples: Offsets | None, variant: Variant) -> Task:
        """For those examples of the target, or all. It learns nothing from the others' labels."""
        real, given = self._part(examples), self.options
        data = self.rehearsed(real, variant, given.seed)
        allowed = losses = constraints = None
        if data.schema.structure is MULTILABEL:
            allowed = unmarked_labels(data.labels, given.complete_types, data.path)
        elif data.unknown is not None:
            allowed = allowed_labels(data.labels, given.complete_types, data.path)
        if given.constrain and self.scheme:
            constraints = Constraints(self._exceptions).allowing(data, self.scheme)
        if given.class_weight:
            weights = label_weights(data, given.class_weight, None if data is real else data.costs)
            costs, losses = data.schema.structure.weighted(weights, data.gold)
            if costs is not None:
                data = replace(data, costs=costs * (1 if data.costs is None else data.costs))
        w0 = self._with_new_labels(self._w0(real, variant), real, variant)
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

    @cached_property
    def plain_task(self) -> Task:
        return self.task(None, Variant())

    def source_answers(self, train: Offsets, held_out: Offsets, variant: Variant) -> np.ndarray:
        """What the priors alone say of the held-out examples."""
        raise NotImplementedError

    def choices(self) -> dict[str, tuple[Any, ...]]:
        """For some fields of Variant, the values to try. The first of each is the usual one."""
        return {}

    def steps(self, variants: Sequence[Variant]) -> list[Step]:
        """In the order that they are preferred."""
        cs = _TAGGER_CS if self.target.schema.structure.is_sequence else _CLASSIFIER_CS
        return [Step(c, variant) for c in cs for variant in variants]

    def without_prior(self, variant: Variant) -> Step | None:
        return None

    def fitted_as(self, variant: Variant) -> Variant:
        """The variant whose fit has this one among its outcomes."""
        return variant

    def outcomes(self, weights: Table, variant: Variant) -> Iterator[tuple[Variant, Table]]:
        """What one fit gives to choose from."""
        yield variant, weights

    def settled(self, variant: Variant, examples: Offsets | None = None) -> Variant:
        """With what a fit to those examples, or to all, would work out for itself."""
        return variant

    def origins(self, variant: Variant, renamed: Mapping[str, Mapping[str, float]]) -> str:
        """For the model's record: how its labels began from the priors'."""
        return ""

    def keeps_change(self, variant: Variant) -> bool:
        """Whether finish wants w − w0 in the model that it is given, in place of w."""
        return False

    def finish(self, model: LinearModel, variant: Variant, examples: Offsets | None) -> LinearModel:
        """From the fit of task(examples, variant)."""
        counts = self._counts if self.options.counts else None
        columns = self._columns if self.options.standardise else None
        statistics, means = statistics_of(model.weights, counts, columns), self._means
        means = means and means.largest(common_features(self._part(None)))
        return replace(model, statistics=statistics, means=means)

    @property
    def _means(self) -> ClassMeans | None:
        data = self._part(None)
        if not self.options.counts or data.schema.structure.is_sequence:
            return None
        return ClassMeans.of(
            data if data.unknown is None else data.take(data.is_known.nonzero()[0])
        )

    @cached_property
    def _counts(self) -> Reals:
        ids = self._part(None).ids
        return np.bincount(ids, minlength=len(self.target.features)).astype(float)
