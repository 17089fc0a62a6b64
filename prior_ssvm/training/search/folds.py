"""Splits examples for cross-validation."""

from typing import NamedTuple

import numpy as np

from ...data.dataset import Dataset, Flags, Offsets
from ..structures import rules_for

NEVER_HELD_OUT = -1
# A single held-out part takes every fourth of many blocks, so that it spans the whole file.
_BLOCKS = 40
_ONE_IN = 4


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


def make_folds(
    data: Dataset, seed: int, count: int, originals: Offsets | None = None
) -> list[Fold]:
    """Return up to so many folds.

    originals holds the first copy of each example, whose fold it shares, or else NEVER_HELD_OUT.
    """
    parts = _parts(data, seed, count, np.arange(len(data)) if originals is None else originals)
    return [_fold(number, parts == number) for number in range(parts.max() + 1)]


def single_fold(data: Dataset, seed: int, originals: Offsets) -> list[Fold]:
    """Hold out one quarter, which is enough where data is plenty."""
    parts = _parts(data, seed, _BLOCKS, originals)
    return [_fold(0, (parts != NEVER_HELD_OUT) & (parts % _ONE_IN == 1))]


def _fold(number: int, is_held_out: Flags) -> Fold:
    return Fold(number, np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))


def _parts(data: Dataset, seed: int, count: int, originals: Offsets) -> Offsets:
    """Deal the originals out class by class, or cut them into contiguous blocks."""
    order = np.flatnonzero(originals == np.arange(len(data)))
    n = len(order)
    count = min(n, count)

    parts = np.zeros(len(data), np.int64)
    strata = rules_for(data).strata(data)
    if strata is None:
        parts[order] = np.arange(n) * count // n
    else:
        order = order[shuffled(n, seed)]
        parts[order[np.argsort(strata[order], kind="stable")]] = np.arange(n) % count
    return np.where(originals == NEVER_HELD_OUT, NEVER_HELD_OUT, parts[originals])
