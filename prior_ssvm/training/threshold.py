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


def _curve(scores: NDArray, gold: Flags, is_macro: bool) -> Reals:
    """F1 at each threshold."""
    n_labels, n_bins = gold.shape[1], len(_THRESHOLDS) + 1
    cells = np.searchsorted(_THRESHOLDS, scores) * n_labels + np.arange(n_labels)
    binned = (np.bincount(x, minlength=n_bins * n_labels) for x in (cells[gold], cells.ravel()))
    correct, predicted = (x.reshape(n_bins, -1)[:0:-1].cumsum(axis=0)[::-1] for x in binned)
    totals = predicted + gold.sum(axis=0)
    if is_macro and gold.any():
        return (200 * correct / np.maximum(1, totals))[:, gold.any(axis=0)].mean(axis=1)
    return 200 * correct.sum(axis=1) / np.maximum(1, totals.sum(axis=1))


@dataclass(frozen=True, eq=False)
class SetScorer(Scorer):
    """Its predictions are [example, label] scores, in margins."""

    usual: float = 0.0  # the threshold to stay near where the examples say little

    @property
    def name(self) -> str:
        return "macro F1" if self.metric == "macro-f1" else "micro F1"

    def _marked(self, scores: NDArray) -> NDArray:
        """A label that the data does not mark is neither right nor wrong."""
        return scores if self.allowed is None else np.where(self.allowed, -1, scores)

    def _best(self, scores: NDArray, gold: Flags) -> tuple[float, float]:
        """The threshold, and its F1."""
        gold = self._marked(gold) > 0
        curve = _curve(self._marked(scores), gold, self.metric == "macro-f1")
        noise = math.sqrt(curve.max() * max(0, 100 - curve.max()) / max(1, gold.sum())) / 2
        smooth = np.convolve(np.pad(curve, len(_WINDOW) // 2, "edge"), _WINDOW, "valid")
        # Labels that are not marked share the threshold, and are best served by the usual one.
        pull = 2 * noise + 1e-6 + _PULL * (0 if self.allowed is None else self.allowed.mean())
        best = np.argmax(smooth - pull * np.abs(_THRESHOLDS - self.usual))
        return float(_THRESHOLDS[best]), float(curve[best])

    def score(self, examples: Offsets, predicted: NDArray) -> tuple[float, Reals]:
        gold = self.data.gold[examples]
        if predicted.dtype == bool:  # a finished model's answers, which no threshold may move
            predicted = np.where(predicted, 1, -1)
        threshold, score = self._best(predicted, gold)
        found = self._marked(predicted) > threshold
        gold = self._marked(gold) > 0
        counts = np.column_stack([each.sum(axis=1) for each in (gold & found, found, gold)])
        return score, f1_of(counts)[1]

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
        threshold = self._best(scores, gold)[0]
        values = self._marked(scores) - threshold
        return calibrate([set_evidence(values, gold, self.data.labels)]), threshold
