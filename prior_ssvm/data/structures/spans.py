"""What the joint and nested structures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Structure, counted

OUTSIDE = "O"
SpanRows = NDArray[np.int32]  # [span, (first token, last token, type, depth)]


class SpanStructure(Structure):
    """An answer has typed spans, and perhaps a class. Its targets have several columns."""

    is_sequence = True
    has_own_search = True
    scheme = "iob2"
    width: int  # of its targets

    def tag_names(self, labels: Sequence[str]) -> Sequence[str]:
        return self.flat(np.zeros((0, self.width), np.int32), labels)[1]

    def emptied(self, targets: NDArray, labels: Sequence[str]) -> NDArray:
        """Return a constant answer for those tokens: no spans, and any class the commonest."""
        raise NotImplementedError

    def spans(self, targets: NDArray, labels: Sequence[str]) -> tuple[SpanRows, list[str]] | None:
        """Return the spans and the names of their types, unless flat tags mark them all."""
        return None

    def classes(
        self, targets: NDArray, labels: Sequence[str], bounds: NDArray
    ) -> tuple[NDArray, list[str]] | None:
        """Return each example's class and the classes' names, if answers have classes."""
        return None

    def type_names(self, labels: Sequence[str]) -> list[str | None]:
        """Return each label's type of span, or None if it has none."""
        raise NotImplementedError

    def renamed(self, labels: Sequence[str], new_names: dict[str, str]) -> list[str]:
        """Return the labels with some types or classes renamed."""
        raise NotImplementedError

    def nesting(self, bounds: NDArray) -> list[int]:
        return np.diff(bounds).tolist()

    def score_lines(self, tally: Any) -> list[str]:
        right = counted(tally.correct_examples, tally.examples)
        lines = [f"Whole answers right on test set: {tally.exact_match:.2f}% {right}"]
        if tally.classes:
            right = counted(tally.classes.correct_tokens, tally.classes.tokens)
            lines.append(f"Class accuracy on test set: {tally.classes.accuracy:.2f}% {right}")
        return lines
