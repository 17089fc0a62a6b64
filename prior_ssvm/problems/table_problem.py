"""What the problems whose weights are a native table have in common."""

import math
from typing import Any

import numpy as np

from ..data.corpus import labelled_corpus
from ..data.dataset import Dataset, Flags, Reals
from ..models.weights import Weights
from .problem import Offset

_FEWEST_DIGITS = 7  # which halve a model file, and the time to write it
_MOST_DIGITS = 15


class TableProblem:
    """Holds the data and w0, and gives a `Problem` its `offset` and `round_weights`."""

    def __init__(
        self,
        data: Dataset,
        w0: Weights,
        loss_scale: float,
        threads: int,
        allowed: Flags | None = None,
        losses: Reals | None = None,
    ) -> None:
        """A mistake costs `loss_scale` × `losses[gold, other]`, or just `loss_scale`.

        At the data's unknown tokens, the labels in `allowed` cost nothing.
        """
        self._threads = threads
        self._w0 = w0.table()
        self.w0_norm = w0.square_norm()
        self._corpus = labelled_corpus(data, self._w0, loss_scale, allowed, losses)

        costs = np.ones(len(data)) if data.costs is None else data.costs
        self._shares = costs / len(data)
        self._norm = data.mean_square_norm()
        self._loss = loss_scale  # of the worst mistake
        if losses is not None and losses.any():
            self._loss *= float(losses.max())

        # A bound on the 1-norm of any cut, from ‖x‖₁ ≤ √(count × ‖x‖²) over all the data.
        total = math.sqrt(data.n_values * self._norm * data.n_tokens) + data.n_tokens
        self._cut_size = 2 * total * float(self._shares.max())

    def offset(self, weights: Any) -> Offset:
        distance, drift, _ = weights.compare(self._w0, self._threads)
        return Offset(distance, drift)

    def round_weights(self, weights: Any, c: float, allowance: float) -> None:
        """Keep the fewest digits whose error cannot move the primal by more than the allowance."""
        distance, drift, largest = weights.compare(self._w0, self._threads)
        square_norm = max(0.0, self.w0_norm + 2 * drift + distance)
        slope = math.sqrt(square_norm * distance) + c * self._cut_size * largest

        for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
            error = 5 * 10.0**-digits  # relative, in each weight
            if error * slope + error**2 * square_norm / 2 <= allowance:
                weights.round_changed(self._w0, digits, self._threads)
                return

    def _mean(self, by_example: Reals) -> float:
        """Return (1/n) Σ cost_i × the example's number."""
        return float((by_example * self._shares).sum())
