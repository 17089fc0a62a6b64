"""One training run from start to end: align, choose what the user left open, fit, record."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ..data.dataset import Dataset
from ..data.joining import joined
from ..data.schemes import scheme_of
from ..errors import DataError, OptionError, warn
from ..models.files import digest_of
from ..models.linear import LinearModel
from ..solvers.control import Control
from ..training import Fit, Settings, check_positive, fit, require_two_labels, two_digits
from . import alignment
from .folds import LEAST_EXAMPLES, Fold, make_folds
from .methods import METHODS, Ingredients, TargetOnly, Variant
from .search import Trial, best_trial, try_out

Report = Callable[[int], None]
_C_STEPS = (0.03, 0.1, 0.3, 1, 3)  # times the scaled C
_PRIOR_SCALES = (1.0, 0.5)
SOURCE_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)  # a tie goes to the earlier


@dataclass(frozen=True)
class Plan:
    """An empty list leaves that choice open."""

    method: str = "tgt"  # a key of METHODS
    cs: Sequence[float] = ()
    search: bool = False  # whether to search for an open C, or to scale it to the data
    prior_scales: Sequence[float] = ()
    seed_labels: bool | None = None
    source_shares: Sequence[float] = ()
    label_map: Mapping[str, str] = field(default_factory=dict)
    unknown_label: str | None = None
    complete_types: Sequence[str] = ()
    folds: int | None = None

    def __post_init__(self) -> None:
        for c in self.cs:
            check_positive("C", c)
        if self.method not in METHODS:
            raise OptionError(f"the method must be one of {', '.join(METHODS)}")
        if not all(0 <= scale <= 100 for scale in self.prior_scales):
            raise OptionError("--prior-scale must be from 0 to 100")
        if not all(0 <= share <= 1 for share in self.source_shares):
            raise OptionError("--lambda must be from 0 to 1")
        if self.method != "prior" and (self.prior_scales or self.seed_labels):
            raise OptionError("--prior-scale and --seed-labels need a prior and --method prior")
        if self.method != "lin-int" and self.source_shares:
            raise OptionError("--lambda is for --method lin-int")
        if self.method != "prior" and self.unknown_label is not None:
            raise OptionError("--unknown-label needs a prior to fill the gaps, and --method prior")
        if self.complete_types and self.unknown_label is None:
            raise OptionError("--complete-types needs --unknown-label")
        if self.method == "tgt" and self.label_map:
            raise OptionError("--label-map needs a prior or source data")


@dataclass
class Choice:
    c: float
    variant: Variant
    basis: str  # given, scaled, dev or cross-validation
    trials: list[Trial] = field(default_factory=list)
    n_folds: int = 0
    measure: str = "accuracy"
    estimates: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Outcome:
    model: LinearModel
    fit: Fit
    choice: Choice
    search_seconds: float
    fit_seconds: float


class Run:
    def __init__(
        self,
        plan: Plan,
        settings: Settings,
        target: Dataset,
        prior: LinearModel | None = None,
        source: Dataset | None = None,
        dev: Dataset | None = None,
    ) -> None:
        if (source is not None) != (plan.method in ("all", "augment")):
            raise OptionError("--source DATA goes with --method all and augment, and only those")
        if prior is None and plan.method in ("prior", "pred", "lin-int"):
            raise OptionError(f"--method {plan.method} needs --prior MODEL")
        self._plan, self._settings, self._given_prior = plan, settings, prior
        source_labels = source.labels if source else prior.labels if prior else ()
        source_map, self._target_map = alignment.split_label_map(
            plan.label_map, source_labels, target
        )
        self._scheme = prior.scheme if prior else scheme_of(source or target)
        self._target = self._prepared(target)
        self._dev = dev and self._prepared(dev)
        if source:
            source = alignment.match_scheme(alignment.rename_data(source, source_map), self._scheme)
        elif prior:
            prior = alignment.rename_model(prior, source_map, target, settings.threads)
            self._source_score = alignment.check_prior_suits(prior, self._target, settings.threads)
        if prior and settings.transitions is False and prior.weights.transitions is not None:
            raise DataError("the prior has transitions, which --t 0 would drop", prior.path)
        shares = plan.source_shares or SOURCE_SHARES
        self._ingredients = Ingredients(settings, prior, source, plan.complete_types, shares)

    @cached_property
    def _method(self) -> TargetOnly:
        method = METHODS[self._plan.method](self._target, self._ingredients)
        require_two_labels(method.target)
        return method

    def _prepared(self, data: Dataset) -> Dataset:
        if self._plan.unknown_label is not None:
            from ..partial_labels import mark_unknown

            data = mark_unknown(data, self._plan.unknown_label)
        return alignment.match_scheme(alignment.rename_data(data, self._target_map), self._scheme)

    def _variants(self) -> list[Variant]:
        """The first is the one to use when there is too little data to choose."""
        plan, prior = self._plan, self._ingredients.prior
        if plan.method == "lin-int":
            return [Variant(source_share=self._ingredients.source_shares[0])]
        if plan.method != "prior" or prior is None:
            return [Variant()]
        free = plan.search and not plan.cs
        has_new_labels = len(self._method.target.labels) > len(prior.labels)
        seeding = [True, False] if free and plan.seed_labels is None else [bool(plan.seed_labels)]
        # Held-out partial labels cannot show what a shrunken prior forgets.
        scales = plan.prior_scales or (
            _PRIOR_SCALES if free and self._target.unknown is None else (1.0,)
        )
        variants = (Variant(scale, seed and has_new_labels) for seed in seeding for scale in scales)
        return list(dict.fromkeys(variants))

    def _held_out(self) -> tuple[Dataset, list[Fold]]:
        target, n = self._target, len(self._target)
        if self._dev is None:
            return target, make_folds(target, self._settings.seed, self._plan.folds)
        return joined(target, self._dev), [Fold(np.arange(n), np.arange(n, n + len(self._dev)))]

    def choose(self, control: Control, report: Report = lambda total: None) -> Choice:
        """report is called after each trial fit, with the number of them to be made."""
        plan, variants = self._plan, self._variants()
        if cs := sorted(set(plan.cs)):
            fallback = Choice(cs[len(cs) // 2], variants[0], "given")
        else:
            fallback = Choice(self._method.task(None, Variant()).scaled_c(), variants[0], "scaled")
            cs = _around(fallback.c) if plan.search or self._dev else [fallback.c]
        n_shares = len(self._ingredients.source_shares) if plan.method == "lin-int" else 1
        if len(cs) * len(variants) * n_shares == 1:
            return fallback
        if self._dev is None and len(self._target) < (2 if len(plan.cs) > 1 else LEAST_EXAMPLES):
            warn(f"{len(self._target)} examples are too few to cross-validate", self._target.path)
            return fallback
        with control.part(0.5) as part:
            choice = self._search(variants, cs, fallback.c, part, report)
        if choice is None and not control.abort.requested:
            warn("the time limit left no room to compare the choices", self._target.path)
        return choice or fallback

    def _search(
        self,
        variants: list[Variant],
        cs: list[float],
        usual_c: float,
        control: Control,
        report: Report,
    ) -> Choice | None:
        """Cs that the user lists are tried with every variant. Ours are tried with the first,
        and the other variants only at its best C, which halves the cost."""
        plan, (data, folds) = self._plan, self._held_out()
        method = (
            self._method if self._dev is None else METHODS[plan.method](data, self._ingredients)
        )
        first, others = (variants, []) if plan.cs else (variants[:1], variants[1:])
        compares = (
            plan.method == "prior" and not plan.cs and data.unknown is None and len(data.labels) > 1
        )
        advance = partial(report, len(folds) * (len(cs) * len(first) + len(others) + compares))
        trials = try_out(method, first, cs, folds, control, advance)
        if not trials:
            return None
        if others:
            trials += try_out(
                method, others, [best_trial(trials, variants[0]).c], folds, control, advance
            )
        best = best_trial(trials, variants[0])
        basis = "cross-validation" if self._dev is None else "dev"
        choice = Choice(
            best.c, best.variant, basis, trials, len(folds), "F1" if scheme_of(data) else "accuracy"
        )
        if compares:
            alone = TargetOnly(data, self._ingredients)
            for trial in try_out(alone, [Variant()], [usual_c], folds, control, advance):
                self._compare(choice, best, trial.score)
        return choice

    def _compare(self, choice: Choice, best: Trial, alone: float) -> None:
        prior = self._ingredients.prior
        assert prior is not None
        source = self._source_score
        if self._dev is not None:
            source = alignment.check_prior_suits(prior, self._dev, self._settings.threads)
        choice.estimates = {"source-only": source, "target-only": alone, "adapted": best.score}
        if alone > best.score + best.noise:
            warn(
                f"the prior hurts: the target alone is estimated at {alone:.2f} and adapted at "
                f"{best.score:.2f}; consider ssvm-learn, or a smaller --prior-scale",
                self._target.path,
            )

    def _record(self, variant: Variant) -> dict[str, str]:
        plan, prior = self._plan, self._given_prior
        record = {
            "method": plan.method != "tgt" and plan.method,
            "prior": prior and plan.method != "tgt" and digest_of(prior),
            "prior-scale": variant.prior_scale != 1 and repr(variant.prior_scale),
            "seed-labels": variant.seed_labels and "yes",
            "lambda": variant.source_share is not None and repr(variant.source_share),
            "label-map": ",".join(f"{old}={new}" for old, new in plan.label_map.items()),
            "unknown-label": plan.unknown_label,
            "complete-types": ",".join(plan.complete_types),
        }
        return {key: str(value) for key, value in record.items() if value}

    def fit(self, c: float, variant: Variant, control: Control) -> tuple[LinearModel, Fit]:
        result = fit(self._method.task(None, variant), c, self._settings, control)
        model = self._method.finish(result.model, variant)
        return replace(model, record=self._record(variant) | result.model.record), result

    def complete(self, control: Control, report: Report = lambda total: None) -> Outcome:
        started = time.perf_counter()
        choice = self.choose(control, report)
        chosen = time.perf_counter()
        model, result = self.fit(choice.c, choice.variant, control)
        return Outcome(model, result, choice, chosen - started, time.perf_counter() - chosen)


def _around(scaled: float) -> list[float]:
    return [two_digits(scaled * step) for step in _C_STEPS]
