"""One class for each example, which is held as a sequence of one token."""

from typing import Any

from numpy.typing import NDArray

from .base import Structure, accuracy_line, zero_one_error


class Multiclass(Structure):
    name = "multiclass"
    is_sequence = False
    most_labels = 65_000
    loss = 100.0
    c_factor = 1
    tolerated_errors = 0.001

    def weighted(self, weights: NDArray, gold: NDArray) -> tuple[NDArray, None]:
        return weights[gold], None

    def score_lines(self, tally: Any) -> list[str]:
        error, line = zero_one_error(tally)
        return [f"Average loss on test set: {error:.4f}", line, accuracy_line(tally)]


MULTICLASS = Multiclass()
