"""What a run chooses among, and what it chose."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..data.dataset import Reals
from ..models.calibration import Calibration
from ..models.recall import RecallCurve

LEAST_EXAMPLES = 10  # below this, an estimate by cross-validation is noise


class Candidate(NamedTuple):
    c: float
    variant: Any  # the machine's other choices: a NamedTuple with as_options()

    def as_options(self) -> str:
        return " ".join([f"-c {self.c:.15g}", *self.variant.as_options()])


class Trial(NamedTuple):
    candidate: Candidate
    score: float
    influences: Reals  # of each example on the score; their norm is its standard error


class Estimate(NamedTuple):
    """The score to expect on new text like the target, in percent."""

    score: float
    standard_error: float


@dataclass
class Choice:
    candidate: Candidate
    basis: str  # given, scaled, dev or cross-validation
    trials: list[Trial] = field(default_factory=list)
    n_folds: int = 0
    measure: str = "accuracy"
    estimate: Estimate | None = None  # of the chosen candidate
    estimates: dict[str, float] = field(default_factory=dict)  # source-only, target-only, adapted
    kept: float | None = None  # the share of the prior's score on its own domain
    left_out: tuple[str, ...] = ()  # the examples that no estimate rests on, in words
    options: list[str] = field(default_factory=list)  # further flags that repeat the run
    calibration: Calibration | None = None
    recall: RecallCurve | None = None
    threshold: float | None = None  # of a multi-label model
