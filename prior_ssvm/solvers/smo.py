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


def _extremes(g: Reals, beta: Reals, low: Reals, high: Reals) -> tuple[float, float]:
    """The largest g whose β can rise, and the least whose β can fall."""
    return float(g[beta < high].max(initial=-np.inf)), float(g[beta > low].min(initial=np.inf))


def _check_finite(numbers: Reals) -> None:
    if not np.isfinite(numbers).all():
        raise DataError("the kernel overflowed; scale the features down, or lower the degree")


def solve_binary(
    points: Points,
    examples: Offsets,
    signs: Reals,
    bounds: Reals,
    source: Reals | None,
    settings: SmoSettings,
    control: Control,
) -> BinarySolution:
    """signs is y, bounds is C_i, and source is f0 or None.

    Shrinking solves a smaller problem of its own, whose kernel rows are shorter and so cheaper.
    The gradients left behind are brought up to date when that problem is solved.
    """
    paired, kernel, stop = source is None, settings.kernel, control.stop
    low, high = np.minimum(0, signs * bounds), np.maximum(0, signs * bounds)
    linear = signs if source is None else signs - source
    beta, g, steps = np.zeros(len(signs)), linear.copy(), 0

    def solve_among(active: Offsets) -> Offsets | None:
        """Returns a smaller active set to go on with, or None at the end."""
        nonlocal steps
        b, slope, lower, upper = beta[active], g[active], low[active], high[active]
        basis = points.basis(examples[active], kernel)
        _check_finite(basis.diagonal())
        smo = Smo(
            basis,
            points.corpus,
            examples[active],
            points.norms,
            b,
            slope,
            lower,
            upper,
            paired,
            settings.epsilon,
            settings.cache_mb * 2**20,
            settings.threads,
            stop,
        )
        rest = None
        while rest is None and not smo.run(_STEPS_BETWEEN_SHRINKING) and not stop.requested:
            top, bottom = (
                (smo.top, smo.bottom)
                if paired
                else (max(smo.top, -smo.bottom), -max(smo.top, -smo.bottom))
            )
            settled = ((b == lower) & (slope < bottom)) | ((b == upper) & (slope > top))
            if 2 * np.count_nonzero(settled) > len(active):
                rest = active[~settled]
        beta[active], g[active], steps = b, slope, steps + smo.steps
        return rest

    while True:
        active = solve_among(np.arange(len(signs)))
        if active is None:
            break
        beta_before, g_before = beta.copy(), g.copy()
        while active is not None:
            active = solve_among(active)
        moved = np.flatnonzero(beta != beta_before)
        change = (beta - beta_before)[moved]
        g = g_before - (0 if paired else change.sum())
        g -= points.times(
            examples, examples[moved], change, kernel, settings.threads, control.abort
        )

    _check_finite(g)
    top, bottom = _extremes(g, beta, low, high)
    dual = float((beta * (linear + g)).sum()) / 2
    if not paired:
        return BinarySolution(beta, float(beta.sum()), dual, max(0.0, top, -bottom), steps)
    free = (low < beta) & (beta < high)
    edges = (
        g[free] if free.any() else np.array([x for x in (top, bottom) if np.isfinite(x)] or [0.0])
    )
    return BinarySolution(beta, float(edges.mean()), dual, max(0.0, top - bottom), steps)
