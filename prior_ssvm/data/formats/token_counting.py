"""Spans whose offsets count tokens, as nested corpora have them.

{"tokens": ["Mirra", "Oak", "left"], "entities": [{"start": 0, "end": 2, "type": "PER"}]}
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ..spans import span_fields
from ..thresholds import A_FEW_ROWS, NEARLY_ALL

Extent = tuple[int, int]
_UNSPACED = "\u0e00"  # Scripts that put no spaces between their words begin here.


class Marked(NamedTuple):
    """A record of the sample."""

    words: Sequence[Any]
    text: str | None
    spans: list[Extent]


class TokenCounting(NamedTuple):
    includes_end: bool

    @classmethod
    def find(cls, sample: Sequence[Marked]) -> "TokenCounting | None":
        """Return how the spans count tokens, or None if they count characters."""
        spans = [(record, start, end) for record in sample for start, end in record.spans]
        n_within = sum(end <= len(record.words) for record, _, end in spans)
        if not spans or n_within < NEARLY_ALL * len(spans):
            return None

        # Where there is a text, characters are expected, unless they make no sense of it.
        in_texts = [(record, start, end) for record, start, end in spans if record.text]
        if in_texts:
            n_misfits = sum(not _is_whole_words(*span) for span in in_texts)
            if len(in_texts) < A_FEW_ROWS or 2 * n_misfits <= len(in_texts):
                return None

        # Most corpora have entities of one token, and some that end a sentence.
        n_single = sum(start == end for _, start, end in spans)
        n_at_end = sum(end == len(record.words) for record, _, end in spans)
        return cls(includes_end=n_single > n_at_end)

    def in_characters(self, item: Any, tokens: Sequence[Extent]) -> Any:
        """Return a span by its characters, or raise ValueError with the cause."""
        fields = span_fields(item)
        if fields is None:
            return item

        first, end, label = fields
        last = end if self.includes_end else end - 1
        if not 0 <= first <= last < len(tokens):
            how = "with" if self.includes_end else "without"
            raise ValueError(
                f"the spans count tokens from 0, {how} the one at their end, and {first}-{end} "
                f"is no such span of {len(tokens)} tokens"
            )
        return [tokens[first][0], tokens[last][1], label]


def _is_whole_words(record: Marked, start: int, end: int) -> bool:
    """Tell whether the offsets, taken for characters, lie at the edges of words."""
    text = record.text or ""
    covered = text[start:end]
    if not covered or covered != covered.strip():
        return False

    if " " not in text and len(record.words) > 1:  # Only the tokens show the words of this script.
        edges = set(accumulate((len(str(word)) for word in record.words), initial=0))
        return start in edges and end in edges
    pairs = (text[max(0, edge - 1) : edge + 1] for edge in (start, end))
    return not any(len(pair) == 2 and pair.isalnum() and max(pair) < _UNSPACED for pair in pairs)
