"""Where a batch's decisions lie in its examples, and in their texts."""

import numpy as np

from ..data.dataset import Flags, Ids
from ..data.examples import Examples
from ..data.tokeniser import Passages
from ..inference.predictions import Decisions, Predictions


def extents(spans: Decisions, token_offsets: Ids) -> Ids:
    """Return each span's start and end, from the [token, (start, end)] of its tokens."""
    found = token_offsets[spans.firsts]
    found[:, 1] = token_offsets[spans.lasts, 1]
    return found


def span_offsets(spans: Decisions, examples: Examples, passages: Passages | None) -> Ids:
    """Return each span's start and end in its text's code points, or with no text in tokens."""
    if passages is not None:
        return extents(spans, passages.spans)
    bounds = examples.bounds
    origins = bounds[bounds.searchsorted(spans.firsts, "right") - 1]
    return np.column_stack([spans.firsts - origins, spans.lasts + 1 - origins]).astype(np.int32)


def has_no_class(examples: Examples, predictions: Predictions) -> Flags:
    """Flag the examples that a classifier does not answer: the blank and the rejected."""
    firsts = examples.firsts
    unanswered = firsts[:-1] == firsts[1:]
    if predictions.rejected is not None:
        sequences = predictions.bounds.searchsorted(firsts[:-1][~unanswered])
        unanswered[~unanswered] = predictions.rejected[sequences]
    if examples.records is not None and examples.passages is not None:
        # A blank row or record is still a token, since it may be an example.
        unanswered |= np.array([not text.strip() for text in examples.passages.texts()], bool)
    return unanswered
