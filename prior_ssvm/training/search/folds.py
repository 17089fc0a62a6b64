"""Splits examples for cross-validation."""

from typing import NamedTuple

import numpy as np

from ...data.dataset import Dataset, Offsets
from ..structures import rules_for


class Fold(NamedTuple):
    number: int
    train: Offsets
    held_out: Offsets


def shuffled(n: int, seed: int) -> Offsets:
    """Return a permutation. NumPy keeps its bit streams between releases, but not its shuffles."""
    return np.argsort(np.random.PCG64(seed).random_raw(n), kind="stable")


def fold_count(data: Dataset, is_careful: bool) -> int:
    """Return 5, or 3 where plenty of data gives steady estimates from fewer fits."""
    if is_careful:
        plenty = 20_000
    elif data.schema.structure.is_sequence:
        plenty = 3_000
    else:
        plenty = 300
    return 5 if data.n_tokens < plenty else 3


def make_folds(data: Dataset, seed: int, count: int) -> list[Fold]:
    """Deal the examples out class by class, or cut them into contiguous blocks."""
    n = len(data)
    count = min(n, count)
    strata = rules_for(data).strata(data)
    if strata is None:
        fold_of = np.arange(n) * count // n
    else:
        order = shuffled(n, seed)
        order = order[np.argsort(strata[order], kind="stable")]
        fold_of = np.empty(n, np.int64)
        fold_of[order] = np.arange(n) % count
    return [
        Fold(number, np.flatnonzero(fold_of != number), np.flatnonzero(fold_of == number))
        for number in range(count)
    ]
