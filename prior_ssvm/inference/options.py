"""What to ask of a model. A structure's Decoder and a Writer each refuse what they cannot do."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..data.rules import Rule, check_takes_rules
from ..models.base import BaseModel
from ..system.errors import DataError, OptionError
from .paths import check_search

MOST_SELECTED = 100_000


def no_calibration(model: BaseModel) -> str:
    """Say that a model gives no confidences, and what to do about it."""
    remedy = "train or adapt it again with --calibrate"
    if model.KIND == "kernel":
        remedy = "only linear models have one, from ssvm-learn --calibrate"
    return f"the model has no calibration, so it gives no confidences; {remedy}"


@dataclass(frozen=True)
class TaggingOptions:
    n_best: int | None = None
    margins: bool = False
    constrain: bool | None = None  # None leaves it to the model
    pin: bool = False  # the file's labels are given, not to be scored
    unknown_label: str = "?"  # except this one
    decision_values: bool = False
    beam: int = 0
    output_format: str | None = None  # None leaves it to the input
    min_confidence: float | None = None
    reject: float | None = None  # the share of its own kind of examples that may be lost
    least_sure: int | None = None
    explain: bool = False
    priors: tuple[BaseModel, ...] = ()  # for explanations
    rules: tuple[Rule, ...] = ()  # beside the model's own
    recall: float | None = None  # the share of entities to cover

    @classmethod
    def of(cls, options: Mapping[str, Any], **more: Any) -> "TaggingOptions":
        """Take flags by name, and pass over those that are no field."""
        given = {**options, **more}
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given})

    @property
    def declines(self) -> bool:
        """Tell whether some answers may be left out."""
        return self.min_confidence is not None or self.reject is not None

    def check(self, model: BaseModel) -> None:
        """Refuse values that are out of range, and options that do not go together."""
        check_search(model, 1 if self.n_best is None else self.n_best, self.beam)
        if self.least_sure is not None and not 1 <= self.least_sure <= MOST_SELECTED:
            raise OptionError(f"--least-sure must be from 1 to {MOST_SELECTED:,}")
        if self.reject is not None and not 0 < self.reject < 1:
            raise OptionError("--reject must be a share above 0 and below 1, such as 0.05")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise OptionError("--min-confidence must be from 0 to 1")

        if self.decision_values and (self.n_best or self.margins or self.pin):
            raise OptionError("--decision-values does not go with --nbest, --margins or --pin")
        needs_decisions = self.declines or self.least_sure or self.explain
        in_columns = self.output_format in (None, "columns")
        if (self.n_best or self.decision_values) and (needs_decisions or not in_columns):
            raise OptionError(
                "--nbest and --decision-values do not go with --output-format other than columns, "
                "--min-confidence, --reject, --least-sure or --explain"
            )
        if self.priors and not self.explain:
            raise OptionError("--prior is for --explain")

        if self.explain and model.KIND == "kernel":
            raise OptionError("--explain needs weights of features, and a kernel model has none")
        if self.reject and model.KIND != "linear":
            raise OptionError("--reject is for a linear classifier")
        if self.min_confidence is not None and model.calibration is None:
            raise DataError(no_calibration(model), model.path)
        self._check_rules_and_recall(model)

    def _check_rules_and_recall(self, model: BaseModel) -> None:
        has_rules = bool(self.rules or model.rules)
        if has_rules:
            check_takes_rules(model.schema, model.scheme)
        if self.recall is not None:
            if not 0 < self.recall <= 1:
                raise OptionError("--recall must be a share above 0 and up to 1, such as 0.98")
            if model.scheme is None:
                raise OptionError("--recall is for a model that marks entities")
            if self.declines:
                raise OptionError("--recall does not go with --min-confidence or --reject")
        if self.n_best and (has_rules or self.recall):
            raise OptionError("--nbest does not go with --recall, --rules or a model's own rules")
