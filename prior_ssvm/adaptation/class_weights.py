"""How much an error costs, by the label that was right."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..data.dataset import Dataset, Reals
from ..data.tags.schemes import split_tag
from ..system.errors import DataError

ClassWeight = Literal["balanced"] | Sequence[tuple[str, float]]


def label_weights(data: Dataset, class_weight: ClassWeight) -> Reals:
    """Return a weight for each of the data's labels."""
    if class_weight == "balanced":
        return _balanced_weights(data)
    return _named_weights(data, class_weight)


def _balanced_weights(data: Dataset) -> Reals:
    """Give each label that occurs the same total, with weights that average 1.

    An example counts for as many as its cost says, as a stand-in does.
    """
    worths = None
    if data.costs is not None:
        worths = np.repeat(data.costs, np.diff(data.bounds))[data.is_known]
    counts = np.bincount(data.gold[data.is_known], worths, len(data.labels))
    even = counts.sum() / np.count_nonzero(counts)
    return np.where(counts > 0, even / np.maximum(1e-9, counts), 1.0)


def _named_weights(data: Dataset, pairs: Sequence[tuple[str, float]]) -> Reals:
    """Look up each label, and then its entity type."""
    named = {}
    for name, weight in pairs:
        is_signed_number = name.startswith("+") and name[1:].isdecimal()
        named[name[1:] if is_signed_number else name] = weight

    types = [split_tag(label)[1] for label in data.labels]
    for name in named:
        if name not in data.labels and name not in types:
            raise DataError(f"--class-weight names {name!r}, which is no label or type", data.path)
    labels_and_types = zip(data.labels, types, strict=True)
    return np.array([named.get(label, named.get(kind, 1.0)) for label, kind in labels_and_types])
