"""Chooses the examples that are most worth labelling."""

from collections.abc import Sequence

import numpy as np

from ..data.dataset import Offsets, Reals


class LeastSure:
    """Keeps the output of the examples whose least sure token has the smallest margin."""

    def __init__(self, count: int) -> None:
        self._count, self._margins = count, np.zeros(0)
        self.items: list[bytes] = []  # the least sure first; a tie goes to the earlier

    def add(self, items: Sequence[bytes], margins: Reals, firsts: Offsets) -> None:
        """Item i stands for the tokens from firsts[i] to firsts[i + 1]."""
        margins = margins.min(axis=1) if margins.ndim == 2 else margins  # of a set's labels
        filled = np.flatnonzero(np.diff(firsts))
        least = np.append(self._margins, np.minimum.reduceat(margins, firsts[filled]))
        pool = self.items + [items[i] for i in filled.tolist()]
        chosen: dict[bytes, float] = {}  # an example that repeats is labelled once
        for i in np.argsort(least, kind="stable").tolist():
            if len(chosen) == self._count:
                break
            chosen.setdefault(pool[i], least[i])
        self._margins, self.items = np.array(list(chosen.values())), list(chosen)
