"""Splits examples for cross-validation."""

from typing import NamedTuple

import numpy as np

from ...data.dataset import Dataset, Offsets


class Fold(NamedTuple):
    train: Offsets
    held_out: Offsets


def shuffled(n: int, seed: int) -> Offsets:
    """NumPy's bit streams are stable between its releases; its shuffles are not."""
    return np.argsort(np.random.PCG64(seed).random_raw(n), kind="stable")


def fold_count(data: Dataset, is_coarse: bool = False) -> int:
    """Plenty of data gives steady estimates from fewer fits."""
    plenty = 20_000
    if is_coarse:
        plenty = 3_000 if data.schema.structure.is_sequence else 300
    return min(len(data), 5 if data.n_tokens < plenty else 3)


def make_folds(data: Dataset, seed: int, count: int | None = None) -> list[Fold]:
    """Sentences go in contiguous blocks, so that one document's names do not sit on both sides.
    Single examples are dealt out class by class."""
    n = len(data)
    count = min(n, count or fold_count(data))
    if data.schema.structure.is_sequence:
        fold_of = np.arange(n) * count // n
    else:
        order = shuffled(n, seed)
        classes = data.gold
        if classes.ndim == 2:  # a set counts as its rarest label
            rarest_first = np.argsort(data.label_counts(), kind="stable")
            classes = classes[:, rarest_first].argmax(axis=1)
        fold_of = np.empty(n, np.int64)
        fold_of[order[np.argsort(classes[order], kind="stable")]] = np.arange(n) % count
    return [Fold(np.flatnonzero(fold_of != i), np.flatnonzero(fold_of == i)) for i in range(count)]
