"""Every option of a training run, checked in one place."""

import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal

import numpy as np

from ..adaptation.class_weights import ClassWeight
from ..adaptation.methods import METHODS, Method
from ..solvers.registry import SOLVERS
from ..system.errors import OptionError

METRICS = ("accuracy", "macro-f1", "entity-f1")
_NEEDS_PRIOR = "a prior and --method prior"
# What to say when a method does not take one of these.
METHOD_OPTIONS = {
    **dict.fromkeys(
        ("prior_weights", "stiffness"), f"--prior-weights and --stiffness need {_NEEDS_PRIOR}"
    ),
    "learn_seeds": f"--learn-seeds needs {_NEEDS_PRIOR}",
    "constrain_training": "--constrain-training goes with neither --no-constrain nor a baseline",
    "name_prior": "--name-prior does not go with --method {}",
    "standardise": "--standardise does not go with --method {}",
    **dict.fromkeys(
        ("prior_scale", "seed_labels"), f"--prior-scale and --seed-labels need {_NEEDS_PRIOR}"
    ),
    "source_shares": "--lambda is for --method lin-int",
    "unknown_label": "--unknown-label needs a prior to fill the gaps, and --method prior",
    "complete_types": "--complete-types needs a prior to fill the gaps, and --method prior",
    "rehearse": f"--rehearse needs {_NEEDS_PRIOR}",
    "label_map": "--label-map needs a prior or source data",
}
_MOST_CANDIDATES = 10_000
_POSITIVE = (1e-30, 1e30)
_FINITE = (-1e30, 1e30)


def _option(
    flag: str,
    default: Any = None,
    within: tuple[float, float] | None = None,
    *,
    whole: bool = False,
    only: str | None = None,
) -> Any:
    """Declare a field of Config.

    `within` bounds a number, or each of a tuple. `only` names the one machine that uses it.
    """
    rules = {"flag": flag, "within": within, "whole": whole, "only": only}
    return field(default=default, metadata=rules)


