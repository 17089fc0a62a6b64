"""How a model of sets of labels is trained."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...adaptation.objective import Objective
from ...data.dataset import Dataset, Flags, Reals
from ...data.label_sets import check_size
from ...evaluation.metrics import Tags
from ...models.base import BaseModel
from ...models.linear import LinearModel
from ...system.errors import DataError, OptionError, listed
from ..config import Config
from .rules import Rules

if TYPE_CHECKING:
    from ...adaptation.gaps import Gaps
    from ...adaptation.rehearsal import Rehearsal
    from ...models.class_means import ClassMeans
    from ...models.prior_weights import PriorWeights
    from ..scoring import Scorer

_POOR_F1 = 30


class MultilabelRules(Rules):
    seeds_labels = False

    def check(self, config: Config, target: Dataset, priors: Sequence[LinearModel]) -> None:
        is_given = {
            "-o": config.rescaling != "margin",
            "-p": config.slack_power != 1,
            "-l": config.loss_number is not None,
            "--label-costs": config.label_costs is not None,
            "--class-weight": config.class_weight,
            "--unknown-label": config.unknown_label is not None,
            "--seed-labels": config.seed_labels,
            f"--metric {config.metric}": config.metric not in (None, "macro-f1"),
            "--method pred": config.method == "pred",
        }
        for flag in is_given:
            if is_given[flag]:
                raise OptionError(f"{flag} does not apply to multi-label data")

        labels = set(target.labels).union(*(prior.labels for prior in priors))
        check_size(len(labels), len(target), "examples", target.path)
        check_size(len(labels), len(target.features), "features", target.path)
        is_new = not any(set(target.labels) <= set(prior.labels) for prior in priors)
        if is_new and len(target.labels) > 1 and target.gold.all():
            cause = f"every example has the same labels, {listed(target.labels)}"
            remedy = "if the lists are rows of flags, give each flag a column"
            raise DataError(cause, target.path, remedy=remedy)

    def rare_share(self, data: Dataset) -> float:
        """Count the labels that an example has, since the common answer is to leave one out."""
        return data.label_counts().sum() / len(data)

    def marked_examples(self, data: Dataset) -> Flags | None:
        """Pass over a file about one label, whose empty sets are that label's other class."""
        if np.count_nonzero(data.label_counts()) == 1 and not data.is_export:
            return None
        return data.gold.sum(axis=1) > 0

    def with_open_labels(self, data: Dataset) -> Dataset:
        """Leave the data as it is, since the objective opens a set's labels one by one."""
        return data

    def labels_at_risk(self, target: Dataset, priors: Sequence[LinearModel]) -> list[str]:
        """Return the labels that no set has, since every example trains against them."""
        return [target.labels[k] for k in np.flatnonzero(target.label_counts() == 0)]

    def gaps(self, target: Dataset, priors: Sequence[LinearModel]) -> "Gaps":
        from ...adaptation.gaps import set_gaps

        return set_gaps(target, priors)

    def rehearsal(
        self,
        data: Dataset,
        prior: "PriorWeights",
        means: "ClassMeans",
        gaps: "Gaps",
        objective: Objective,
    ) -> "Rehearsal":
        from ...adaptation.rehearsal import SetRehearsal

        is_open = objective.open_labels(data)
        assert is_open is not None
        return SetRehearsal(prior=prior, means=means, is_open=is_open)

    def scorer(
        self, data: Dataset, config: Config, objective: Objective, threshold: float
    ) -> "Scorer":
        from ..threshold import SetScorer

        return SetScorer(data, config.metric, allowed=objective.open_labels(data), usual=threshold)

    def strata(self, data: Dataset) -> np.ndarray:
        """Count a set as its rarest label."""
        rarest_first = np.argsort(data.label_counts(), kind="stable")
        return data.gold[:, rarest_first].argmax(axis=1)

    def poor_fit(self, model: BaseModel, sample: Dataset, config: Config) -> str | None:
        is_marked = np.isin(model.labels, config.complete_types or model.labels)
        predicted = model.predict(sample, config.threads) & is_marked
        f1 = Tags.of(sample.labels, sample.gold, model.labels, predicted, sample.bounds).score(True)
        if f1 < _POOR_F1:
            return f"the model's micro F1 on its own training data is only {f1:.1f}"
        return None

    def disputes(
        self, model: LinearModel, data: Dataset, complete_types: Sequence[str]
    ) -> tuple[np.ndarray, Reals]:
        """Pass over the labels that the data does not mark, since it says nothing of them."""
        scores = model.scores(data)
        is_marked = np.isin(model.labels, complete_types or model.labels)
        found = np.where(is_marked, scores > 0, data.gold)
        return found, np.abs(scores * (found != data.gold)).max(axis=1)


RULES = MultilabelRules()
