"""All that a method of training is given besides its examples and its variant."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..data.dataset import Dataset
from ..data.joining import joined
from ..models.linear import LinearModel
from ..problems.coordinates import Coordinates
from .coordinates import standard_coordinates, standardisation
from .objective import Objective
from .variant import Variant

if TYPE_CHECKING:
    from .aligned_prior import AlignedPrior
    from .class_names import ClassNames
    from .rehearsal import Rehearsal


@dataclass(frozen=True, eq=False, kw_only=True)
class Setting:
    objective: Objective
    prior: "AlignedPrior | None" = None
    source: Dataset | None = None  # for the baselines that train on both domains
    class_names: "ClassNames | None" = None
    seed: int = 0
    threads: int = 1

    @property
    def priors(self) -> tuple[LinearModel, ...]:
        return self.prior.weights.priors if self.prior else ()

    @property
    def threshold(self) -> float:
        """A multi-label model's threshold, until held-out examples give another."""
        return self.priors[0].threshold if self.prior else 0.0

    @property
    def earlier_examples(self) -> int:
        """The examples that a single prior was itself adapted to, in all of its rounds."""
        if len(self.priors) != 1:
            return 0
        recorded = self.priors[0].record.get("adapted-examples", "")
        return int(recorded) if recorded.isdecimal() and len(recorded) < 16 else 0

    def lacking(self, target: Dataset) -> list[str]:
        """Return the priors' labels that the target does not show."""
        known = {label for prior in self.priors for label in prior.labels}
        counts = zip(target.labels, target.label_counts(), strict=True)
        return [label for label, count in counts if label in known and not count]

    def with_fitted_shares(self, variant: Variant, target: Dataset) -> Variant:
        """Return the variant with each of several priors' shares fitted to the target."""
        if self.prior is None or len(self.priors) == 1:
            return variant
        from .mixing import with_shares

        shares = with_shares(self.prior.weights, target, variant.prior_weights).shares
        return variant._replace(prior_weights=shares)

    def for_trials(self, target: Dataset) -> "Setting":
        """Return a setting whose models are quick to make, but know only the target's features."""
        if self.prior is None:
            return self
        return replace(self, prior=self.prior.restricted_to(target))

    def real_examples(self, target: Dataset) -> Dataset:
        """Return the target, followed by any source data."""
        return target if self.source is None else joined(target, self.source)

    def examples(self, target: Dataset, variant: Variant) -> Dataset:
        """Return the real examples, followed by any stand-ins for the source's."""
        if rehearsal := self.rehearsal(variant):
            return rehearsal.with_stand_ins(target, self.seed)
        return self.real_examples(target)

    def rehearsal(self, variant: Variant) -> "Rehearsal | None":
        return self.prior.rehearsal if self.prior and variant.prior_scale else None

    def keeps_proportions(self, variant: Variant) -> bool:
        """Tell whether the classes' proportions are to stay as the priors have them."""
        return bool(self.prior and self.prior.proportions) and not variant.follows_target

    def coordinates(self, data: Dataset, variant: Variant) -> Coordinates | None:
        """Return the coordinates in which the penalty is ½‖w − w0‖², if not the data's own."""
        coordinates = None
        if self.objective.standardise:
            prior_weights = self.prior.weights if self.prior else None
            coordinates = standard_coordinates(data, standardisation(data, prior_weights))
        if self.prior and variant.stiffness:
            from .stiffness import stiffened

            coordinates = stiffened(coordinates, data, self.prior.counts, variant.stiffness)
        return coordinates
