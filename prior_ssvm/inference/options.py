"""What to ask of a model, checked in one place."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..data.structures import MULTICLASS, MULTILABEL
from ..models.base import BaseModel
from ..system.errors import DataError, OptionError
from .paths import check_search

TOOL_FORMATS = ("doccano", "prodigy", "label-studio")
OUTPUT_FORMATS = ("jsonl", "columns", "csv", "conllu", *TOOL_FORMATS)
MOST_SELECTED = 100_000


def no_calibration(model: BaseModel) -> str:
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

    @classmethod
    def of(cls, options: Mapping[str, Any], **more: Any) -> "TaggingOptions":
        """From flags or keywords by name. Those that are no field are passed over."""
        given = {**options, **more}
        return cls(**{f.name: given[f.name] for f in fields(cls) if f.name in given})

    @property
    def declines(self) -> bool:
        """Whether some answers may be left out."""
        return self.min_confidence is not None or self.reject is not None

    def check(self, model: BaseModel) -> None:
        check_search(model, self.n_best or 1, self.beam)
        of_sets = model.schema.structure is MULTILABEL
        is_binary = model.schema.structure is MULTICLASS and len(model.labels) == 2
        if self.decision_values and not (is_binary or of_sets):
            raise OptionError("--decision-values needs a model of two classes, or of sets")
        if of_sets and (self.n_best or self.pin or self.constrain):
            raise OptionError("a multi-label model has no paths to rank, pin or constrain")
        if self.decision_values and (self.n_best or self.margins or self.pin):
            raise OptionError("--decision-values does not go with --nbest, --margins or --pin")
        selects = self.declines or self.least_sure is not None
        if (self.n_best or self.decision_values) and (
            selects or self.explain or self.output_format not in (None, "columns")
        ):
            raise OptionError(
                "--nbest and --decision-values do not go with --output-format other than columns, "
                "--min-confidence, --reject, --least-sure or --explain"
            )
        if self.explain and self.output_format in ("columns", "csv"):
            raise OptionError(f"--explain writes JSON lines, not {self.output_format}")
        if self.margins and self.output_format in ("csv", *["columns"] * of_sets):
            raise OptionError("these --margins need --output-format jsonl")
        if self.output_format == "conllu" and (self.explain or self.margins or self.least_sure):
            raise OptionError("CoNLL-U has no place for --explain, --margins or --least-sure")
        if self.output_format in TOOL_FORMATS:
            if self.explain or self.margins:
                raise OptionError(f"{self.output_format} has no place for --explain or --margins")
            if model.schema.input not in ("columns", "documents"):
                raise OptionError(f"{self.output_format} shows text, and the model reads none")
        if self.explain and model.KIND == "kernel":
            raise OptionError("--explain needs weights of features, and a kernel model has none")
        if self.priors and not self.explain:
            raise OptionError("--prior is for --explain")
        if self.least_sure is not None and not 1 <= self.least_sure <= MOST_SELECTED:
            raise OptionError(f"--least-sure must be from 1 to {MOST_SELECTED:,}")
        if self.reject is not None and not 0 < self.reject < 1:
            raise OptionError("--reject must be a share above 0 and below 1, such as 0.05")
        if self.reject and (model.schema.structure.is_sequence or model.KIND != "linear"):
            raise OptionError("--reject is for a linear classifier")
        if self.min_confidence is not None:
            if not 0 <= self.min_confidence <= 1:
                raise OptionError("--min-confidence must be from 0 to 1")
            if model.calibration is None:
                raise DataError(no_calibration(model), model.path)
