"""How a tagger is trained."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...adaptation.objective import Objective
from ...adaptation.unknown_labels import type_names
from ...data.dataset import Dataset, Flags, Reals
from ...data.tags.schemes import scheme_of
from ...models.linear import LinearModel
from .rules import Rules

if TYPE_CHECKING:
    from ...adaptation.gaps import Gaps
    from ...adaptation.rehearsal import Rehearsal
    from ...models.class_means import ClassMeans
    from ...models.prior_weights import PriorWeights


class ChainRules(Rules):
    c_multiples = (1, 0.3, 3)  # the score is nearly flat around the usual C, and fits are dear
    c_without_prior = 1
    ladder = ((0.3, 0.15), (1, 0.2), (1, 0.0))

    def type_names(self, data: Dataset) -> list[str | None]:
        return type_names(data.labels, scheme_of(data))

    def marked_examples(self, data: Dataset) -> Flags | None:
        is_outside = np.array([name is None for name in self.type_names(data)])
        if not is_outside.any():
            return None
        return np.logical_or.reduceat(~is_outside[data.gold] & data.is_known, data.bounds[:-1])

    def gaps(self, target: Dataset, priors: Sequence[LinearModel]) -> "Gaps":
        from ...adaptation.gaps import tagger_gaps

        return tagger_gaps(target, priors, priors[0].scheme)

    def needs_rehearsal(self, target: Dataset, priors: Sequence[LinearModel], gaps: "Gaps") -> bool:
        return bool(gaps.lacking)

    def rehearsal(
        self,
        data: Dataset,
        prior: "PriorWeights",
        means: "ClassMeans",
        gaps: "Gaps",
        objective: Objective,
    ) -> "Rehearsal":
        from ...adaptation.rehearsal import TagRehearsal

        names = type_names(data.labels, prior.priors[0].scheme)
        lacking = np.array([name in gaps.lacking for name in names])
        relabelled = np.array([name in gaps.relabelled for name in names])
        return TagRehearsal(prior=prior, means=means, lacking=lacking, relabelled=relabelled)

    def strata(self, data: Dataset) -> None:
        """Keep neighbours together, so that one document's names do not sit on both sides."""

    def disputes(
        self, model: LinearModel, data: Dataset, complete_types: Sequence[str]
    ) -> tuple[np.ndarray, Reals]:
        """Compare the best path with the given one, which may break its scheme."""
        from ...inference.paths import FREE, best_paths

        pins = np.where(data.is_known, data.gold, FREE)
        best = best_paths(model, data)
        given = best_paths(model, data, constrain=False, pins=pins)
        labels = np.where(data.is_known, best.labels[:, 0], data.gold)
        return labels, (best.scores - given.scores)[:, 0]


RULES = ChainRules()
