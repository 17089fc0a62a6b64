"""Spans of text, placed on the tokens that they touch, so that they can be scored by offsets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from .dataset import Ids, Offsets
from .examples import Examples


class TokenSpans(NamedTuple):
    """Spans in the order of their first tokens. They may overlap, or cross a sentence break."""

    names: Sequence[str]
    firsts: Offsets
    lasts: Offsets
    types: Ids  # into names
    # [span, (start, end)], less the start of its first token and the end of its last. A span that
    # cuts a token therefore equals none that is made of whole tokens.
    shifts: Ids

    @classmethod
    def whole(
        cls, names: Sequence[str], firsts: Offsets, lasts: Offsets, types: Ids
    ) -> "TokenSpans":
        """Return spans that are made of whole tokens."""
        return cls(names, firsts, lasts, types, np.zeros((len(types), 2), np.int32))

    @classmethod
    def of(cls, examples: Examples) -> "TokenSpans | None":
        """Return the examples' gold spans, if they have any, less those that hold no token."""
        spans = examples.spans
        passages = examples.passages
        if spans is None or passages is None:
            return None

        # A text has no more code points than bytes, so these offsets rise from text to text.
        origins = passages.text_starts[:-1, None].astype(np.int64)
        tokens = passages.spans + np.repeat(origins, np.diff(passages.firsts), axis=0)
        offsets = spans.offsets + np.repeat(origins, np.diff(spans.firsts), axis=0)
        firsts = np.searchsorted(tokens[:, 1], offsets[:, 0], "right")
        lasts = np.searchsorted(tokens[:, 0], offsets[:, 1], "left") - 1

        kept = firsts <= lasts
        firsts = firsts[kept]
        lasts = lasts[kept]
        shifts = offsets[kept] - np.column_stack([tokens[firsts, 0], tokens[lasts, 1]])
        names = list(spans.labels.names)
        return cls(names, firsts, lasts, spans.labels.ids[kept], shifts.astype(np.int32))

    @classmethod
    def joined(cls, parts: Sequence[tuple[int, "TokenSpans"]]) -> "TokenSpans | None":
        """Join the spans of a file's batches, each given with the number of tokens before it."""
        if not parts:
            return None
        names = Names()
        types = [names.ids_of(Names(part.names), True)[part.types] for _, part in parts]
        return cls(
            list(names),
            np.concatenate([part.firsts + before for before, part in parts]),
            np.concatenate([part.lasts + before for before, part in parts]),
            np.concatenate(types),
            np.concatenate([part.shifts for _, part in parts]),
        )
