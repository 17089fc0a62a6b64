"""Scores that a tagger adds to its features' own, to lean toward some labels or to pin them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Steering(NamedTuple):
    leanings: NDArray[np.float64]  # by label, for every token
    # A pinned token also gets a row of scores, in which the labels that it may not have are low.
    pin_scores: NDArray[np.float64] | None = None  # [pin, label]
    pins: NDArray[np.int32] | None = None  # by token; −1 for none

    def take(self, tokens: NDArray[np.integer] | slice) -> "Steering":
        return self if self.pins is None else self._replace(pins=self.pins[tokens])

    def with_pin(self, chosen: NDArray[np.bool_], scores: NDArray[np.float64]) -> "Steering":
        """Give the chosen tokens that row of scores, unless they have one."""
        if self.pins is None or self.pin_scores is None:
            return Steering(self.leanings, scores[None], chosen.astype(np.int32) - 1)
        pins = np.where(chosen & (self.pins < 0), np.int32(len(self.pin_scores)), self.pins)
        return Steering(self.leanings, np.vstack([self.pin_scores, scores]), pins)

    def add_to(self, scores: NDArray[np.float64]) -> None:
        """Add to scores[token, label], whose rows may be padded."""
        for label in np.flatnonzero(self.leanings).tolist():
            scores[:, label] += self.leanings[label]

        if self.pins is not None and self.pin_scores is not None:
            pinned = np.flatnonzero(self.pins >= 0)
            scores[pinned, : len(self.leanings)] += self.pin_scores[self.pins[pinned]]
