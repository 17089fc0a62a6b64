"""Keeps a target that marks only its outer spans from unteaching a prior's inner ones."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Flags
from ..data.structures.nested import layers_of, spans_of, types_of, with_depths
from ..data.structures.spans import SpanRows
from ..inference.structures.nested import NestedDecoder
from ..models.linear import LinearModel

_FAR_FEWER = 0.25  # inner spans that are marked, for each that is found where none is marked
_FEW_CORRECTIONS = 5


def with_inner_spans(target: Dataset, prior: LinearModel) -> Dataset | None:
    """Add the prior's inner spans to the target, or return None if it marks its own."""
    marked = spans_of(target.gold, target.labels)
    found = spans_of(NestedDecoder.found(prior, target, False).targets, prior.labels)
    found = found[found[:, -1] > 0]
    found = found[_have_room(found, marked, target)]
    if len(found) < max(_FEW_CORRECTIONS, np.count_nonzero(marked[:, -1]) / _FAR_FEWER):
        return None

    types = types_of(target.labels)
    places = np.array([types.index(name) for name in types_of(prior.labels)])
    found[:, 2] = places[found[:, 2]]
    spans = with_depths(*np.concatenate([marked, found])[:, :3].T)
    return replace(target, targets=layers_of(spans, target.labels, target.n_tokens))


def _have_room(found: SpanRows, marked: SpanRows, target: Dataset) -> Flags:
    """Flag the finds that lie strictly inside a marked span and touch no marked inner one."""
    outer = marked[marked[:, -1] == 0]
    if not len(outer):
        return np.zeros(len(found), bool)
    firsts = found[:, 0]
    lasts = found[:, 1]
    around = outer[np.maximum(outer[:, 0].searchsorted(firsts, "right") - 1, 0)]
    is_within = (around[:, 0] <= firsts) & (lasts <= around[:, 1])
    is_shorter = lasts - firsts < around[:, 1] - around[:, 0]

    n_inner_before = np.append(0, np.cumsum(target.gold[:, 1] >= 0))
    return is_within & is_shorter & (n_inner_before[lasts + 1] == n_inner_before[firsts])
