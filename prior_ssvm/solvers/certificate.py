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

    def prepare(self, weights: Any) -> float:
        """Round the weights as they would be saved, and return their ½‖w − w0‖²."""
        self._problem.round_weights(weights, self._c, self.target / _ROUNDING_SHARE)
        return self._problem.offset(weights).distance / 2

    def offer(self, weights: Any, penalty: float, risk: float) -> float:
        """Keep the weights if their primal is the lowest so far, and return that primal."""
        primal = penalty + self._c * risk
        if not math.isfinite(primal):
            raise DataError("the objective overflowed; scale the features down, or lower C")

        if primal < self.primal:
            self.weights = weights
            self.primal = primal
        return primal

    def measure(self, weights: Any, abort: Stop) -> None:
        """Round the weights, find their primal by an exact pass, and offer them."""
        penalty = self.prepare(weights)
        risk = self._problem.risk(weights, abort)
        if not abort.requested:
            self.offer(weights, penalty, risk)

    def forget(self) -> None:
        """Drop the weights that are kept, to free their memory."""
        self.weights = None
        self.primal = math.inf

    def rounding(self, dual: float) -> float:
        """Return the smallest gap that double precision can tell from zero."""
        return 1e-12 * abs(dual) + 1e-14 * self._problem.w0_norm

    def holds(self, dual: float) -> bool:
        """Say whether the kept weights are within the target of this dual."""
        gap = self.primal - dual
        if not gap >= -1e3 * self.rounding(dual) - 1e-6 * self.target:
            raise ArithmeticError(
                f"the dual {dual!r} exceeds the primal {self.primal!r}: "
                "the loss-augmented argmax is not exact, or precision was lost"
            )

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
