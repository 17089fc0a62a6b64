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
        return np.full_like(like, like.ndim == 2 or self.data.label_counts().argmax())

    def evidence(self, model: LinearModel, held_out: Dataset) -> Any:
        return evidence(model, held_out, self.allowed)

    def calibrated(
        self, folds: Sequence[Any], old: Calibration | None
    ) -> tuple[Calibration | None, float | None]:
        """From each fold's evidence, with the threshold if there is one to choose."""
        return calibrate(folds, old), None

    def _tags(self, examples: Offsets, predicted: Ids) -> Tags:
        data = self.data
        bounds, tokens = gather(data.bounds, examples)
        if data.unknown is None or self.allowed is None:
            return Tags(data.labels, data.gold[tokens], predicted, bounds)
        unknown, label = data.unknown[tokens], np.int32(len(data.labels))
        gold = np.where(unknown, label, data.gold[tokens])
        predicted = np.where(unknown & self.allowed[predicted], label, predicted)
        return Tags([*data.labels, "?"], gold, predicted, bounds)

    def score(self, examples: Offsets, predicted: Ids) -> tuple[float, Reals]:
        """In percent, with each example's influence on that."""
        tags = self._tags(examples, predicted)
        if self.name == "F1":
            return f1_of(tags.entities_by_example())
        weights = np.ones(len(tags.gold))
        if self.name == "macro F1":  # its noise is about that of the mean recall
            weights /= np.bincount(tags.gold)[tags.gold]
        elif self.class_weight:
            weights = np.append(label_weights(self.data, self.class_weight), 1)[tags.gold]
        parts = weights * (tags.gold == tags.predicted), weights, weights
        score, influences = f1_of(np.add.reduceat(np.column_stack(parts), tags.bounds[:-1]))
        if self.name == "macro F1":
            tally = Tally(self.marks_entities)
            tally.add(tags)
            rows = [row for row in tally.by_type().values() if row.gold]
            score = sum(row.f1 for row in rows) / max(1, len(rows))
        return score, influences


def f1_of(counts: np.ndarray) -> tuple[float, Reals]:
    """From [example, (correct, predicted, gold)]. The influences are by the delta method."""
    correct, sizes = 200.0 * counts[:, 0], counts[:, 1] + counts[:, 2]
    total = sizes.sum() or 1
    score = float(correct.sum() / total)
    return score, (correct - score * sizes) / total
