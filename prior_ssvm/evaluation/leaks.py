"""Counts the gold entities that redacting the predicted ones would leave partly readable."""

from dataclasses import dataclass

import numpy as np

from ..data.examples import Examples
from ..data.token_spans import TokenSpans


@dataclass
class Leaks:
    """An entity leaks if any of its letters or digits lies outside all the predicted spans."""

    entities: int = 0
    leaking_entities: int = 0
    texts: int = 0
    leaking_texts: int = 0

    def add(self, examples: Examples, found: TokenSpans, first_token: int = 0) -> None:
        """Count some texts with gold spans. `found` may cover more, from first_token on."""
        passages = examples.passages
        gold = examples.spans
        if passages is None or gold is None:
            return

        # A text has no more code points than bytes, so these offsets rise from text to text.
        origins = passages.text_starts.astype(np.int64)
        tokens = passages.spans + origins[passages.owners, None]
        own = slice(*found.firsts.searchsorted([first_token, first_token + len(tokens)]))
        starts = tokens[found.firsts[own] - first_token, 0] + found.shifts[own, 0]
        ends = tokens[found.lasts[own] - first_token, 1] + found.shifts[own, 1]

        size = origins[-1] + 1
        depths = np.cumsum(np.bincount(starts, minlength=size) - np.bincount(ends, minlength=size))
        left = np.flatnonzero(depths == 0)

        owners = np.repeat(np.arange(len(passages)), np.diff(gold.firsts))
        ranges = left.searchsorted(gold.offsets + origins[owners, None])
        texts = passages.texts()
        leaking = [
            i
            for i, (first, end) in zip(owners.tolist(), ranges.tolist(), strict=True)
            if any(texts[i][at].isalnum() for at in left[first:end] - origins[i])
        ]

        self.entities += len(owners)
        self.leaking_entities += len(leaking)
        self.texts += len(texts)
        self.leaking_texts += len(set(leaking))

    def lines(self, where: str = "") -> list[str]:
        return [
            f"Entities that leak{where}: {_share(self.leaking_entities, self.entities)}",
            f"Texts with a leak{where}: {_share(self.leaking_texts, self.texts)}",
        ]


def _share(count: int, total: int) -> str:
    return f"{100 * count / max(1, total):.2f}% ({count} of {total})"
