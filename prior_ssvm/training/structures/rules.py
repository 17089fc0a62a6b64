"""What a training run asks of a structure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...adaptation.objective import Objective
from ...adaptation.unknown_labels import mark_outside_unknown, type_names
from ...data.dataset import Dataset, Flags, Reals
from ...models.base import BaseModel
from ...models.class_means import ClassMeans
from ...models.linear import LinearModel
from ..config import Config

if TYPE_CHECKING:
    from ...adaptation.gaps import Gaps
    from ...adaptation.rehearsal import Rehearsal
    from ...models.prior_weights import PriorWeights
    from ..scoring import Scorer

Ladder = Sequence[tuple[float, float]]  # of (C over the usual one, stiffness)


class Rules:
    """The defaults suit a structure that gives each token one label."""

    # Multiples of the usual C for training without a prior, in the order that they are preferred.
    c_multiples: ClassVar[Sequence[float]] = (1, 0.3, 3, 0.1, 10, 0.03, 30)
    c_without_prior: ClassVar[float] = 3  # for the target alone, as a rival of adapting
    # The steps of adapting, in the order of Σ count × (w − w0)², which follows the loss on the
    # source's own domain more closely than the plain norm does.
    ladder: ClassVar[Ladder] = ((0.3, 0.3), (1, 0.3), (3, 0.3), (3, 0.0))
    seeds_labels: ClassVar[bool] = True  # whether a new label can start as a mix of old ones
    most_case_weight: ClassVar[float] = 0.15  # of the copies in other letter cases

    def check(self, config: Config, target: Dataset, priors: Sequence[LinearModel]) -> None:
        """Refuse the options and the sizes that the structure cannot take."""

    def lifted(
        self, priors: Sequence[LinearModel], target: Dataset
    ) -> tuple[Sequence[LinearModel], bool]:
        """Return the priors in this structure, and whether they then need a constant feature."""
        return priors, False

    def label_map(self, given: dict[str, str], labels: Sequence[str]) -> dict[str, str]:
        """Return the user's renamings in terms that relabelling.renamed understands."""
        return given

    def means(self, data: Dataset) -> ClassMeans:
        """Return what a model keeps of its data for rehearsing."""
        return ClassMeans.of(data)

    def with_likeness(
        self, model: LinearModel, target: Dataset, priors: Sequence[BaseModel]
    ) -> LinearModel:
        """Return the model with what --reject needs, if it has classes."""
        if target.schema.structure.is_sequence:
            return model
        from ..likeness import with_likeness

        return with_likeness(model, target, priors)

    def loss_scale(self, config: Config) -> float | None:
        """Return the cost of an error, if the options settle it."""
        return config.loss_scale

    def rare_share(self, data: Dataset) -> float:
        """Return the share of the decisions whose answer is not the common one."""
        return 1 - data.label_counts().max() / data.n_tokens

    def type_names(self, data: Dataset) -> list[str | None]:
        """Return each label's type, as --complete-types names it. None lies outside them all."""
        return list(data.labels)

    def names_of_types(self, labels: Sequence[str], scheme: str | None) -> list[str | None]:
        """Return the type or class of each of a model's labels, as --label-map names it."""
        return type_names(labels, scheme)

    def marked_examples(self, data: Dataset) -> Flags | None:
        """Flag the examples in which something is marked, if an example can have no marks."""
        return None

    def with_open_labels(self, data: Dataset) -> Dataset:
        """Return the data with whatever it leaves unmarked as unknown."""
        return mark_outside_unknown(data)

    def with_inner_spans(self, target: Dataset, priors: Sequence[LinearModel]) -> Dataset | None:
        """Return the target with the priors' inner spans, if it marks only outer ones."""
        return None

    def labels_at_risk(self, target: Dataset, priors: Sequence[LinearModel]) -> list[str]:
        """Return the priors' types that the target lacks, if it trains new ones against them."""
        names = self.type_names(target)
        own = {names[k] for k in np.flatnonzero(target.label_counts())}
        known = {name for prior in priors for name in type_names(prior.labels, prior.scheme)}
        return sorted(filter(None, known - own)) if own - known else []

    def gaps(self, target: Dataset, priors: Sequence[LinearModel]) -> "Gaps":
        """Return the priors' labels that the target has no evidence about."""
        from ...adaptation.gaps import Gaps

        return Gaps()

    def needs_rehearsal(self, target: Dataset, priors: Sequence[LinearModel], gaps: "Gaps") -> bool:
        """Tell whether the target has other labels than the priors, or only some of theirs."""
        own = {target.labels[k] for k in np.flatnonzero(target.label_counts())}
        return own != {label for prior in priors for label in prior.labels}

    def rehearsal(
        self,
        data: Dataset,
        prior: "PriorWeights",
        means: "ClassMeans",
        gaps: "Gaps",
        objective: Objective,
    ) -> "Rehearsal":
        """Return what draws stand-ins for the sources' examples."""
        raise NotImplementedError

    def proportions(self, target: Dataset, priors: Sequence[LinearModel]) -> dict[str, float]:
        """Return weights for the classes, if the target would skew their proportions."""
        return {}

    def scorer(
        self, data: Dataset, config: Config, objective: Objective, threshold: float
    ) -> "Scorer":
        """Return the measure that compares candidates on the data's held-out examples."""
        from ..scoring import Scorer

        marks_entities = bool(objective.scheme)
        allowed = objective.open_labels(data)
        return Scorer(data, config.metric, marks_entities, config.class_weight, allowed)

    def strata(self, data: Dataset) -> np.ndarray | None:
        """Return each example's class, for folds to share out. None keeps neighbours together."""
        return data.gold

    def poor_fit(self, model: BaseModel, sample: Dataset, config: Config) -> str | None:
        """Say what is wrong if the model has not learnt a sample of its own training data."""
        counts = sample.label_counts()
        predicted = model.predict(sample, config.threads)
        correct = sample.labelled_by(model.labels).gold == predicted
        if np.count_nonzero(counts) < 2 or correct.sum() > counts.max():
            return None
        if config.class_weight and len(np.unique(predicted)) > 1:  # accuracy was traded on purpose
            return None
        return (
            f"the model gets {correct.mean():.1%} of its own training data right, no better than "
            f"always answering {sample.labels[counts.argmax()]!r}"
        )

    def disputes(
        self, model: LinearModel, data: Dataset, complete_types: Sequence[str]
    ) -> tuple[np.ndarray, Reals]:
        """Return the model's answers, and by how much it prefers them in each example."""
        raise NotImplementedError
