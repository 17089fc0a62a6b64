"""Whether two systems differ by more than chance, on the same test examples."""

import math
from typing import NamedTuple

import numpy as np

from ..data.dataset import Offsets, Reals


class TTest(NamedTuple):
    mean_difference: float
    t: float
    degrees_of_freedom: int
    p: float  # two-tailed


def paired_t_test(first: Reals, second: Reals) -> TTest:
    """Of first − second. Fewer than two pairs, or identical scores, give p = 1."""
    from scipy.special import stdtr

    differences, n = first - second, len(first)
    mean = float(differences.mean())
    if n < 2 or not differences.any():
        return TTest(mean, 0.0, n - 1, 1.0)
    error = float(differences.std(ddof=1)) / math.sqrt(n)
    t = mean / error if error else math.copysign(math.inf, mean)
    return TTest(mean, t, n - 1, float(2 * stdtr(n - 1, -abs(t))))


def _f1(counts: Offsets) -> float:
    return 200 * float(counts[0]) / max(1, int(counts[1] + counts[2]))


def bootstrap_interval(
    first: Offsets, second: Offsets, resamples: int, seed: int
) -> tuple[float, float]:
    """The 95% percentile interval of F1(first) − F1(second), resampling whole examples.

    Each argument is [example, (correct, predicted, gold)]. With tokens as items, F1 is accuracy.
    """
    # Examples with equal counts are interchangeable, so one multinomial draw is a resample.
    kinds, frequency = np.unique(np.hstack([first, second]), axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    totals = (
        random.multinomial(len(first), frequency / len(first)) @ kinds for _ in range(resamples)
    )
    low, high = np.percentile([_f1(total[:3]) - _f1(total[3:]) for total in totals], [2.5, 97.5])
    return float(low), float(high)
