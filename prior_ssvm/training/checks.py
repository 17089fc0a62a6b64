"""Warnings that a run is about to give a poor model, or has given one."""

import numpy as np

from ..data.dataset import Dataset
from ..data.structures import MULTICLASS, MULTILABEL
from ..evaluation.metrics import Tags
from ..features.standardisation import bad_scaling
from ..models.base import BaseModel
from ..system.errors import OptionError, listed, warn
from .config import Config

_SAFE_SKEW = 8  # the commonest class over the mean of the others
_LEAST_TOKENS = 20  # below this, chance explains too much
_SMALL_C = 0.1  # of the usual one
_WELL_FITTED = 90
_POOR_F1 = 30
_SAMPLE_VALUES = 200_000


def check_multilabel_options(config: Config) -> None:
    given = {
        "-o": config.rescaling != "margin",
        "-p": config.slack_power != 1,
        "-l": config.loss_number is not None,
        "--label-costs": config.label_costs is not None,
        "--class-weight": config.class_weight,
        "--unknown-label": config.unknown_label is not None,
        "--seed-labels": config.seed_labels,
        f"--metric {config.metric}": config.metric not in (None, "macro-f1"),
        "--method pred": config.method == "pred",
    }
    for flag in filter(given.__getitem__, given):
        raise OptionError(f"{flag} does not apply to multi-label data")


def check_scaling(data: Dataset, remedy: str) -> None:
    if cause := bad_scaling(data):
        warn(f"{cause}, which makes training slow and the model poor; {remedy}", data.path)


def check_skew(data: Dataset, config: Config) -> None:
    if data.schema.structure is MULTILABEL and len(data.labels) > 1 and data.gold.all():
        cause = f"every example has the same labels, {listed(data.labels)}"
        warn(f"{cause}; if the lists are rows of flags, give each flag a column", data.path)
    weighted = config.class_weight or config.positive_weight != 1 or data.costs is not None
    if weighted or data.schema.structure is not MULTICLASS or data.unknown is not None:
        return
    counts = np.bincount(data.gold)
    top, others = int(counts.max()), np.count_nonzero(counts) - 1
    if others and 2 * top > len(data) and top * others >= _SAFE_SKEW * (len(data) - top):
        warn(
            f"{top / len(data):.0%} of the examples are {data.labels[counts.argmax()]!r}, so the "
            "model will favour that class; if the others matter, use --class-weight balanced",
            data.path,
        )


def _sample(data: Dataset) -> Dataset:
    step = min(1 + data.n_values // _SAMPLE_VALUES, max(1, len(data) // 500))
    return data if step == 1 else data.take(np.arange(0, len(data), step))


def check_c(model: BaseModel, data: Dataset, c: float, usual: float) -> None:
    """A small C does no harm where the model fits its own training data all the same."""
    if c > _SMALL_C * usual or data.unknown is not None or data.n_tokens < _LEAST_TOKENS:
        return
    sample = _sample(data)
    tags = Tags.of(sample.labels, sample.gold, model.labels, model.predict(sample), sample.bounds)
    if (score := tags.score(bool(model.scheme))) < _WELL_FITTED:
        warn(
            f"-c {c:g} is far below the {usual:g} that suits this data, and the model scores only "
            f"{score:.1f} on its own training data; leave out -c, or raise it",
            data.path,
        )


def check_learning(model: BaseModel, data: Dataset, config: Config) -> None:
    """On an even sample of its own training data. Class weights trade accuracy away on purpose."""
    if data.unknown is not None or data.n_tokens < _LEAST_TOKENS:
        return
    sample = _sample(data)
    counts = sample.label_counts()
    predicted: np.ndarray = model.predict(sample, config.threads)
    remedy = "leave out -c" if config.c else "the features may say nothing of the labels"
    if data.schema.structure is MULTILABEL:
        predicted &= np.isin(model.labels, config.complete_types or model.labels)
        f1 = Tags.of(sample.labels, sample.gold, model.labels, predicted, sample.bounds).score(True)
        if f1 < _POOR_F1:
            cause = f"the model's micro F1 on its own training data is only {f1:.1f}"
            warn(f"{cause}; {remedy}", data.path)
        return
    correct = sample.labelled_by(model.labels).gold == predicted
    if np.count_nonzero(counts) < 2 or correct.sum() > counts.max():
        return
    if config.class_weight and len(np.unique(predicted)) > 1:
        return
    warn(
        f"the model gets {correct.mean():.1%} of its own training data right, no better than "
        f"always answering {data.labels[counts.argmax()]!r}; {remedy}",
        data.path,
    )
