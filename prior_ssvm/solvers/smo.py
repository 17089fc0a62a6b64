"""The soft-margin SVM of two classes, by SMO with shrinking.

    max Σ α_i (1 − y_i f0(x_i)) − ½ ΣΣ α_i α_j y_i y_j K(x_i, x_j),   0 ≤ α_i ≤ C_i

Without a prior f0 = 0 and Σ α y = 0. With one, the change in bias is penalised too, which
replaces K by K + 1 and removes that constraint (Yang, Yan & Hauptmann 2007).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._native.smo import Smo
from ..data.dataset import Offsets, Reals
from ..models.kernel_function import Kernel, Points
from ..system.errors import DataError
from .control import Control

_STEPS_BETWEEN_SHRINKING = 2000


@dataclass(frozen=True)
class SmoSettings:
    kernel: Kernel
    epsilon: float
    cache_mb: float
    threads: int


class BinarySolution(NamedTuple):
    beta: Reals  # y α
    bias: float
    dual: float
    violation: float  # of the KKT conditions
    steps: int


def solve_binary(
    points: Points,
    examples: Offsets,
    signs: Reals,
    bounds: Reals,
    source: Reals | None,
    settings: SmoSettings,
    control: Control,
) -> BinarySolution:
    """Solve the problem in which `signs` is y, `bounds` is C_i, and `source` is f0 or None."""
    return _BinarySolver(points, examples, signs, bounds, source, settings, control).solve()


def _check_finite(numbers: Reals) -> None:
    if not np.isfinite(numbers).all():
        raise DataError("the kernel overflowed; scale the features down, or lower the degree")


class _BinarySolver:
    """Holds β = y α, and the gradient of the dual in it.

    Shrinking solves a smaller problem of its own, whose kernel rows are shorter and so cheaper.
    The gradients left behind are brought up to date when that problem is solved.
    """

    def __init__(
        self,
        points: Points,
        examples: Offsets,
        signs: Reals,
        bounds: Reals,
        source: Reals | None,
        settings: SmoSettings,
        control: Control,
    ) -> None:
        self._points = points
        self._examples = examples
        self._settings = settings
        self._control = control

        self._has_free_bias = source is None
        self._low = np.minimum(0, signs * bounds)
        self._high = np.maximum(0, signs * bounds)
        self._linear = signs if source is None else signs - source

        self._beta = np.zeros(len(signs))
        self._gradient = self._linear.copy()
        self._steps = 0

    def solve(self) -> BinarySolution:
        everything = np.arange(len(self._beta))
        while (active := self._solve_among(everything)) is not None:
            beta_before = self._beta.copy()
            gradient_before = self._gradient.copy()
            while active is not None:
                active = self._solve_among(active)
            self._gradient = self._gradient_since(beta_before, gradient_before)

        _check_finite(self._gradient)
        return self._solution()

    def _solve_among(self, active: Offsets) -> Offsets | None:
        """Step these examples alone. Returns fewer to go on with, or None if they are solved."""
        settings = self._settings
        examples = self._examples[active]
        basis = self._points.basis(examples, settings.kernel)
        _check_finite(basis.diagonal())

        beta = self._beta[active]
        gradient = self._gradient[active]
        low = self._low[active]
        high = self._high[active]
        smo = Smo(
            basis,
            self._points.corpus,
            examples,
            self._points.norms,
            beta,
            gradient,
            low,
            high,
            paired=self._has_free_bias,
            tolerance=settings.epsilon,
            cache_bytes=settings.cache_mb * 2**20,
            threads=settings.threads,
            stop=self._control.stop,
        )

        # An example has settled if it is at a bound, and pushed toward it more than any can move.
        unsettled = None
        while not smo.run(_STEPS_BETWEEN_SHRINKING) and not self._control.stop.requested:
            top, bottom = self._gradient_range(smo)
            is_settled = ((beta == low) & (gradient < bottom)) | ((beta == high) & (gradient > top))
            if 2 * np.count_nonzero(is_settled) > len(active):
                unsettled = active[~is_settled]
                break

        self._beta[active] = beta
        self._gradient[active] = gradient
        self._steps += smo.steps
        return unsettled

    def _gradient_range(self, smo: Smo) -> tuple[float, float]:
        """Return the greatest and the least gradient at which an example might still move."""
        if self._has_free_bias:
            return smo.top, smo.bottom
        violation = max(smo.top, -smo.bottom)
        return violation, -violation

    def _gradient_since(self, beta_before: Reals, gradient_before: Reals) -> Reals:
        """Work out every example's gradient from one that it had at an earlier β."""
        moved = np.flatnonzero(self._beta != beta_before)
        change = (self._beta - beta_before)[moved]
        kernel_change = self._points.times(
            self._examples,
            self._examples[moved],
            change,
            self._settings.kernel,
            self._settings.threads,
            self._control.abort,
        )
        bias_change = 0 if self._has_free_bias else change.sum()
        return gradient_before - bias_change - kernel_change

    def _solution(self) -> BinarySolution:
        beta = self._beta
        gradient = self._gradient
        can_rise = beta < self._high
        can_fall = beta > self._low
        top = float(gradient[can_rise].max(initial=-np.inf))
        bottom = float(gradient[can_fall].min(initial=np.inf))
        dual = float((beta * (self._linear + gradient)).sum()) / 2
        if not self._has_free_bias:
            violation = max(0.0, top, -bottom)
            return BinarySolution(beta, float(beta.sum()), dual, violation, self._steps)

        # The bias is the gradient of any free example. With none, it lies between the two extremes.
        estimates = gradient[can_rise & can_fall]
        if not len(estimates):
            estimates = np.array([extreme for extreme in (top, bottom) if np.isfinite(extreme)])
        bias = float(estimates.mean()) if len(estimates) else 0.0
        return BinarySolution(beta, bias, dual, max(0.0, top - bottom), self._steps)
