"""Fits a kernel SVM, one pair of classes at a time, and adds the result to a model as a part."""

from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..adaptation.class_weights import label_weights
from ..data.dataset import Dataset, Offsets, Reals
from ..models.kernel import KernelModel, Part, class_pairs
from ..models.kernel_function import Kernel, Points
from ..models.weights import Weights
from ..solvers.control import Control, Progress
from ..solvers.smo import BinarySolution, SmoSettings, solve_binary
from ..system.resources import ordered_map
from .config import Config

_VIOLATION_AT_ZERO = 2.0  # of the KKT conditions, in a pair that was never begun


class KernelSolution(NamedTuple):
    dual: float  # summed over the pairs
    violation: float
    steps: int
    n_bounded: int
    stopped_by: str | None
    made_whole_pass: bool  # whether every pair of classes was begun, and took a step


class _Pair(NamedTuple):
    number: int  # in class_pairs
    negative: int
    positive: int


class _PairFit(NamedTuple):
    pair: _Pair
    support: Offsets  # the examples whose β is not 0
    solution: BinarySolution  # with the β of those alone


def fit_kernel(
    base: KernelModel,
    adapts: bool,
    data: Dataset,
    kernel: Kernel,
    c: float,
    config: Config,
    control: Control,
) -> tuple[KernelModel, KernelSolution]:
    """Return `base` with a part that is fitted to the data, which has the same labels.

    With `adapts`, the base is a prior, whose decisions the part corrects.
    """
    bounds = _upper_bounds(data, c, config)
    prior_values = base.pair_values(data, config.threads) if adapts else None
    fits, is_complete = _fit_pairs(data, kernel, bounds, prior_values, config, control)
    examples, rivals, alphas = _alphas(fits)

    support, rows = np.unique(examples, return_inverse=True)
    table = Weights.from_entries((len(support), len(base.labels)), rows, rivals, alphas)
    biases = np.zeros(len(base.biases))
    for fit in fits:
        biases[fit.pair.number] = fit.solution.bias
    model = base.extended(Part(kernel, data.take(support), table), biases)

    n_bounded = len(np.unique(examples[alphas >= bounds[examples]]))
    solution = _summed(fits, is_complete, n_bounded, config.tolerance, control)
    return replace(model, record=base.record | _record(solution, len(data), c, config)), solution


def _upper_bounds(data: Dataset, c: float, config: Config) -> Reals:
    """Return C_i, which bounds each example's α."""
    bounds = c * (np.ones(len(data)) if data.costs is None else data.costs)
    bounds *= np.where(data.gold == 1, config.positive_weight, 1)
    if config.class_weight:
        bounds *= label_weights(data, config.class_weight)[data.gold]
    return bounds


def _fit_pairs(
    data: Dataset,
    kernel: Kernel,
    bounds: Reals,
    prior_values: Reals | None,
    config: Config,
    control: Control,
) -> tuple[list[_PairFit], bool]:
    """Solve each pair whose classes both occur, and tell whether all of them were begun."""
    members = [np.flatnonzero(data.gold == label) for label in range(len(data.labels))]
    pairs = [
        _Pair(number, a, b)
        for number, (a, b) in enumerate(zip(*class_pairs(len(members)), strict=True))
        if len(members[a]) and len(members[b])
    ]
    at_once = max(1, min(config.threads, len(pairs)))
    settings = SmoSettings(
        kernel, config.tolerance, config.cache_mb / at_once, config.threads // at_once
    )
    points = Points(data)

    def solve(pair: _Pair) -> _PairFit:
        examples = np.concatenate([members[pair.negative], members[pair.positive]])
        signs = np.where(data.gold[examples] == pair.positive, 1.0, -1.0)
        f0 = None if prior_values is None else prior_values[examples, pair.number]
        solution = solve_binary(points, examples, signs, bounds[examples], f0, settings, control)
        used = solution.beta != 0
        return _PairFit(pair, examples[used], solution._replace(beta=solution.beta[used]))

    fits = []
    until_stopped = takewhile(lambda _: not control.stop.requested, pairs)
    for fit in ordered_map(solve, until_stopped, at_once):
        fits.append(fit)
        control.report(Progress(len(fits), fit.solution.violation, config.tolerance, len(pairs)))
    return fits, len(fits) == len(pairs)


def _alphas(fits: list[_PairFit]) -> tuple[Offsets, Offsets, Reals]:
    """Return each α that is not 0, after its example and the class that it is held against."""
    examples = [np.zeros(0, np.int64)]
    rivals = [np.zeros(0, np.int64)]
    alphas = [np.zeros(0)]
    for pair, support, solution in fits:
        examples.append(support)
        rivals.append(np.where(solution.beta > 0, pair.negative, pair.positive))
        alphas.append(np.abs(solution.beta))
    return np.concatenate(examples), np.concatenate(rivals), np.concatenate(alphas)


def _summed(
    fits: list[_PairFit], is_complete: bool, n_bounded: int, tolerance: float, control: Control
) -> KernelSolution:
    solutions = [fit.solution for fit in fits]
    violation = max((each.violation for each in solutions), default=0.0)
    if not is_complete:
        violation = max(violation, _VIOLATION_AT_ZERO)

    stopped_by = None
    if violation > tolerance:
        stopped_by = control.reason_to_stop(0) or "precision"

    all_stepped = all(each.steps or each.violation <= tolerance for each in solutions)
    return KernelSolution(
        dual=sum(each.dual for each in solutions),
        violation=violation,
        steps=sum(each.steps for each in solutions),
        n_bounded=n_bounded,
        stopped_by=stopped_by,
        made_whole_pass=is_complete and all_stepped,
    )


def _record(solution: KernelSolution, n_examples: int, c: float, config: Config) -> dict[str, str]:
    record = {
        "examples": str(n_examples),
        "c": str(c),
        "epsilon": str(config.tolerance),
        "dual": str(solution.dual),
        "converged": "no" if solution.stopped_by else "yes",
    }
    if solution.stopped_by:
        record["stopped-by"] = solution.stopped_by
    if config.positive_weight != 1:
        record["positive-weight"] = str(config.positive_weight)
    return record
