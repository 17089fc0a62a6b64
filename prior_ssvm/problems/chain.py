"""Linear chains under a loss that adds up over tokens, in native code.

Ψ counts feature × label and label × label. Multiclass is the case of one token and no
transitions, so it runs on the same code.
"""

import math
from collections.abc import Sequence

import numpy as np

from .._native import decoding
from .._native.n_slack import WorkingSets
from .._native.stop import Stop
from .._native.table import Table
from ..data.corpus import labelled_corpus
from ..data.dataset import Dataset, Flags, Reals
from ..models.weights import Weights
from .problem import Cut, Offset

_PACKED_VALUES = 1 << 24  # of more, n-slack keeps no packed copy, and trades time for memory


class ChainProblem:
    def __init__(
        self,
        data: Dataset,
        w0: Weights,
        loss_scale: float,
        threads: int,
        allowed: Flags | None = None,
        losses: Reals | None = None,
    ) -> None:
        """allowed: the labels that cost nothing at the data's unknown tokens.

        A mistake costs loss_scale × losses[gold, other], or just loss_scale.
        """
        self._w0, self._threads = w0.table(), threads
        self._corpus = labelled_corpus(data, self._w0, loss_scale, allowed, losses)
        self._has_transitions = w0.transitions is not None
        self._shares = (np.ones(len(data)) if data.costs is None else data.costs) / len(data)
        self.w0_norm = w0.square_norm()
        self._norm, self._n_sparse = data.mean_square_norm(), len(data.ids)
        self._loss = loss_scale * (1 if losses is None else float(losses.max()) or 1)
        # A bound on the 1-norm of any cut, from ‖x‖₁ ≤ √(count × ‖x‖²) over all the data.
        total = math.sqrt(data.n_values * self._norm * data.n_tokens) + data.n_tokens
        self._cut_size = 2 * total * float(self._shares.max())

    @property
    def _walkers(self) -> tuple[int, ...]:
        """The threads for a walk over the weights. Only a plain Table can share one out."""
        return (self._threads,) if isinstance(self._w0, Table) else ()

    def _mean(self, violations: Reals) -> float:
        return float((violations * self._shares).sum())

    def risk(self, weights: Table, stop: Stop) -> float:
        return self._mean(decoding.most_violated(weights, self._corpus, self._threads, stop)[1])

    def most_violated(self, weights: Table, stop: Stop) -> tuple[Cut, float]:
        from .._native import cuts

        labels, violations = decoding.most_violated(weights, self._corpus, self._threads, stop)
        return cuts.Cut(self._corpus, labels, self._shares), self._mean(violations)

    def combine(self, cuts: Sequence, amounts: Reals, with_w0: bool, stop: Stop) -> Table:
        from .._native.cuts import Bundle

        w0 = self._w0
        start = w0 if with_w0 else Table(w0.n_features, w0.n_labels, self._has_transitions)
        return Bundle(start, self._corpus, cuts, self._shares, stop).combined(
            amounts, self._threads
        )

    def products(self, weights: Table, cuts: Sequence, stop: Stop) -> Reals:
        from .._native.cuts import Bundle

        return Bundle(weights, self._corpus, cuts, self._shares, stop).products(self._threads)

    def offset(self, weights: Table) -> Offset:
        return Offset(*weights.compare(self._w0, *self._walkers)[:2])

    def round_weights(self, weights: Table, c: float, allowance: float) -> None:
        """Seven digits halve a model file and the time to write it; tight runs keep more."""
        distance, drift, largest = weights.compare(self._w0, *self._walkers)
        square_norm = max(0.0, self.w0_norm + 2 * drift + distance)
        slope = math.sqrt(square_norm * distance) + c * self._cut_size * largest
        for digits in range(7, 16):
            error = 5 * 10.0**-digits  # relative, in each weight
            if error * slope + error**2 * square_norm / 2 <= allowance:
                weights.round_changed(self._w0, digits, *self._walkers)
                return

    def working_sets(self, c: float, seed: int, stop: Stop) -> WorkingSets:
        budgets, scales = c * self._shares, (self._loss, self._norm)
        corpus, streams = self._corpus, self._n_sparse > _PACKED_VALUES
        return WorkingSets(self._w0, corpus, budgets, *scales, seed, self._threads, stop, streams)
