"""The measure by which a search compares candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..adaptation.class_weights import ClassWeight, label_weights
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals, gather
from ..evaluation.metrics import Tags, Tally
from ..models.calibration import Calibration
from ..models.linear import LinearModel
from ..system.errors import DataError
from .calibration import calibrate, evidence


@dataclass(frozen=True, eq=False)
class Scorer:
    data: Dataset
    metric: str | None  # None for entity F1 where tags mark entities, and otherwise accuracy
    marks_entities: bool = False
    class_weight: ClassWeight | None = None
    allowed: Flags | None = None  # at an unknown token, only another label is wrong

    def __post_init__(self) -> None:
        if self.metric == "entity-f1" and not self.marks_entities:
            raise DataError("--metric entity-f1 needs tags such as B-PER", self.data.path)

    @property
    def name(self) -> str:
        if self.metric == "macro-f1":
            return "macro F1"
        if self.marks_entities and self.metric != "accuracy":
            return "F1"
        return "weighted accuracy" if self.class_weight else "accuracy"

    def answers(self, model: LinearModel, held_out: Dataset, threads: int) -> np.ndarray:
        """Return the model's answers, in the form that score takes."""
        return model.predict(held_out, threads)

    def constant_answers(self, like: np.ndarray) -> np.ndarray:
        """Return as many answers as those, each the commonest label, or every label of a set."""
        if like.ndim == 2:
            return np.ones_like(like)
        return np.full_like(like, self.data.label_counts().argmax())

    def evidence(self, model: LinearModel, held_out: Dataset) -> Any:
        """Return what one fold gives toward a calibration."""
        return evidence(model, held_out, self.allowed)

    def calibrated(
        self, folds: Sequence[Any], old: Calibration | None
    ) -> tuple[Calibration | None, float | None]:
        """Return a calibration from each fold's evidence, and a threshold if one is chosen."""
        return calibrate(folds, old), None

    def _tags(self, examples: Offsets, predicted: Ids) -> Tags:
        data = self.data
        bounds, tokens = gather(data.bounds, examples)
        if data.unknown is None or self.allowed is None:
            return Tags(data.labels, data.gold[tokens], predicted, bounds)

        # An unknown token gets a label of its own, which any allowed answer counts as.
        unknown = data.unknown[tokens]
        unknown_label = np.int32(len(data.labels))
        gold = np.where(unknown, unknown_label, data.gold[tokens])
        predicted = np.where(unknown & self.allowed[predicted], unknown_label, predicted)
        return Tags([*data.labels, "?"], gold, predicted, bounds)

    def score(self, examples: Offsets, predicted: Ids) -> tuple[float, Reals]:
        """Return the score in percent, and each example's influence on it."""
        tags = self._tags(examples, predicted)
        if self.name == "F1":
            return f1_of(tags.entities_by_example())

        weights = np.ones(len(tags.gold))
        if self.name == "macro F1":  # Its noise is about that of the mean recall.
            weights /= np.bincount(tags.gold)[tags.gold]
        elif self.class_weight:
            weights = np.append(label_weights(self.data, self.class_weight), 1)[tags.gold]

        # Accuracy is an F1 in which every token is both predicted and gold.
        correct = weights * (tags.gold == tags.predicted)
        counts = np.add.reduceat(np.column_stack([correct, weights, weights]), tags.bounds[:-1])
        accuracy, influences = f1_of(counts)
        if self.name == "macro F1":
            return self._macro_f1(tags), influences
        return accuracy, influences

    def _macro_f1(self, tags: Tags) -> float:
        tally = Tally(self.marks_entities)
        tally.add(tags)
        rows = [row for row in tally.by_type().values() if row.gold]
        return sum(row.f1 for row in rows) / max(1, len(rows))


def f1_of(counts: np.ndarray) -> tuple[float, Reals]:
    """Return F1 in percent, and each example's influence on it by the delta method.

    `counts` has a row of (correct, predicted, gold) for each example.
    """
    correct = 200.0 * counts[:, 0]
    sizes = counts[:, 1] + counts[:, 2]
    total = sizes.sum() or 1
    score = float(correct.sum() / total)
    return score, (correct - score * sizes) / total
