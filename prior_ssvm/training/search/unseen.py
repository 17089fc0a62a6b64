"""Finds the examples on which a score is a true estimate: those that no model in the run has seen.

Users adapt to a file that has grown since the last time, and dev files overlap training files.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.dataset import Dataset, Offsets
from ...data.fingerprints import fingerprints_of, pooled
from ...models.base import BaseModel
from ..choice import LEAST_EXAMPLES
from .folds import NEVER_HELD_OUT


@dataclass(frozen=True, eq=False, kw_only=True)
class Unseen:
    # The first copy of each of the target's examples, since a copy would give its answer away.
    # One that a prior or the source data had is never held out.
    originals: Offsets
    n_distinct: int  # of the examples that may be held out
    dev: Dataset | None  # what is left of it, or None if that is too little
    left_out: tuple[str, ...]  # for the report

    @classmethod
    def of(
        cls,
        target: Dataset,
        dev: Dataset | None,
        source: Dataset | None,
        priors: Sequence[BaseModel],
    ) -> "Unseen":
        earlier = [prior.fingerprints for prior in priors]
        if source is not None:
            earlier.append(fingerprints_of(source))
        own = fingerprints_of(target)
        is_seen = np.isin(own, pooled(earlier))

        left_out = []
        if dev is not None:
            kept = np.flatnonzero(~np.isin(fingerprints_of(dev), pooled([*earlier, own])))
            if n_seen := len(dev) - len(kept):
                left_out.append(f"{n_seen:,} of the dev examples, which are training examples too")
                dev = dev.take(kept) if len(kept) >= min(LEAST_EXAMPLES, len(dev) / 2) else None
        if dev is None and is_seen.any():
            holder = "the prior was trained on" if priors else "are in the source data too"
            left_out.append(f"{is_seen.sum():,} examples that {holder}")

        _, first_copies, copy_of = np.unique(own, return_index=True, return_inverse=True)
        return cls(
            originals=np.where(is_seen, NEVER_HELD_OUT, first_copies[copy_of]),
            n_distinct=int(np.count_nonzero(~is_seen[first_copies])),
            dev=dev,
            left_out=tuple(left_out),
        )
