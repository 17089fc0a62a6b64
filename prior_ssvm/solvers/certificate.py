"""The one stopping rule of both structural solvers: primal − dual ≤ C·ε."""

import math
from dataclasses import dataclass
from typing import Any

from .._native.stop import Stop
from ..problems.problem import Problem
from ..system.errors import DataError

_PATIENCE = 100  # checks without progress, after which a solver has stalled
_ROUNDING_SHARE = 20  # rounding the weights may use up one part in so many of the target gap


@dataclass(frozen=True)
class Solution:
    """The weights that a solver found, and how close to the optimum they are."""

    weights: Any
    primal: float | None  # None if a signal left no time to measure it
    dual: float
    passes: int  # whole ones
    n_support_vectors: int
    stopped_by: str | None = None  # None if it converged
    rounds: int | None = None  # of imputing unknown labels; the rest describes the last
    made_whole_pass: bool = True  # False if it stopped before the weights learnt from every example

    @property
    def gap(self) -> float | None:
        if self.primal is None:
            return None
        return max(0.0, self.primal - self.dual)


class Certificate:
    """Keeps the best weights whose primal was measured, for comparison with a dual."""

    def __init__(self, problem: Problem, c: float, epsilon: float) -> None:
        self._problem = problem
        self._c = c
        self.target = c * epsilon

        self.weights: Any = None
        self.primal = math.inf

        self._least_gap = math.inf
        self._greatest_dual = -math.inf
        self._checks_since_progress = 0

    def primal_of(self, penalty: float, risk: float) -> float:
        primal = penalty + self._c * risk
        if not math.isfinite(primal):
            raise DataError("the objective overflowed; scale the features down, or lower C")
        return primal

    def measure(self, weights: Any, abort: Stop) -> None:
        """Round the weights as they would be saved, and keep them if their primal is the lowest."""
        self._problem.round_weights(weights, self._c, self.target / _ROUNDING_SHARE)
        penalty = self._problem.offset(weights).distance / 2
        risk = self._problem.risk(weights, abort)
        if abort.requested:
            return

        primal = self.primal_of(penalty, risk)
        if primal < self.primal:
            self.weights = weights
            self.primal = primal

    def forget(self) -> None:
        """Drop the weights that are kept, to free their memory."""
        self.weights = None
        self.primal = math.inf

    def rounding(self, dual: float) -> float:
        """Return the smallest gap that double precision can tell from zero."""
        return 1e-12 * abs(dual) + 1e-14 * self._problem.w0_norm

    def holds(self, dual: float) -> bool:
        """Say whether the kept weights are within the target of this dual."""
        if not self.primal - dual >= -1e3 * self.rounding(dual) - 1e-6 * self.target:
            raise ArithmeticError(
                f"the dual {dual!r} exceeds the primal {self.primal!r}: "
                "the loss-augmented argmax is not exact, or precision was lost"
            )
        return self.would_hold(self.primal, dual)

    def would_hold(self, primal: float, dual: float) -> bool:
        """Say whether two bounds are within the target, and note whether they still move."""
        gap = primal - dual
        if gap < self._least_gap or dual > self._greatest_dual:
            self._checks_since_progress = 0
        else:
            self._checks_since_progress += 1
        self._least_gap = min(gap, self._least_gap)
        self._greatest_dual = max(dual, self._greatest_dual)

        return gap <= max(self.target, self.rounding(dual))

    def stalled(self) -> str | None:
        """Return a reason to stop if neither bound moves any more.

        Badly scaled features can leave every step smaller than the rounding of α.
        """
        return "precision" if self._checks_since_progress >= _PATIENCE else None
