"""How a model of sets of labels is trained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...adaptation.objective import Objective
from ...data.dataset import Dataset, Reals
from ...data.label_sets import check_size
from ...evaluation.metrics import Tags
from ...models.base import BaseModel
from ...models.linear import LinearModel
from ...system.errors import OptionError, listed, warn
from ..config import Config
from .rules import Rules

if TYPE_CHECKING:
    from ..scoring import Scorer

_POOR_F1 = 30


class MultilabelRules(Rules):
    seeds_labels = False
    has_threshold = True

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
        if len(target.labels) > 1 and target.gold.all():
            cause = f"every example has the same labels, {listed(target.labels)}"
            warn(f"{cause}; if the lists are rows of flags, give each flag a column", target.path)

    def rare_share(self, data: Dataset) -> float:
        """Count the labels that an example has, since the common answer is to leave one out."""
        return data.label_counts().sum() / len(data)

    def with_lacking_labels(
        self, config: Config, target: Dataset, priors: Sequence[LinearModel], is_automatic: bool
    ) -> Config:
        """Leave alone a prior's label that no set has, since it could only be unlearnt."""
        config = super().with_lacking_labels(config, target, priors, is_automatic)
        marked = tuple(target.labels[k] for k in np.flatnonzero(target.label_counts()))
        lacking = sorted({label for prior in priors for label in prior.labels} - set(marked))
        if config.complete_types == tuple(map(str.strip, ",".join(marked).split(","))):
            return replace(config, complete_types=marked)  # as printed, if a label has a comma
        if config.complete_types:
            if ignored := [label for label in marked if label not in config.complete_types]:
                cause = f"--complete-types leaves out {listed(ignored)}"
                warn(f"{cause}, so nothing is learnt of them", target.path)
        elif lacking and config.prior_scale != (0,):
            if config.takes("complete_types") and is_automatic:
                return replace(config, complete_types=marked)
            remedy = "use --method prior"
            if config.takes("complete_types"):
                remedy = "leave out -c, or name the labels that it marks in --complete-types"
            warn(f"no example has {listed(lacking)}, which will be unlearnt; {remedy}", target.path)
        return config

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
