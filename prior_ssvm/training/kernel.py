"""The kernel SVM's part in a run: it is trained or adapted one pair of classes at a time."""

from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ..adaptation.alignment import check_prior_suits, require_two_labels
from ..adaptation.class_weights import label_weights
from ..data.dataset import Dataset, Ids, Offsets
from ..data.formats.strings import DEFAULT_KMER
from ..data.structures import MULTICLASS, MULTILABEL
from ..data.tags.twins import merge_twins
from ..features.featuriser import conformed
from ..features.standardisation import StandardColumns
from ..models.base import BaseModel
from ..models.files import digest_of
from ..models.kernel import KernelModel, Part, class_pairs, count_pairs
from ..models.kernel_function import Kernel, Points
from ..models.weights import Weights
from ..problems.task import two_digits
from ..solvers.control import Control, Progress
from ..solvers.smo import BinarySolution, SmoSettings, solve_binary
from ..system.errors import DataError, OptionError, warn
from ..system.resources import ordered_map
from .checks import check_scaling, check_skew
from .choice import LEAST_EXAMPLES, Candidate, Choice
from .config import Config
from .inputs import Inputs, Priors
from .recipe import SearchRules
from .scoring import Scorer
from .search.folds import Fold
from .search.held_out import HeldOut

_C_STEPS = (0.01, 0.1, 1, 10, 100)
_GAMMA_STEPS = (1, 0.3, 3)  # times 1 / the data's spread
_QUICK_EXAMPLES, _QUICK_CLASSES, _QUICK_VALUES = 1000, 12, 100_000  # a search takes seconds


class KernelSolution(NamedTuple):
    dual: float  # summed over the pairs
    violation: float
    steps: int
    n_bounded: int
    stopped_by: str | None
    made_whole_pass: bool  # whether every pair of classes was begun, and took a step


class Width(NamedTuple):
    """The kernel SVM's choice besides C."""

    gamma: float
    is_used: bool  # only by the RBF kernel

    def as_options(self) -> list[str]:
        return [f"-g {self.gamma:.15g}"] * self.is_used


def _inherits(config: Config, prior: BaseModel | None) -> Kernel | None:
    """The prior's newest kernel, unless another is named."""
    kernel = prior.parts[-1].kernel if isinstance(prior, KernelModel) and prior.parts else None
    return kernel if kernel and config.kernel in (None, kernel.kind) else None


def _base_kernel(config: Config, prior: BaseModel | None) -> Kernel:
    kind = config.kernel or ("spectrum" if config.kmer else "linear")
    return _inherits(config, prior) or Kernel(kind)


def _spread(data: Dataset) -> float:
    """The mean of ‖x − mean x‖²."""
    mean = np.bincount(data.ids, data.values) / len(data)
    return data.mean_square_norm() - float(np.square(mean).sum())


def _inverse(size: float) -> float:
    return two_digits(1 / size) if 1e-30 < size < 1e30 else 1.0


def _choose_kernel(config: Config, prior: BaseModel | None) -> Kernel:
    kernel = _base_kernel(config, prior)
    parameters: dict[str, Any] = {
        "degree": config.degree,
        "gamma": next(iter(config.gamma), None),
        "scale": config.scale,
        "offset": config.offset,
    }
    given = {name: value for name, value in parameters.items() if value is not None}
    for name in sorted(given.keys() - kernel.parameters().keys()):
        warn(f"the {kernel.kind} kernel has no {name}; ignored")
        del given[name]
    return replace(kernel, **given)


def kmer_for(config: Config, priors: Priors) -> int:
    """The k to read strings with; 0 leaves it to the prior, or expects no strings."""
    prior = next((each for each in priors if isinstance(each, BaseModel)), None)
    is_spectrum = _base_kernel(config, prior).kind == "spectrum"
    return config.kmer or (DEFAULT_KMER if is_spectrum and prior is None else 0)


