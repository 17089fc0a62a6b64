"""How a classifier is trained."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...adaptation.objective import Objective
from ...data.dataset import Dataset, Reals
from ...models.linear import LinearModel
from ..config import Config
from .rules import Rules

if TYPE_CHECKING:
    from ...adaptation.gaps import Gaps
    from ...adaptation.rehearsal import Rehearsal
    from ...models.class_means import ClassMeans
    from ...models.prior_weights import PriorWeights


class MulticlassRules(Rules):
    def loss_scale(self, config: Config) -> float | None:
        """Follow SVM-multiclass, whose -l 1 is not in percent as its -l 0 is."""
        if config.loss_number == 1:
            return config.loss_scale or 1.0
        return config.loss_scale

    def rehearsal(
        self,
        data: Dataset,
        prior: "PriorWeights",
        means: "ClassMeans",
        gaps: "Gaps",
        objective: Objective,
    ) -> "Rehearsal":
        from ...adaptation.rehearsal import ClassRehearsal

        return ClassRehearsal(prior=prior, means=means)

    def proportions(self, target: Dataset, priors: Sequence[LinearModel]) -> dict[str, float]:
        from ...adaptation.proportions import proportion_weights

        return proportion_weights(target, priors)

    def disputes(
        self, model: LinearModel, data: Dataset, complete_types: Sequence[str]
    ) -> tuple[np.ndarray, Reals]:
        """Count the given class's lag behind the mean score too, since a class that is right
        but hard still scores above that."""
        labels, scores = model.classify(data, 1)
        given = scores[np.arange(len(data)), data.gold]
        return labels, scores.max(axis=1) - given + 2 * (scores.mean(axis=1) - given)


RULES = MulticlassRules()
