"""What a structure knows of its labels: how they are held, scored and written."""

from typing import Any

from numpy.typing import NDArray


class Structure:
    """Each subclass has one instance, so structures are compared with `is`."""

    name: str
    is_sequence: bool  # an example has several tokens, whose labels may depend on each other
    most_labels: int
    loss: float  # of one wrong label, as SVM-hmm and SVM-multiclass count it
    c_factor: float  # the usual C/n, over loss/‖x‖²
    tolerated_errors: float  # the share of wrong labels that the default tolerance is worth

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()

    def nesting(self, bounds: NDArray) -> list[int] | None:
        """The lengths of the lists that Python gets its labels in, or None for one flat list."""
        return None

    def size(self, n_examples: int, n_tokens: int) -> str:
        return f"{n_examples:,} examples"

    def weighted(self, weights: NDArray, gold: NDArray) -> tuple[Any, Any]:
        """Weights of labels as (factors of each example's cost, losses[gold, other]), or None."""
        raise NotImplementedError

    def loss_lines(self, tally: Any) -> list[str]:
        """A test set's losses, as the svm-struct program for this structure prints them."""
        raise NotImplementedError


def counted(correct: int, total: int) -> str:
    return f"({correct} correct, {total - correct} incorrect, {total} total)"


def zero_one_error(tally: Any) -> tuple[float, str]:
    error = 100 - 100 * tally.correct_examples / tally.examples
    counts = counted(tally.correct_examples, tally.examples)
    return error, f"Zero/one-error on test set: {error:.2f}% {counts}"
