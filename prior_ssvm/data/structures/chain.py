"""A label for each token of a sequence, under Hamming loss."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Structure, accuracy_line, zero_one_error


class Chain(Structure):
    name = "chain"
    is_sequence = True
    most_labels = 5_000
    loss = 1.0
    c_factor = 5
    tolerated_errors = 0.005

    def nesting(self, bounds: NDArray) -> list[int]:
        return np.diff(bounds).tolist()

    def size(self, n_examples: int, n_tokens: int) -> str:
        return f"{n_examples:,} sequences, {n_tokens:,} tokens"

    def weighted(self, weights: NDArray, gold: NDArray) -> tuple[None, NDArray]:
        return None, weights[:, None] * (1 - np.eye(len(weights)))

    def score_lines(self, tally: Any) -> list[str]:
        wrong = tally.tokens - tally.correct_tokens
        return [
            f"Average loss on test set: {wrong / tally.examples:.4f}",
            zero_one_error(tally)[1],
            f"Average loss per token: {wrong / tally.tokens:.4f}",
            accuracy_line(tally),
        ]


CHAIN = Chain()