@dataclass(frozen=True, kw_only=True)
class Config:
    """The options as the user gave them.

    None or an empty tuple leaves a choice to the run, and of several values the run picks one.
    A field has the name of its flag's parameter and of its keyword in Python.
    """

    machine: Literal["structural", "kernel"] = "structural"
    search: bool = False  # whether an open C is searched for, or scaled to the data
    case_weight_factor: float = 1  # for the copies in other letter cases, where C is held low

    c: tuple[float, ...] = _option("-c", (), _POSITIVE)
    epsilon: float | None = _option("-e", None, _POSITIVE)
    folds: int | None = _option("--folds", None, (2, 1000), whole=True)
    seed: int = _option("--seed", 0, (0, (1 << 63) - 1), whole=True)
    threads: int = _option("--threads", 1, (1, 1024), whole=True)
    max_time: float | None = _option("--max-time", None, (0, np.inf))
    metric: str | None = _option("--metric")
    class_weight: ClassWeight | None = _option("--class-weight")
    follows_target: bool = False  # --class-weight none
    standardise: bool | None = _option("--standardise")
    safeguards: bool | None = _option("--safeguards", only="structural")
    keep_words: bool = _option("--keep-words", False)
    exact_labels: bool = _option("--exact-labels", False)

    solver: str = _option("--solver", "n-slack", only="structural")
    loss_scale: float | None = _option("--loss-scale", None, _POSITIVE, only="structural")
    transitions: int | None = _option("--t", None, (0, 3), whole=True, only="structural")
    emission_order: int | None = _option("--e", None, (0, 1), whole=True, only="structural")
    rescaling: str = _option("-o", "margin", only="structural")
    slack_power: int = _option("-p", 1, (1, 2), whole=True, only="structural")
    loss_number: int | None = _option("-l", None, (0, 1), whole=True, only="structural")
    label_costs: Any = _option("--label-costs", only="structural")  # a path, or a mapping
    max_passes: int | None = _option("--max-passes", None, (0, 1e18), whole=True, only="structural")
    constrain: bool = _option("--no-constrain", True, only="structural")
    constrain_training: bool | None = _option("--constrain-training", only="structural")
    calibrate: bool | None = _option("--calibrate", only="structural")
    counts: bool | None = _option("--counts", only="structural")

    encoder: str | None = _option("--encoder", only="structural")
    name_prior: bool | None = _option("--name-prior", only="structural")
    vectors: str | None = _option("--vectors", only="structural")
    gazetteer: tuple[str, ...] = _option("--gazetteer", (), only="structural")
    rules: str | None = _option("--rules", only="structural")
    device: str | None = _option("--device", only="structural")

    method: str = "tgt"  # a key of METHODS
    prior_scale: tuple[float, ...] = _option("--prior-scale", (), (0, 100), only="structural")
    prior_weights: tuple[float, ...] = _option("--prior-weights", (), (0, 100), only="structural")
    stiffness: tuple[float, ...] = _option("--stiffness", (), (0, 2), only="structural")
    seed_labels: bool | None = _option("--seed-labels", only="structural")
    learn_seeds: bool | None = _option("--learn-seeds", only="structural")
    rehearse: bool | None = _option("--rehearse", only="structural")
    source_shares: tuple[float, ...] = _option("--lambda", (), (0, 1), only="structural")
    label_map: tuple[tuple[str, str], ...] = _option("--label-map", (), only="structural")
    unknown_label: str | None = _option("--unknown-label", only="structural")
    complete_types: tuple[str, ...] = _option("--complete-types", (), only="structural")
    marks_everything: bool = False  # --complete-types all

    kernel: str | None = _option("--kernel", only="kernel")
    gamma: tuple[float, ...] = _option("--gamma", (), (1e-300, 1e30), only="kernel")
    degree: int | None = _option("--degree", None, (1, 100), whole=True, only="kernel")
    scale: float | None = _option("--scale", None, _FINITE, only="kernel")
    offset: float | None = _option("--offset", None, _FINITE, only="kernel")
    kmer: int | None = _option("--kmer", None, (0, 1000), whole=True, only="kernel")
    positive_weight: float = _option("-j", 1, _POSITIVE, only="kernel")
    cache_mb: float = _option("-m", 40, _POSITIVE, only="kernel")

    @classmethod
    def of(cls, options: Mapping[str, Any], **more: Any) -> "Config":
        """Take flags or keywords by name, passing over those that are None or are no field."""
        given = {**options, **more}
        return cls(**{f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None})

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.metadata and getattr(self, option.name) is not None:
                self._normalise(option)

        if self.class_weight == "none":
            self._set("follows_target", True)
        self._set("class_weight", _class_weight(self.class_weight))
        if self.complete_types == ("all",):
            self._set("marks_everything", True)
            self._set("complete_types", ())

        self._check_names()
        self._check_combinations()

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)  # The class is frozen.

    def _normalise(self, option: Field) -> None:
        """Check an option's value, and give it the field's type."""
        rules = option.metadata
        value = getattr(self, option.name)
        if option.default == ():
            value = tuple(_checked(item, rules) for item in _listed(value))
        else:
            value = _checked(value, rules)

        if rules["only"] not in (None, self.machine) and value != option.default:
            raise OptionError(f"{rules['flag']} does not apply to a {self.machine} prior")
        self._set(option.name, value)

    def _check_names(self) -> None:
        if self.solver not in SOLVERS:
            raise OptionError(f"the solver must be one of {', '.join(SOLVERS)}")
        if self.rescaling not in ("margin", "slack"):
            raise OptionError("the rescaling must be margin or slack")
        if self.method not in METHODS:
            raise OptionError(f"the method must be one of {', '.join(METHODS)}")
        if self.metric not in (None, *METRICS):
            raise OptionError(f"the metric must be one of {', '.join(METRICS)}")

    def _check_combinations(self) -> None:
        lists = self.c, self.gamma, self.prior_scale, self.stiffness, self.source_shares
        if math.prod(max(1, len(each)) for each in lists) > _MOST_CANDIDATES:
            raise OptionError(f"the lists give over {_MOST_CANDIDATES:,} combinations to try")
        if self.machine == "kernel" and self.method not in ("tgt", "prior"):
            raise OptionError("--method does not apply to a kernel prior")

        for name, complaint in METHOD_OPTIONS.items():
            is_set = any(self.stiffness) if name == "stiffness" else getattr(self, name)
            if is_set and not self.takes(name):
                raise OptionError(complaint.format(self.method))
        if self.constrain_training and not self.constrain:
            raise OptionError(METHOD_OPTIONS["constrain_training"])

    @property
    def training_method(self) -> Method:
        return METHODS[self.method]

    def takes(self, option: str) -> bool:
        """Tell whether one of METHOD_OPTIONS applies to the method."""
        return option in self.training_method.takes

    @property
    def tolerance(self) -> float:
        """ε: of the duality gap over C, or for a kernel SVM, of the KKT conditions."""
        return self.epsilon or (0.001 if self.machine == "kernel" else 0.1)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return [value]
    return list(value)


def _class_weight(given: Any) -> ClassWeight | None:
    if isinstance(given, str):
        if given not in ("balanced", "none"):
            raise OptionError("--class-weight must be balanced, none, or a weight for some labels")
        return "balanced" if given == "balanced" else None
    if not given:
        return None
    from ..data.in_memory import label_text

    rules = {"flag": "--class-weight", "within": (0, 1e30), "whole": False}
    return tuple((label_text(label), _checked(w, rules)) for label, w in dict(given).items())


def _checked(value: Any, rules: Mapping[str, Any]) -> Any:
    if rules["within"] is None:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    low, high = rules["within"]
    whole = rules["whole"]
    number: Any = value if isinstance(value, numbers.Real) else np.nan
    if not low <= number <= high or (whole and number != int(number)):
        kind = "whole number" if whole else "number"
        raise OptionError(
            f"{rules['flag']} must be a {kind} from {low:g} to {high:g}, not {value!r}"
        )
    return int(number) if whole else float(number)
