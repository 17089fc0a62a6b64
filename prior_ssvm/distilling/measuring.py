"""Measures a student: its score, its speed, and how well it agrees with its teacher."""

import math
import time
from typing import NamedTuple

from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..evaluation.metrics import Tags
from ..models.base import BaseModel
from .examples import for_model, n_words

_WORTHWHILE = 0.3  # points of agreement, for a doubling of the pile


class Agreement(NamedTuple):
    """Two students' scores against the teacher, on a tenth of the pile that neither saw."""

    quarter: float  # of a student of a quarter of the rest
    whole: float
    n_examples: int

    @property
    def gain(self) -> float:
        """The points that each doubling of the pile brought."""
        return (self.whole - self.quarter) / 2

    @property
    def more_text_helps(self) -> bool | None:
        """Whether the gain is worthwhile, or None if too little was held out to tell."""
        noise = math.sqrt(self.whole * (100 - self.whole) / self.n_examples) / 4
        if noise > max(_WORTHWHILE, self.gain - _WORTHWHILE):
            return None
        return self.gain > _WORTHWHILE


def score(gold: Dataset, model: BaseModel, predicted: NDArray) -> float:
    tags = Tags.of(gold.labels, gold.gold, model.labels, predicted, gold.bounds)
    return tags.score(model.scheme is not None)


def predict(model: BaseModel, examples: list[bytes]) -> NDArray:
    return model.predict(for_model(examples, model))


def speed(model: BaseModel, examples: list[bytes]) -> float:
    """Return the words that a model labels in a CPU second."""
    predict(model, examples[:1])  # It builds its tables.

    started = time.process_time()
    predict(model, examples)
    seconds = max(time.process_time() - started, 1e-6)
    return sum(n_words(example, model.schema) for example in examples) / seconds
