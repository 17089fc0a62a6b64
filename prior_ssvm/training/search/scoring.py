"""The measure by which a search compares candidates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._native.table import Table
from ...adaptation.class_weights import ClassWeight, label_weights
from ...data.corpus import unlabelled_corpus
from ...data.dataset import Dataset, Flags, Ids, Offsets, gather
from ...evaluation.metrics import Tags, Tally
from ...inference.confidence import calibrate, evidence
from ...models.calibration import Calibration
from ...models.decoders import best_labels
from ...problems.task import Task
from ...system.errors import DataError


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

    def answers(self, task: Task, table: Table, held_out: Dataset, threads: int) -> np.ndarray:
        """What score takes as predicted."""
        return best_labels(table, unlabelled_corpus(held_out, table), threads, task.limits)

    def evidence(self, task: Task, table: Table, held_out: Dataset) -> Any:
        return evidence(task, table, held_out)

    def calibrated(self, folds: Sequence[Any]) -> tuple[Calibration | None, float | None]:
        """From each fold's evidence, with the threshold if there is one to choose."""
        return calibrate(folds), None

    def _tags(self, examples: Offsets, predicted: Ids) -> Tags:
        data = self.data
        bounds, tokens = gather(data.bounds, examples)
        if data.unknown is None or self.allowed is None:
            return Tags(data.labels, data.gold[tokens], predicted, bounds)
        unknown, label = data.unknown[tokens], np.int32(len(data.labels))
        gold = np.where(unknown, label, data.gold[tokens])
        predicted = np.where(unknown & self.allowed[predicted], label, predicted)
        return Tags([*data.labels, "?"], gold, predicted, bounds)

    def score(self, examples: Offsets, predicted: Ids) -> tuple[float, float]:
        """In percent, with about the standard error of a difference between similar models."""
        tags = self._tags(examples, predicted)
        if self.name == "F1":
            score, n = tags.score(True), float(len(tags.entities()[2].firsts))
        elif self.name == "macro F1":
            tally = Tally(self.marks_entities)
            tally.add(tags)
            rows = [row for row in tally.by_type().values() if row.gold]
            score = sum(row.f1 for row in rows) / max(1, len(rows))
            n = len(rows) ** 2 / (sum(1 / row.gold for row in rows) or 1)
        else:
            weights = np.ones(len(tags.gold))
            if self.class_weight:
                weights = np.append(label_weights(self.data, self.class_weight), 1)[tags.gold]
            total = weights.sum() or 1
            score = 100 * float(weights[tags.gold == tags.predicted].sum() / total)
            n = total**2 / (np.square(weights).sum() or 1)
        # Two models err mostly on the same items, so take half of one score's binomial error.
        return score, math.sqrt(max(0, score * (100 - score)) / max(1, n)) / 2
