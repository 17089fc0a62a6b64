"""Whether two systems differ by more than chance, on the same test examples."""

import math
from typing import NamedTuple

import numpy as np

from ..data.dataset import Offsets, Reals
from .metrics import Counts


class TTest(NamedTuple):
    mean_difference: float
    t: float
    degrees_of_freedom: int
    p: float  # two-tailed


def paired_t_test(first: Reals, second: Reals) -> TTest:
    """Test first − second. Fewer than two pairs, or identical scores, give p = 1."""
    from scipy.special import stdtr

    n = len(first)
    differences = first - second
    mean = float(differences.mean())
    if n < 2 or not differences.any():
        return TTest(mean, 0.0, n - 1, 1.0)

    error = float(differences.std(ddof=1)) / math.sqrt(n)
    t = mean / error if error else math.copysign(math.inf, mean)
    return TTest(mean, t, n - 1, float(2 * stdtr(n - 1, -abs(t))))


def bootstrap_interval(
    first: Offsets, second: Offsets, resamples: int, seed: int
) -> tuple[float, float]:
    """Return the 95% percentile interval of F1(first) − F1(second), resampling whole examples.

    Each argument is [example, (correct, predicted, gold)]. With tokens as items, F1 is accuracy.
    """
    # Examples with equal counts are interchangeable, so one multinomial draw is a resample.
    kinds, frequencies = np.unique(np.hstack([first, second]), axis=0, return_counts=True)
    shares = frequencies / len(first)
    random = np.random.default_rng(seed)

    differences = []
    for _ in range(resamples):
        totals = (random.multinomial(len(first), shares) @ kinds).tolist()
        differences.append(Counts(*totals[:3]).f1 - Counts(*totals[3:]).f1)
    low, high = np.percentile(differences, [2.5, 97.5])
    return float(low), float(high)
