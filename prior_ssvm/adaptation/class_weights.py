"""How much an error costs, by the label that was right."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..data.dataset import Dataset, Reals
from ..data.tags.schemes import split_tag
from ..system.errors import DataError

ClassWeight = Literal["balanced"] | Sequence[tuple[str, float]]


def label_weights(data: Dataset, given: ClassWeight, worths: Reals | None = None) -> Reals:
    """By label. Balanced weights give each label that occurs the same total, and average 1.

    worths says how many examples each stands for.
    """
    if given == "balanced":
        gold = data.gold if data.unknown is None else data.gold[~data.unknown]
        counts = np.bincount(gold, worths, len(data.labels))
        even = counts.sum() / np.count_nonzero(counts)
        return np.where(counts > 0, even / np.maximum(1e-9, counts), 1.0)
    named = {name.removeprefix("+") if name[1:].isdecimal() else name: w for name, w in given}
    kinds = [split_tag(label)[1] for label in data.labels]
    for name in named.keys() - {*data.labels, *kinds}:
        raise DataError(f"--class-weight names {name!r}, which is no label or type", data.path)
    pairs = zip(data.labels, kinds, strict=True)
    return np.array([named.get(label, named.get(kind, 1.0)) for label, kind in pairs])
