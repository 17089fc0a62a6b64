"""What the priors know, numbered by the target's features and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..data.dataset import Dataset, Reals
from ..models.class_means import ClassMeans
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights
from .coordinates import standardisation
from .objective import Objective
from .rehearsal import priors_means
from .stiffness import source_counts


@dataclass(frozen=True, eq=False)
class AlignedPrior:
    weights: PriorWeights
    counts: Reals  # how often the sources saw each feature
    means: ClassMeans | None  # of the sources' classes, if they are rehearsed

    @classmethod
    def of(
        cls, priors: Sequence[LinearModel], target: Dataset, objective: Objective, rehearse: bool
    ) -> "AlignedPrior":
        weights = PriorWeights.of(
            priors, target.features, target.labels, objective.loss_scale, objective.has_transitions
        )
        means = None
        if rehearse:
            means = priors_means(weights, target, standardisation(target, weights))
        return cls(weights, source_counts(weights), means)

    def restricted_to(self, target: Dataset) -> "AlignedPrior":
        """Drop the rows of the features that the target lacks, which no trial can use."""
        old = self.weights
        priors = [prior.numbered_by(target.features) for prior in old.priors]
        weights = PriorWeights.of(
            priors, target.features, old.labels, old.loss_scale, old.has_transitions
        )
        return replace(self, weights=weights)
