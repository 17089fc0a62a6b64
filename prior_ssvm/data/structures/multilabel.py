"""A set of labels for each example, under Hamming loss.

Gold and predicted sets are held as a matrix of flags, [example, label].
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Structure, counted


class Multilabel(Structure):
    name = "multilabel"
    is_sequence = False
    has_label_sets = True
    most_labels = 1_000
    most_cells = 50_000_000  # labels × examples, or × features: α and w are nearly dense
    loss = 1.0
    c_factor = 5
    tolerated_errors = 0.03
    initial_score = -1.0  # absent, so that fewer examples need to push it there

    def counts(self, targets: NDArray, n_labels: int) -> NDArray:
        return targets.sum(axis=0)

    def members(self, targets: NDArray) -> tuple[NDArray, NDArray]:
        examples, labels = targets.nonzero()
        return examples, labels

    def renumbered(self, targets: NDArray, places: NDArray, n_labels: int) -> NDArray:
        examples, labels = targets.nonzero()
        moved = np.zeros((len(targets), n_labels + 1), bool)
        moved[examples, places[labels]] = True
        return np.ascontiguousarray(moved[:, :-1])

    def named(self, targets: NDArray, labels: Any) -> list[Any]:
        names = [labels[k] for k in targets.nonzero()[1].tolist()]
        ends = np.cumsum(targets.sum(axis=1)).tolist()
        return [names[first:end] for first, end in zip([0, *ends], ends, strict=False)]

    def size(self, n_examples: int, n_tokens: int) -> str:
        return f"{n_examples:,} multi-label examples"

    def score_lines(self, tally: Any) -> list[str]:
        wrong = tally.tokens - tally.correct_tokens
        right = tally.correct_examples
        return [
            f"Average loss on test set: {wrong / tally.examples:.4f}",
            f"Exact match on test set: {tally.exact_match:.2f}% {counted(right, tally.examples)}",
            f"Micro F1 on test set: {tally.overall().describe()}",
            f"Macro F1 on test set: {tally.macro_f1:.2f}",
        ]


MULTILABEL = Multilabel()
