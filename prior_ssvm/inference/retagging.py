"""Restates entities as a tagger's own tags, once rules have changed them."""

from collections.abc import Sequence

import numpy as np

from .._native.names import Names
from ..data.dataset import Flags, Ids, Offsets, gather
from ..data.tags.schemes import Tagset
from ..data.tags.spelling import Spelling, outside_label
from .predictions import Decisions


def retagged(
    labels: Sequence[str],
    tags: Ids,
    bounds: Offsets,
    spans: Decisions,
    is_changed: Flags,
    style: tuple[str, Spelling],
) -> tuple[list[str], Ids]:
    """Return the labels, with any that are new after them, and tags that mark the spans.

    style is the scheme and its spelling. Sequences with no changed token keep their tags.
    """
    sequences = np.unique(bounds.searchsorted(np.flatnonzero(is_changed), "right") - 1)
    own_bounds, own_tokens = gather(bounds, sequences)

    tokens, owners = spans.tokens()
    plain_labels = ["O", *(f"{prefix}-{name}" for name in spans.names for prefix in "BI")]
    plain_tags = np.zeros(len(tags), np.int32)
    plain_tags[tokens] = 2 * spans.types[owners] + 2
    plain_tags[spans.firsts] -= 1

    tagset = Tagset(plain_labels)
    styled, styled_tags = tagset.retag(plain_labels, plain_tags[own_tokens], own_bounds, *style)
    styled[-1] = outside_label(labels) or "O"

    names = Names(labels)
    places = np.zeros(len(styled), np.int32)
    for k in np.unique(styled_tags).tolist():
        places[k] = names.add(styled[k])
    changed = tags.copy()
    changed[own_tokens] = places[styled_tags]
    return list(names), changed
