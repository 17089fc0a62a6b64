"""Warnings that a run is about to give a poor model, or has given one."""

import numpy as np

from ..data.dataset import Dataset
from ..data.structures import MULTICLASS
from ..evaluation.metrics import Tags
from ..features.standardisation import bad_scaling
from ..models.base import BaseModel
from ..system.errors import warn
from .config import Config
from .recipe import SearchRules
from .structures import rules_for

_SAFE_SKEW = 8  # the commonest class over the mean of the others
_LEAST_TOKENS = 20  # below this, chance explains too much
_SMALL_C = 0.1  # of the usual one
_POOR_FIT = "poor fit"  # a kind of warning
_WELL_FITTED = 90
_SAMPLE_VALUES = 200_000
_LEAST_SAMPLE = 500  # examples


def check_scaling(data: Dataset, remedy: str) -> None:
    if cause := bad_scaling(data):
        warn(f"{cause}, which makes training slow and the model poor; {remedy}", data.path)


def check_skew(data: Dataset, config: Config) -> None:
    """Warn if one class has most of the examples, and nothing weighs against that."""
    is_weighted = config.class_weight or config.positive_weight != 1 or data.costs is not None
    if is_weighted or data.schema.structure is not MULTICLASS or data.unknown is not None:
        return
    counts = data.label_counts()
    most = int(counts.max())
    n_others = np.count_nonzero(counts) - 1
    if n_others and 2 * most > len(data) and most * n_others >= _SAFE_SKEW * (len(data) - most):
        warn(
            f"{most / len(data):.0%} of the examples are {data.labels[counts.argmax()]!r}, so the "
            "model will favour that class; if the others matter, use --class-weight balanced",
            data.path,
        )


def _even_sample(data: Dataset) -> Dataset:
    step = min(1 + data.n_values // _SAMPLE_VALUES, max(1, len(data) // _LEAST_SAMPLE))
    return data if step == 1 else data.take(np.arange(0, len(data), step))


def check_c(model: BaseModel, data: Dataset, c: float, usual: float) -> None:
    """Warn of a C that is so small that the model does not fit its own training data."""
    if c > _SMALL_C * usual or data.unknown is not None or data.n_tokens < _LEAST_TOKENS:
        return
    sample = _even_sample(data)
    tags = Tags.of(sample.labels, sample.gold, model.labels, model.predict(sample), sample.bounds)
    score = tags.score(bool(model.scheme))
    if score < _WELL_FITTED:
        warn(
            f"-c {c:g} is far below the {usual:g} that suits this data, and the model scores only "
            f"{score:.1f} on its own training data; leave out -c, or raise it",
            data.path,
            kind=_POOR_FIT,
        )


def check_learning(model: BaseModel, data: Dataset, config: Config, search: SearchRules) -> None:
    """Warn if the model does no better on its own training data than a constant answer."""
    if data.unknown is not None or data.n_tokens < _LEAST_TOKENS:
        return
    cause = rules_for(data).poor_fit(model, _even_sample(data), config)
    if cause and search.is_automatic:
        warn(f"{cause}; the features may say nothing of the labels", data.path)
    elif cause:
        warn(f"{cause}; leave out -c", data.path, kind=_POOR_FIT)
