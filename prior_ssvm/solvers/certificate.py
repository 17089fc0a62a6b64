"""The one stopping rule of both structural solvers: primal − dual ≤ C·ε."""

import math
from dataclasses import dataclass
from typing import Any

from .._native.stop import Stop
from ..problems.problem import Problem
from ..system.errors import DataError

_PATIENCE = 100


@dataclass(frozen=True)
class Solution:
    weights: Any
    primal: float | None  # None if a signal left no time to measure it
    dual: float
    passes: int
    n_support_vectors: int
    stopped_by: str | None = None  # None if it converged
    rounds: int | None = None  # of imputing unknown labels; the rest describes the last

    @property
    def gap(self) -> float | None:
        return None if self.primal is None else max(0.0, self.primal - self.dual)


class Certificate:
    """Keeps the best weights whose primal was measured, for comparison with a dual."""

    def __init__(self, problem: Problem, c: float, epsilon: float) -> None:
        self._problem, self._c = problem, c
        self.target = c * epsilon
        self.weights: Any = None
        self.primal = math.inf
        self._least_gap, self._greatest_dual, self._checks_since_progress = math.inf, -math.inf, 0

    def prepare(self, weights: Any) -> float:
        """Round weights as they would be saved, and return their ½‖w − w0‖²."""
        self._problem.round_weights(weights, self._c, self.target / 20)
        return self._problem.offset(weights).distance / 2

    def offer(self, weights: Any, penalty: float, risk: float) -> float:
        primal = penalty + self._c * risk
        if not math.isfinite(primal):
            raise DataError("the objective overflowed; scale the features down, or lower C")
        if primal < self.primal:
            self.weights, self.primal = weights, primal
        return primal

    def measure(self, weights: Any, abort: Stop) -> None:
        penalty = self.prepare(weights)
        risk = self._problem.risk(weights, abort)
        if not abort.requested:
            self.offer(weights, penalty, risk)

    def forget(self) -> None:
        self.weights, self.primal = None, math.inf

    def rounding(self, dual: float) -> float:
        """The smallest gap that double precision can tell from zero."""
        return 1e-12 * abs(dual) + 1e-14 * self._problem.w0_norm

    def holds(self, dual: float) -> bool:
        gap = self.primal - dual
        if not gap >= -1e3 * self.rounding(dual) - 1e-6 * self.target:
            raise ArithmeticError(
                f"the dual {dual!r} exceeds the primal {self.primal!r}: "
                "the loss-augmented argmax is not exact, or precision was lost"
            )
        progress = gap < self._least_gap or dual > self._greatest_dual
        self._checks_since_progress = 0 if progress else self._checks_since_progress + 1
        self._least_gap, self._greatest_dual = (
            min(gap, self._least_gap),
            max(dual, self._greatest_dual),
        )
        return gap <= max(self.target, self.rounding(dual))

    def stalled(self) -> str | None:
        """Badly scaled features can leave every step smaller than the rounding of α."""
        return "precision" if self._checks_since_progress >= _PATIENCE else None
