"""How many held-out entities a tagger covered, the further it leant away from O.

An entity is covered if none of its letters or digits lies outside the predicted spans.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..data.sections import Sections, list_section, number_within, settings_section
from ..system.errors import DataError

_COUNT = number_within(int, 0, 1e18)


class Promise(NamedTuple):
    cost: float  # in margins, of each token that is left outside the entities
    precision: float  # in percent


class RecallCurve(NamedTuple):
    """Each list has an item for each cost that was tried, in rising order from 0."""

    entities: int  # that were held out
    costs: Sequence[float]
    covered: Sequence[int]
    correct: Sequence[int]
    predicted: Sequence[int]
    unmeasured: Sequence[str] = ()  # the model's types that the data was not trusted to mark

    @property
    def shares(self) -> np.ndarray:
        """Return the share that each cost can promise.

        A new entity is as likely as any held-out one to be the hardest, so it counts as one more.
        """
        return np.maximum.accumulate(self.covered) / (self.entities + 1)

    @property
    def most(self) -> float:
        """Return the largest share that can be promised, rounded down."""
        return math.floor(10_000 * self.shares[-1]) / 10_000

    def promise(self, share: float) -> Promise | None:
        """Return the least cost that covers that share, or None if none does."""
        shares = self.shares
        after = int(np.searchsorted(shares, share))
        if after == len(shares):
            return None

        precisions = 100 * np.divide(self.correct, np.maximum(self.predicted, 1))
        steps = slice(max(0, after - 1), after + 1)
        cost = np.interp(share, shares[steps], self.costs[steps])
        return Promise(float(cost), float(np.interp(cost, self.costs, precisions)))

    def section(self, prefix: str) -> bytes:
        lists = {name: " ".join(map(str, getattr(self, name))) for name in self._fields[1:5]}
        text = settings_section(f"{prefix}recall", {"entities": self.entities, **lists})
        if self.unmeasured:
            text += list_section(f"{prefix}recall.unmeasured", self.unmeasured)
        return text

    @classmethod
    def read(cls, sections: Sections, prefix: str) -> "RecallCurve | None":
        name = f"{prefix}recall"
        if name not in sections:
            return None

        settings = sections.settings(name)
        entities = settings.required("entities", _COUNT)
        costs = settings.required("costs", _costs)
        counts = [settings.required(key, _counts) for key in cls._fields[2:5]]
        settings.finish()
        if any(len(each) != len(costs) for each in counts) or max(counts[0]) > entities:
            raise DataError(f"the lists in [{name}] do not fit together", sections.path)

        unmeasured = []
        if f"{name}.unmeasured" in sections:
            unmeasured = [kind for _, kind in sections.items(f"{name}.unmeasured")]
        covered, correct, predicted = counts
        return cls(entities, costs, covered, correct, predicted, unmeasured)


def _costs(text: str) -> list[float]:
    costs = list(map(number_within(float, 0, 1000), text.split()))
    if not costs or any(earlier >= later for earlier, later in pairwise(costs)):
        raise ValueError(text)
    return costs


def _counts(text: str) -> list[int]:
    return list(map(_COUNT, text.split()))
