"""What a structure knows of its labels: how they are held, scored and written."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Structure:
    """Each subclass has one instance, so structures are compared with `is`."""

    name: str
    is_sequence: bool  # an example has several tokens, whose labels may depend on each other
    has_label_sets = False  # an example has any number of labels, and its target is a row of flags
    most_labels: int
    loss: float  # of one wrong label, as SVM-hmm and SVM-multiclass count it
    c_factor: float  # the usual C/n, over loss/‖x‖²
    tolerated_errors: float  # the share of wrong labels that the default tolerance is worth
    # Set where the answers are typed spans, which a search of the structure's own finds. Its
    # targets then have several columns, and files of it are read as a chain and then converted.
    has_own_search = False
    has_transitions: bool | None = None  # None leaves it to the options and the template
    scheme: str | None = None  # of the tags that flat() gives, if it is always the same
    keeps_texts_whole = False  # a text is one sequence, however many sentences it has
    initial_score: float = 0.0  # of a label that no prior has, in units of the loss

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()

    def counts(self, targets: NDArray, n_labels: int) -> NDArray:
        """Return how often each label occurs."""
        return np.bincount(targets, minlength=n_labels)

    def members(self, targets: NDArray) -> tuple[NDArray, NDArray]:
        """Return the token and the label of each labelling."""
        return np.arange(len(targets)), targets

    def renumbered(self, targets: NDArray, places: NDArray, n_labels: int) -> NDArray:
        """Make label k into places[k], which is −1 for one that the new labels lack."""
        return places[targets]

    def needed_labels(self, used: Sequence[str]) -> Sequence[str]:
        """Return the labels of a model whose data shows these."""
        return used

    def labels_of_types(self, types: Sequence[str]) -> tuple[str, ...]:
        """Return the labels that mark those types of entity."""
        return ("O", *(f"{prefix}-{name}" for name in types for prefix in "BI"))

    def has_labels(self, labels: Sequence[str]) -> bool:
        """Tell whether a model of this structure can have just these labels."""
        return True

    def flat(self, targets: NDArray, labels: Sequence[str]) -> tuple[NDArray, Sequence[str]]:
        """Return a tag for each token, as far as that can tell the answer, and the tags' names."""
        return targets, labels

    def tag_names(self, labels: Sequence[str]) -> Sequence[str]:
        """Return the tags that flat() gives for a model with these labels."""
        return labels

    def allowed_pairs(
        self, targets: NDArray, bounds: NDArray, labels: Sequence[str], listed: NDArray
    ) -> NDArray:
        """Flag [from, to] for the pairs of labels that are allowed, beyond those listed already."""
        return listed

    def named(self, targets: NDArray, labels: Sequence[str]) -> list[Any]:
        """Return each token's answer as text."""
        return [labels[k] for k in targets.tolist()]

    def nesting(self, bounds: NDArray) -> list[int] | None:
        """Return the lengths of the lists that Python gets its labels in, or None for one list."""
        return None

    def size(self, n_examples: int, n_tokens: int) -> str:
        return f"{n_examples:,} examples"

    def weighted(self, weights: NDArray, gold: NDArray) -> tuple[Any, Any]:
        """Return labels' weights as factors of each example's cost, or as losses[gold, other]."""
        raise NotImplementedError

    def score_lines(self, tally: Any) -> list[str]:
        """Return a test set's scores, as the svm-struct program for this structure prints them."""
        raise NotImplementedError


def counted(correct: int, total: int) -> str:
    return f"({correct} correct, {total - correct} incorrect, {total} total)"


def accuracy_line(tally: Any) -> str:
    counts = counted(tally.correct_tokens, tally.tokens)
    return f"Accuracy on test set: {tally.accuracy:.2f}% {counts}"


def zero_one_error(tally: Any) -> tuple[float, str]:
    error = 100 - 100 * tally.correct_examples / tally.examples
    counts = counted(tally.correct_examples, tally.examples)
    return error, f"Zero/one-error on test set: {error:.2f}% {counts}"