class KernelLearner:
    def __init__(self, config: Config, inputs: Inputs) -> None:
        if len(inputs.models) > 1:
            raise OptionError("a kernel SVM takes one --prior")
        data, prior = inputs.target, inputs.models[0] if inputs.models else None
        kernel, dev = _choose_kernel(config, prior), inputs.dev
        if not config.exact_labels:
            known = prior.labels if prior else ()
            data = merge_twins(data, known)
            dev = None if dev is None else merge_twins(dev, [*known, *data.labels])
        if data.dense:
            raise DataError("a kernel SVM cannot read an encoder's or vectors' features", data.path)
        if config.standardise and prior:
            raise OptionError("--standardise: a kernel SVM with a prior keeps the prior's columns")
        # A gamma or a scale of the user's is in the data's own units.
        self.search = SearchRules.of(config)
        is_open = self.search.is_automatic and not (config.gamma or config.scale is not None)
        if config.standardise or (config.standardise is None and is_open and not prior):
            columns = StandardColumns.of(data)
            if columns.columns:
                schema = replace(data.schema, extractors=(*data.schema.extractors, columns))
                data, dev = conformed(data, schema), dev and conformed(dev, schema)
                config = replace(config, standardise=True)
        elif not prior:
            check_scaling(data, "leave out -c and -g, or add --standardise")
        self._has_own_width = is_open and not _inherits(config, prior)
        if self._has_own_width and kernel.kind == "rbf":
            kernel = replace(kernel, gamma=_inverse(_spread(data)))
        elif self._has_own_width and "scale" in kernel.parameters():
            config = replace(config, scale=_inverse(data.mean_square_norm()))
            kernel = replace(kernel, scale=float(config.scale or 1))
        elif kernel.kind == "rbf" and not config.gamma and kernel.gamma * _spread(data) > 20:
            warn(
                f"with -g {kernel.gamma:g}, no example is near any other; "
                f"try -g {_inverse(_spread(data)):g}",
                data.path,
            )
        if inputs.source is not None:
            raise OptionError("--source does not apply to a kernel prior")
        if data.schema.structure is MULTILABEL:
            raise DataError("a kernel SVM takes no multi-label data; use ssvm-learn", data.path)
        if data.schema.structure is not MULTICLASS:
            raise DataError(
                "a kernel SVM classifies single examples; --structure multiclass reads tokens so",
                data.path,
            )
        if kernel.kind == "spectrum" and data.schema.input != "strings":
            raise DataError(
                "the spectrum kernel needs label TAB sequence lines, or FASTA", data.path
            )
        if prior is None:
            require_two_labels(data)
            biases = np.zeros(count_pairs(data.labels, data.path))
            base = KernelModel(
                schema=data.schema,
                labels=data.labels,
                features=data.features,
                parts=(),
                biases=biases,
            )
        else:
            base = KernelModel.around(prior)
            if new := sorted(set(data.labels) - set(prior.labels)):
                raise DataError(
                    f"the prior lacks the class {new[0]!r}; a kernel prior must have them all",
                    data.path,
                )
            if len(data.labels) < 2:
                warn("only one class occurs, so no pair of classes is adapted", data.path)
            base = replace(base, record={"prior": digest_of(prior)})
            check_prior_suits(prior, data, config.threads)
        if config.positive_weight != 1 and len(base.labels) != 2:
            raise OptionError("-j weights the positive one of two classes")
        self.config, self._kernel, self._base, self._adapts = config, kernel, base, bool(prior)
        self.target, self.dev = data.labelled_by(base.labels), dev
        check_skew(self.target, config)
        is_rbf = kernel.kind == "rbf"
        gammas = (config.gamma if is_rbf else None) or [kernel.gamma]
        if is_rbf and self._has_own_width and self._searches:
            gammas = [two_digits(kernel.gamma * step) for step in _GAMMA_STEPS]
        self._widths = [Width(gamma, is_rbf) for gamma in gammas]

    @property
    def _searches(self) -> bool:
        config, data = self.config, self.target
        is_quick = len(data) <= _QUICK_EXAMPLES and len(data.labels) <= _QUICK_CLASSES
        is_quick &= len(data.ids) <= _QUICK_VALUES
        return bool(config.search or self.dev or is_quick) and len(data) >= LEAST_EXAMPLES

    @cached_property
    def _cs(self) -> list[float]:
        """Multiples of svm_learn's 1 / (mean length in the kernel's space)²."""
        config, data = self.config, self.target
        if not self.search.is_automatic:
            return list(config.c)
        diagonal = Points(data).basis(np.arange(len(data)), self._kernel).diagonal()
        length = float(np.sqrt(np.abs(diagonal)).mean())
        c = length**-2 if 1e-13 < length < 1e13 else 1.0
        if not self._searches:
            return [two_digits(c * (1 if self._adapts else 3))]
        return [two_digits(c * step) for step in (_C_STEPS if self._adapts else _C_STEPS[1:])]

    @property
    def default(self) -> Candidate:
        return Candidate(self._cs[len(self._cs) // 2], self._widths[0])

    @property
    def has_choices(self) -> bool:
        return len(self._cs) * len(self._widths) > 1

    @property
    def holds_out_once(self) -> bool:
        return False

    def choose(self, search: HeldOut) -> Choice | None:
        """C is per example here, so every fold uses it as it is."""
        data = search.data.labelled_by(self._base.labels)
        candidates = sorted({Candidate(c, width) for c in self._cs for width in self._widths})
        search.n_fits = len(candidates) * len(search.folds)

        def predict(candidate: Candidate, fold: Fold) -> dict[Candidate, Ids]:
            model = self._fit(data.take(fold.train), candidate, search.control)[0]
            if search.control.stop.requested:
                return {}
            search.count_fit()
            return {candidate: model.predict(data.take(fold.held_out), self.config.threads)}

        search.try_out(predict, candidates, 1)
        scorer = Scorer(data, self.config.metric, False, self.config.class_weight)
        if not (trials := search.trials(scorer)):
            return None
        return search.choice(max(trials, key=lambda trial: trial.score), scorer)

    def review(self, model: BaseModel, choice: Choice) -> None:
        pass

    def spelt_out(self, candidate: Candidate) -> Candidate:
        return candidate

    def fit(self, candidate: Candidate, control: Control) -> tuple[KernelModel, KernelSolution]:
        return self._fit(self.target, candidate, control)

    def _fit(
        self, data: Dataset, candidate: Candidate, control: Control
    ) -> tuple[KernelModel, KernelSolution]:
        config, c, k = self.config, candidate.c, len(self._base.labels)
        kernel = replace(self._kernel, gamma=candidate.variant.gamma)
        points, threads = Points(data), config.threads
        bounds = c * (np.ones(len(data)) if data.costs is None else data.costs)
        bounds *= np.where(data.gold == 1, config.positive_weight, 1)
        if config.class_weight:
            bounds *= label_weights(data, config.class_weight)[data.gold]
        members = [np.flatnonzero(data.gold == label) for label in range(k)]
        source = self._base.pair_values(data, threads) if self._adapts else None
        pairs = [
            (n, a, b)
            for n, (a, b) in enumerate(zip(*class_pairs(k), strict=True))
            if len(members[a]) and len(members[b])
        ]
        at_once = max(1, min(threads, len(pairs)))
        shared = SmoSettings(
            kernel, config.tolerance, config.cache_mb / at_once, threads // at_once
        )

        def solve(pair: tuple[int, int, int]) -> tuple[Offsets, BinarySolution]:
            n, a, b = pair
            examples = np.concatenate([members[a], members[b]])
            signs = np.where(data.gold[examples] == b, 1.0, -1.0)
            prior = None if source is None else source[examples, n]
            solution = solve_binary(
                points, examples, signs, bounds[examples], prior, shared, control
            )
            used = solution.beta != 0
            return examples[used], solution._replace(beta=solution.beta[used])

        solved = []
        wanted = takewhile(lambda _: not control.stop.requested, pairs)
        for result in ordered_map(solve, wanted, at_once):
            solved.append(result)
            control.report(Progress(len(solved), result[1].violation, config.tolerance, len(pairs)))
        # A pair that was never begun has β = 0, where the KKT conditions are off by 2.
        skipped, pairs = [2.0] * (len(solved) < len(pairs)), pairs[: len(solved)]
        biases = np.zeros(len(self._base.biases))
        biases[[n for n, _, _ in pairs]] = [solution.bias for _, solution in solved]
        none = [np.zeros(0, np.int64)]
        owners = np.concatenate(none + [examples for examples, _ in solved])
        rivals = np.concatenate(
            none
            + [np.where(s.beta > 0, a, b) for (_, a, b), (_, s) in zip(pairs, solved, strict=True)]
        )
        alphas = np.abs(np.concatenate([np.zeros(0), *(solution.beta for _, solution in solved)]))
        support, rows = np.unique(owners, return_inverse=True)
        part = Part(
            kernel,
            data.take(support),
            Weights.from_entries((len(support), k), rows, rivals, alphas),
        )
        dual = sum(solution.dual for _, solution in solved)
        violation = max([0.0, *skipped, *(solution.violation for _, solution in solved)])
        stopped_by = (
            None if violation <= config.tolerance else control.reason_to_stop(0) or "precision"
        )
        record = {
            "examples": len(data),
            "c": c,
            "epsilon": config.tolerance,
            "dual": dual,
            "converged": "no" if stopped_by else "yes",
            "stopped-by": stopped_by,
        }
        if config.positive_weight != 1:
            record["positive-weight"] = config.positive_weight
        model = replace(
            self._base.extended(part, biases),
            record=self._base.record
            | {key: str(value) for key, value in record.items() if value is not None},
        )
        n_bounded = len(np.unique(owners[alphas >= bounds[owners]]))
        steps = sum(solution.steps for _, solution in solved)
        is_whole = not skipped and all(
            solution.steps or solution.violation <= config.tolerance for _, solution in solved
        )
        return model, KernelSolution(dual, violation, steps, n_bounded, stopped_by, is_whole)
