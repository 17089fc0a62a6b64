"""Scores sets of labels at the threshold that suits their held-out scores.

Most examples lack any one label, so training leans toward leaving it out, and F1 is usually best
somewhat below 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset, Flags, Offsets, Reals
from ..models.calibration import Calibration
from ..models.linear import LinearModel
from .calibration import calibrate, set_evidence
from .scoring import Scorer, f1_of

_THRESHOLDS = np.arange(-19, 20) / 20  # in margins
_PULL = 100  # points of F1, for each margin that the threshold moves
_WINDOW = np.array([1, 2, 3, 2, 1]) / 9


def _f1_curve(scores: NDArray, gold: Flags, is_macro: bool) -> Reals:
    """Return the F1 at each threshold."""
    n_labels = gold.shape[1]
    cells = np.searchsorted(_THRESHOLDS, scores) * n_labels + np.arange(n_labels)
    correct = _counts_above(cells[gold], n_labels)
    predicted = _counts_above(cells.ravel(), n_labels)

    totals = predicted + gold.sum(axis=0)
    if is_macro and gold.any():
        return (200 * correct / np.maximum(1, totals))[:, gold.any(axis=0)].mean(axis=1)
    return 200 * correct.sum(axis=1) / np.maximum(1, totals.sum(axis=1))


def _counts_above(cells: Offsets, n_labels: int) -> Offsets:
    """Count the scores above each threshold, by [threshold, label].

    A score's cell is the number of thresholds below it × n_labels + its label.
    """
    n_bins = len(_THRESHOLDS) + 1
    counts = np.bincount(cells, minlength=n_bins * n_labels).reshape(n_bins, n_labels)
    return counts.sum(axis=0) - counts.cumsum(axis=0)[:-1]


@dataclass(frozen=True, eq=False)
class SetScorer(Scorer):
    """A Scorer whose predictions are [example, label] scores, in margins."""

    usual: float = 0.0  # the threshold to stay near where the examples say little

    @property
    def name(self) -> str:
        return "macro F1" if self.metric == "macro-f1" else "micro F1"

    def _marked(self, scores: NDArray) -> NDArray:
        """Set to −1 the labels that the data does not mark, which are neither right nor wrong."""
        return scores if self.allowed is None else np.where(self.allowed, -1, scores)

    def _best_threshold(self, scores: NDArray, gold: Flags) -> tuple[float, float]:
        """Return the threshold and its F1. It leaves the usual one only to gain beyond noise."""
        gold = self._marked(gold) > 0
        curve = _f1_curve(self._marked(scores), gold, self.metric == "macro-f1")
        noise = math.sqrt(curve.max() * max(0, 100 - curve.max()) / max(1, gold.sum())) / 2
        smooth = np.convolve(np.pad(curve, len(_WINDOW) // 2, "edge"), _WINDOW, "valid")

        # Labels that are not marked share the threshold, and are best served by the usual one.
        unmarked_share = 0 if self.allowed is None else self.allowed.mean()
        pull = 2 * noise + 1e-6 + _PULL * unmarked_share
        best = np.argmax(smooth - pull * np.abs(_THRESHOLDS - self.usual))
        return float(_THRESHOLDS[best]), float(curve[best])

    def score(self, examples: Offsets, predicted: NDArray) -> tuple[float, Reals]:
        gold = self.data.gold[examples]
        if predicted.dtype == bool:  # a finished model's answers, which no threshold may move
            predicted = np.where(predicted, 1, -1)
        threshold, score = self._best_threshold(predicted, gold)

        found = self._marked(predicted) > threshold
        gold = self._marked(gold) > 0
        counts = np.column_stack([each.sum(axis=1) for each in (gold & found, found, gold)])
        _, influences = f1_of(counts)
        return score, influences

    def answers(self, model: LinearModel, held_out: Dataset, threads: int) -> NDArray:
        return (model.scores(held_out, threads) / model.unit).astype(np.float32)

    def evidence(self, model: LinearModel, held_out: Dataset) -> tuple[NDArray, Flags]:
        return self.answers(model, held_out, 1), held_out.gold

    def calibrated(
        self, folds: Sequence[Any], old: Calibration | None
    ) -> tuple[Calibration | None, float | None]:
        if not folds:
            return None, None

        scores, gold = map(np.concatenate, zip(*folds, strict=True))
        threshold, _ = self._best_threshold(scores, gold)
        values = self._marked(scores) - threshold
        return calibrate([set_evidence(values, gold, self.data.labels)]), threshold
