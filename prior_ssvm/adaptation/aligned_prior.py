"""What the priors know, numbered by the target's features and labels."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ..data.dataset import Dataset, Reals
from ..models.prior_weights import PriorWeights

if TYPE_CHECKING:
    from .rehearsal import Rehearsal


@dataclass(frozen=True, eq=False, kw_only=True)
class AlignedPrior:
    weights: PriorWeights
    counts: Reals  # how often the sources saw each feature
    rehearsal: "Rehearsal | None" = None
    # Weights of the classes, if the target is too skewed and too small to set their proportions.
    proportions: dict[str, float] = field(default_factory=dict)

    def restricted_to(self, target: Dataset) -> "AlignedPrior":
        """Drop the rows of the features that the target lacks, which no trial can use."""
        old = self.weights
        priors = [prior.numbered_by(target.features) for prior in old.priors]
        weights = PriorWeights.of(
            priors, target.features, old.labels, old.loss_scale, old.has_transitions
        )
        return replace(self, weights=weights)
