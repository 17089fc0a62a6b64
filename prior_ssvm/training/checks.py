"""Warnings that a run is about to give a poor model, or has given one."""

import numpy as np

from ..data.dataset import Dataset
from ..features.standardisation import bad_scaling
from ..models.base import BaseModel
from ..system.errors import warn
from .config import Config

_SAFE_SKEW = 8  # the commonest class over the mean of the others
_LEAST_TOKENS = 20  # below this, chance explains too much
_SAMPLE_VALUES = 200_000


def check_scaling(data: Dataset, remedy: str) -> None:
    if cause := bad_scaling(data):
        warn(f"{cause}, which makes training slow and the model poor; {remedy}", data.path)


def check_skew(data: Dataset, config: Config) -> None:
    weighted = config.class_weight or config.positive_weight != 1 or data.costs is not None
    if weighted or data.schema.structure.is_sequence or data.unknown is not None:
        return
    counts = np.bincount(data.gold)
    top, others = int(counts.max()), np.count_nonzero(counts) - 1
    if others and 2 * top > len(data) and top * others >= _SAFE_SKEW * (len(data) - top):
        warn(
            f"{top / len(data):.0%} of the examples are {data.labels[counts.argmax()]!r}, so the "
            "model will favour that class; if the others matter, use --class-weight balanced",
            data.path,
        )


def check_learning(model: BaseModel, data: Dataset, config: Config) -> None:
    """On an even sample of its own training data. Class weights trade accuracy away on purpose."""
    if data.unknown is not None or data.n_tokens < _LEAST_TOKENS:
        return
    step = min(1 + data.n_values // _SAMPLE_VALUES, max(1, len(data) // 500))
    sample = data if step == 1 else data.take(np.arange(0, len(data), step))
    counts, predicted = np.bincount(sample.gold), model.predict(sample, config.threads)
    correct = sample.labelled_by(model.labels).gold == predicted
    if np.count_nonzero(counts) < 2 or correct.sum() > counts.max():
        return
    if config.class_weight and len(np.unique(predicted)) > 1:
        return
    remedy = "leave out -c" if config.c else "the features may say nothing of the labels"
    warn(
        f"the model gets {correct.mean():.1%} of its own training data right, no better than "
        f"always answering {data.labels[counts.argmax()]!r}; {remedy}",
        data.path,
    )
