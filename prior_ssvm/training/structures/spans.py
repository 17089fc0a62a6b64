"""What the training of joint and nested models shares."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...adaptation.objective import Objective
from ...data.dataset import Dataset, Flags
from ...data.structures import SpanStructure
from ...data.structures.joint import CLASS_PREFIX
from ...features.templates import pair_lines
from ...models.base import BaseModel
from ...models.linear import LinearModel
from ...system.errors import DataError, OptionError
from ..config import Config
from .rules import Rules

if TYPE_CHECKING:
    from ...adaptation.gaps import Gaps
    from ...adaptation.rehearsal import Rehearsal
    from ...adaptation.span_rehearsal import SpanRehearsal
    from ...models.class_means import ClassMeans
    from ...models.prior_weights import PriorWeights
    from ..scoring import Scorer

_POOR_F1 = 30


def unsuited_option(config: Config) -> str | None:
    """Return an option that was given and that neither structure takes."""
    is_given = {
        "-o": config.rescaling != "margin",
        "-p": config.slack_power != 1,
        "-l": config.loss_number is not None,
        "--t": config.transitions is not None,
        "--e": config.emission_order is not None,
        "--label-costs": config.label_costs is not None,
        "--class-weight": config.class_weight,
        "--standardise": config.standardise,
        "--no-constrain": not config.constrain,
        "--unknown-label": config.unknown_label is not None,
        "--seed-labels": config.seed_labels,
        "--learn-seeds": config.learn_seeds,
        "--name-prior": config.name_prior,
        "--prior-weights": config.prior_weights,
        "--label-map to O": any(new == "O" for _, new in config.label_map),
        f"--metric {config.metric}": config.metric not in (None, "entity-f1"),
        f"--method {config.method}": config.method not in ("tgt", "prior", "all"),
        "a kernel": config.machine == "kernel",
    }
    return next((option for option in is_given if is_given[option]), None)


class SpanRules(Rules):
    structure: ClassVar[SpanStructure]
    c_multiples = (1, 0.3, 3)
    c_without_prior = 1
    ladder = ((0.3, 0.15), (1, 0.15), (1, 0.0))
    seeds_labels = False

    def check(self, config: Config, target: Dataset, priors: Sequence[LinearModel]) -> None:
        if option := unsuited_option(config):
            raise OptionError(f"{option} does not apply to a {self.structure} model")
        if lines := pair_lines(target.schema.template):
            cause = f"the template line {lines[0]!r} does not apply to a {self.structure} model"
            raise OptionError(cause)
        if len(priors) > 1:
            raise DataError(f"a {self.structure} model starts from one prior", priors[1].path)

    def label_map(self, given: dict[str, str], labels: Sequence[str]) -> dict[str, str]:
        """Pass on a name that no label has, so that it is refused."""
        pairs = zip(labels, self.structure.renamed(labels, given), strict=True)
        unused = {
            old: new
            for old, new in given.items()
            if old != new and self.structure.renamed(labels, {old: new}) == list(labels)
        }
        return unused | {old: new for old, new in pairs if old != new}

    def rare_share(self, data: Dataset) -> float:
        return 1.0

    def type_names(self, data: Dataset) -> list[str | None]:
        return self.structure.type_names(data.labels)

    def names_of_types(self, labels: Sequence[str], scheme: str | None) -> list[str | None]:
        pairs = zip(labels, self.structure.type_names(labels), strict=True)
        return [name or label.removeprefix(CLASS_PREFIX) for label, name in pairs]

    def _is_in_span(self, data: Dataset) -> Flags:
        has_type = np.array([name is not None for name in (*self.type_names(data), None)])
        return has_type[data.gold[:, 0]]

    def with_open_labels(self, data: Dataset) -> Dataset:
        return replace(data, unknown=~self._is_in_span(data))

    def gaps(self, target: Dataset, priors: Sequence[LinearModel]) -> "Gaps":
        from ...adaptation.gaps import span_gaps

        return span_gaps(target, priors[0])

    def needs_rehearsal(self, target: Dataset, priors: Sequence[LinearModel], gaps: "Gaps") -> bool:
        return bool(gaps.lacking) and priors[0].means is not None

    def rehearsal(
        self,
        data: Dataset,
        prior: "PriorWeights",
        means: "ClassMeans",
        gaps: "Gaps",
        objective: Objective,
    ) -> "Rehearsal":
        names = [x or label for x, label in zip(self.type_names(data), data.labels, strict=True)]
        lacking = np.array([name in gaps.lacking for name in names])
        relabelled = np.array([name in gaps.relabelled for name in names])
        kind = self._rehearsal_class()
        return kind(prior=prior, means=means, lacking=lacking, relabelled=relabelled)

    def _rehearsal_class(self) -> "type[SpanRehearsal]":
        raise NotImplementedError

    def scorer(
        self, data: Dataset, config: Config, objective: Objective, threshold: float
    ) -> "Scorer":
        from ..span_scoring import SpanScorer

        return SpanScorer(data, config.metric, True, allowed=objective.open_labels(data))

    def poor_fit(self, model: BaseModel, sample: Dataset, config: Config) -> str | None:
        from ..span_scoring import SpanScorer

        sample = sample.labelled_by(model.labels)
        answers = model.predict(sample, config.threads)
        f1, _ = SpanScorer(sample, None).score(np.arange(len(sample)), answers)
        if f1 < _POOR_F1:
            return f"the model's F1 on its own training data is only {f1:.1f}"
        return None
