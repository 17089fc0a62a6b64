"""Copies of a tagger's examples in lower case and in capitals, so that it can read both.

They are made anew for each task, from its own examples. So none is ever held out, none reaches
the fold that scores its original, and only the solver sees them.

A copy lacks the rare features. It would otherwise be learnt by heart through them, and its
original with it, which would leave the original's capitals nothing to teach.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset, Flags
from ..data.joining import DatasetBuilder
from ..features.recasing import Recasing

_LOWER_SHARE = 2 / 3  # of the copies; the rest are in capitals
_LEAST_COUNT = 3  # of a feature that is not rare
_GOLDEN = 0.618033988749895  # its multiples spread evenly, whatever period the examples have


@dataclass(frozen=True, eq=False, kw_only=True)
class CaseCopies:
    lower: Recasing
    capitals: Recasing
    is_new: Flags  # by feature: whether no prior has it, so that it may be rare
    share: float  # of the examples that are copied, each at most once
    weight: float  # of all the copies' losses, beside those of all the examples

    def added_to(self, data: Dataset) -> Dataset:
        """Return the data followed by its copies, with costs that keep C/n for its own examples."""
        places = np.arange(len(data)) * _GOLDEN % 1
        is_lower = places < self.share * _LOWER_SHARE
        is_capitals = ~is_lower & (places < self.share)

        is_new = np.pad(self.is_new, (0, len(data.features) - len(self.is_new)))
        is_rare = is_new & (data.feature_counts() < _LEAST_COUNT)

        data = replace(data, words=None)
        parts = [
            data,
            self.lower.of_changed(data.take(np.flatnonzero(is_lower)), is_rare),
            self.capitals.of_changed(data.take(np.flatnonzero(is_capitals)), is_rare),
        ]
        builder = DatasetBuilder()
        for part in parts:
            builder.add(part)
        both = builder.build()
        if data.unknown is not None:
            both = replace(both, unknown=~np.concatenate([part.is_known for part in parts]))

        costs = np.full(len(both), len(both) / len(data))
        costs[len(data) :] *= self.weight / self.share
        return replace(both, costs=costs if both.costs is None else costs * both.costs)
