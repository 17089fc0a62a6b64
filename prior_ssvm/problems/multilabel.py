"""Sets of labels under Hamming loss.

Ψ(x, y) adds x to the features of each label in y, so the argmax is exact label by label: with
s = ±1 for a label that the example has or lacks, its slack is Σ_k max(0, loss − s_k w_k·x).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._native import decoding, label_sets
from .._native.corpus import Corpus
from .._native.stop import Stop
from .._native.table import Table
from ..data.dataset import Dataset, Flags, Reals
from ..models.weights import Weights
from .planes import PlanesByWeights
from .problem import CuttingPlanes, WorkingSets
from .table_problem import TableProblem

# A cut is the labels that it gets wrong, as the packed bits of an [example, label] matrix.
Cut = NDArray[np.uint8]


class MultilabelProblem(TableProblem):
    def __init__(
        self,
        data: Dataset,
        w0: Weights,
        loss_scale: float,
        threads: int,
        allowed: Flags | None = None,
    ) -> None:
        """`allowed` flags what the data does not mark, by label or by example and label."""
        stand_ins = np.zeros(len(data), np.int32)
        super().__init__(replace(data, targets=stand_ins), w0, loss_scale, threads)
        self._cut_size *= w0.n_labels

        is_marked = np.ones(data.gold.shape[1], bool) if allowed is None else ~allowed
        signs = np.where(data.gold, np.int8(1), np.int8(-1))
        self._signs = np.where(is_marked, signs, np.int8(0))
        self._losses = np.where(is_marked, float(loss_scale), 0.0)

    def risk(self, weights: Table, stop: Stop) -> float:
        return self._mean(self._slacks(weights).sum(axis=1))

    def most_violated(self, weights: Table, stop: Stop) -> tuple[Cut, float]:
        slacks = self._slacks(weights)
        return np.packbits(slacks > 0), self._mean(slacks.sum(axis=1))

    def combine(self, cuts: Sequence[Cut], amounts: Reals, with_w0: bool, stop: Stop) -> Table:
        total = np.zeros(self._signs.shape)
        for cut, amount in zip(cuts, amounts.tolist(), strict=True):
            total += amount * self._mistakes(cut)

        w0 = self._w0
        table = w0.copy() if with_w0 else Table(w0.n_features, w0.n_labels, False)
        label_sets.add_examples(table, self._corpus, total * self._signs * self._shares[:, None])
        return table

    def products(self, weights: Table, cuts: Sequence[Cut], stop: Stop) -> Reals:
        parts = self._margins(weights) * self._shares[:, None]
        return np.array([parts[self._mistakes(cut)].sum() for cut in cuts])

    def cutting_planes(self) -> CuttingPlanes:
        return PlanesByWeights(self)

    def working_sets(self, c: float, seed: int, stop: Stop) -> WorkingSets:
        budgets = c * self._shares
        return LabelSets(self._w0, self._corpus, self._signs, self._loss, budgets, seed, stop)

    def _margins(self, weights: Table) -> Reals:
        return decoding.emission_scores(weights, self._corpus, self._threads) * self._signs

    def _slacks(self, weights: Table) -> Reals:
        return np.maximum(0, self._losses - self._margins(weights))

    def _mistakes(self, cut: Cut) -> Flags:
        return np.unpackbits(cut, count=self._signs.size).reshape(self._signs.shape).view(bool)


class LabelSets:
    """The n-slack dual, of which only the latest α is offered.

    It sees an example's α only through α_k, the sum over the sets that get label k wrong, and any
    α_k from 0 to the budget can be had.
    """

    work = 1

    def __init__(
        self,
        w0: Table,
        corpus: Corpus,
        signs: NDArray[np.int8],
        loss: float,
        budgets: Reals,
        seed: int,
        stop: Stop,
    ) -> None:
        self._w0 = w0
        self._corpus = corpus
        self._signs = signs
        self._loss = loss
        self._budgets = budgets
        self._norms = label_sets.square_norms(corpus)
        self._random = np.random.PCG64(seed)
        self._stop = stop

        self._alpha = np.zeros(signs.shape)
        self.table = w0.copy()
        self.gain = 0.0

    def sweep(self, negligible: float) -> float:
        order = np.argsort(self._random.random_raw(len(self._signs)), kind="stable")
        gaps, self.gain = label_sets.sweep(
            self.table,
            self._corpus,
            self._signs,
            self._loss,
            self._budgets,
            self._norms,
            order,
            self._alpha,
            self._stop,
        )
        return gaps

    def polish(self) -> float:
        """Do nothing, since a sweep costs no more than a polish would."""
        self.gain = 0.0
        return 0.0

    def restart_average(self) -> None:
        """Do nothing, since no mean is kept."""

    def weights(self, averaged: bool) -> Table:
        """Sum the weights afresh, which clears what rounding left of steps that were undone."""
        self.table = self._w0.copy()
        label_sets.add_examples(self.table, self._corpus, self._alpha * self._signs)
        return self.table.copy()

    def weighted_loss(self) -> float:
        return self._loss * float(self._alpha.sum())

    def n_support_vectors(self) -> int:
        return int(np.count_nonzero(self._alpha))

    def rescale(self, factor: float) -> None:
        self._budgets = self._budgets * factor
        np.minimum(self._alpha, self._budgets[:, None], out=self._alpha)
        self.weights(False)
