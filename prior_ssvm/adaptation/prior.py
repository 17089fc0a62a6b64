"""The paper's method: minimise ½‖w − w0‖² + C × loss, where w0 is the source's weights.

Labels and features are aligned by name. Training touches only the rows of the target's features,
and the others rejoin at the end.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data.dataset import Dataset, Offsets, label_order
from ..features.standardisation import Standardisation
from ..models.base import BaseModel
from ..models.class_means import ClassMeans, common_features
from ..models.linear import LinearModel
from ..models.prior_weights import Origins, PriorWeights, pooled_labels
from ..models.weights import Weights
from ..problems.coordinates import Coordinates
from .learnt_seeds import ScoreFeatures, with_score_names
from .merging import as_in_priors, merged, needs_short_form
from .mixing import mixed
from .prior_choices import prior_choices, prior_steps
from .prototypes import with_prototypes
from .rehearsal import Rehearsal, add_features_of_means, priors_means
from .seeds import seeded
from .stiffness import stiffened
from .target_only import Step, TargetOnly, Variant

_STAND_INS = 500  # to estimate what is kept


class Prior(TargetOnly):
    NEEDS = "prior"
    USES_WEIGHTS = True
    TAKES = TargetOnly.TAKES | {
        *("label_map", "prior_weights", "prior_scale", "stiffness"),
        *("seed_labels", "learn_seeds", "unknown_label", "complete_types", "rehearse"),
    }

    def _prepared(self, target: Dataset) -> Dataset:
        labels = pooled_labels(self.priors)
        if not set(target.labels) <= set(labels):
            labels = label_order(list({*labels, *target.labels}))
        target = with_score_names(target, self.priors, self.formulation).labelled_by(labels)
        if self.options.rehearse:
            add_features_of_means(self.priors, target)
        return target

    @cached_property
    def _aligned(self) -> PriorWeights:
        features, labels = self.target.features, self.target.labels
        return PriorWeights.of(self.priors, features, labels, self.loss_scale, self.has_transitions)

    def prior_weights(self, data: Dataset, variant: Variant) -> PriorWeights:
        w0 = mixed(self._aligned, data, variant.prior_weights)
        return replace(seeded(w0, data) if variant.seed_labels else w0, scale=variant.prior_scale)

    def _w0(self, data: Dataset, variant: Variant) -> Weights:
        return self._with_prototypes(self.prior_weights(data, variant).weights, data, variant)

    def _with_prototypes(self, weights: Weights, data: Dataset, variant: Variant) -> Weights:
        if not variant.seed_labels or self.formulation.is_higher_order:
            return weights
        return with_prototypes(weights, data, self.scheme, self.loss_scale)

    @cached_property
    def scheme(self) -> str | None:
        own = super().scheme
        return own or (self.priors[0].scheme if self.target.labels == self._aligned.known else None)

    @cached_property
    def _exceptions(self) -> frozenset[tuple[str, str]]:
        return frozenset().union(*(p.constraints.exceptions for p in self.priors if p.constraints))

    @cached_property
    def _columns(self) -> Standardisation:
        """A source has seen more of a column than a small target has."""
        return as_in_priors(Standardisation.of(self.target), self._aligned)

    def _coordinates(self, variant: Variant) -> Coordinates | None:
        plain = super()._coordinates(variant)
        return stiffened(plain, self._aligned, self._counts, variant.stiffness)

    @cached_property
    def _scores(self) -> ScoreFeatures:
        solved = self._columns.applied(self.target) if self.options.standardise else self.target
        return ScoreFeatures.of(self.target, self._aligned.table, solved.mean_square_norm())

    def featured(self, data: Dataset, variant: Variant) -> Dataset:
        return self._scores.added_to(data) if variant.learn_seeds else data

    @cached_property
    def _old_means(self) -> ClassMeans:
        return priors_means(self._aligned, self.target, self._columns)

    def rehearsal(self, data: Dataset) -> Rehearsal:
        return Rehearsal(data, self._old_means, self._columns.centres != 0)

    def rehearsed(self, data: Dataset, variant: Variant, seed: int) -> Dataset:
        is_wanted = self.options.rehearse and variant.prior_scale
        return self.rehearsal(data).with_stand_ins(seed) if is_wanted else data

    def kept_on_stand_ins(self, model: BaseModel, variant: Variant) -> tuple[int, int]:
        """A mean that was guessed from the prior's weights would only confirm them."""
        guessed = {label for prior in self.priors for label in prior.labels_without_means()}
        if not (places := [self.target.labels.index(x) for x in self.lacking if x not in guessed]):
            return 0, 0
        labels = np.resize(np.array(places, np.int32), max(_STAND_INS, len(places)))
        made = self.rehearsal(self.target).stand_ins(labels, self.options.seed + 10_000)
        w0 = self.prior_weights(self.target, Variant(prior_weights=variant.prior_weights))
        before = self.plain_task.model(w0.weights).predict(made) == labels
        return int((before & (model.predict(made) == labels)).sum()), int(before.sum())

    def source_answers(self, train: Offsets, held_out: Offsets, variant: Variant) -> np.ndarray:
        data, w0 = self.target.take(held_out), self.prior_weights(self._part(train), variant)
        answers = replace(self.plain_task.model(w0.weights), threshold=self.threshold).predict(data)
        # A new label scores 0, which is above a negative threshold.
        return answers & np.isin(w0.labels, w0.known) if answers.ndim == 2 else answers

    def steps(self, variants: Sequence[Variant]) -> list[Step]:
        return prior_steps(self, self._aligned, variants)

    def without_prior(self, variant: Variant) -> Step | None:
        if self.target.unknown is not None:
            return None
        given, c = self.options, 1 if self.target.schema.structure.is_sequence else 3
        learns, stiffness = bool(given.learn_seeds), min(given.stiffness, default=0.0)
        seeds = bool(given.seed_labels) and variant.seed_labels
        return Step(
            c,
            variant._replace(
                prior_scale=0.0, seed_labels=seeds, learn_seeds=learns, stiffness=stiffness
            ),
        )

    def choices(self) -> dict[str, tuple[Any, ...]]:
        return prior_choices(self, self._aligned)

    def origins(self, variant: Variant, renamed: Origins) -> str:
        return self.prior_weights(self.target, variant).origins(renamed)

    def settled(self, variant: Variant, examples: Offsets | None = None) -> Variant:
        shares = mixed(self._aligned, self._part(examples), variant.prior_weights).shares
        return variant._replace(prior_weights=shares) if len(self.priors) > 1 else variant

    def keeps_change(self, variant: Variant) -> bool:
        if variant.learn_seeds or self.formulation.is_higher_order:
            return variant.learn_seeds
        return needs_short_form(self.prior_weights(self.target, variant))

    def finish(self, model: LinearModel, variant: Variant, examples: Offsets | None) -> LinearModel:
        data = self._part(examples)
        if is_change := self.keeps_change(variant):
            change = self._with_prototypes(model.weights, data, variant)
            model = replace(model, weights=self._with_new_labels(change, data, variant))
        return merged(
            replace(model, means=self._means),
            self.prior_weights(data, variant),
            is_change,
            self._scores if variant.learn_seeds else None,
            self._counts if self.options.counts else None,
            self._columns if self.options.standardise else None,
            common_features(self.target),
        )
