"""Chooses the examples that are most worth labelling."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from ..data.dataset import Offsets, Reals

Item = TypeVar("Item")


class LeastSure(Generic[Item]):
    """Keeps the answers to the examples whose least sure token has the smallest margin."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._margins = np.zeros(0)
        self._keys: list[Hashable] = []
        self.items: list[Item] = []  # the least sure first; a tie goes to the earlier

    def add(
        self, items: Sequence[Item], keys: Sequence[Hashable], margins: Reals, firsts: Offsets
    ) -> None:
        """Offer item i for the tokens from firsts[i] to firsts[i + 1].

        Of the items that share a key only one is kept, so that a repeat is not labelled twice.
        """
        filled = np.flatnonzero(np.diff(firsts))
        least = np.append(self._margins, np.minimum.reduceat(margins, firsts[filled]))
        all_items = self.items + [items[i] for i in filled.tolist()]
        all_keys = self._keys + [keys[i] for i in filled.tolist()]

        chosen: dict[Hashable, int] = {}
        for i in np.argsort(least, kind="stable").tolist():
            if len(chosen) == self._count:
                break
            chosen.setdefault(all_keys[i], i)

        places = list(chosen.values())
        self._margins = least[places]
        self._keys = list(chosen)
        self.items = [all_items[i] for i in places]
