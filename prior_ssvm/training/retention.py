"""Estimates how much of its score on the old domain a model keeps after adapting."""

from collections.abc import Sequence

from ..data.dataset import Dataset
from ..evaluation.metrics import Tags
from ..models.linear import LinearModel

_LEAST_SCORE = 30  # of a prior on stand-ins; below this, they say little of its domain


def kept_share(
    model: LinearModel, priors: Sequence[LinearModel], sample: Dataset | None
) -> float | None:
    """Return the model's score as a share of the best prior's, or None if it cannot be measured.

    The sample holds stand-ins for the sources, and is not those that were rehearsed.
    """
    if sample is None:
        return None
    before = max(_score(prior, sample) for prior in priors)
    if before < _LEAST_SCORE:
        return None
    return min(1.0, _score(model, sample) / before)


def _score(model: LinearModel, sample: Dataset) -> float:
    predicted = model.numbered_by(sample.features).predict(sample)
    tags = Tags.of(sample.labels, sample.gold, model.labels, predicted, sample.bounds)
    return tags.score(model.scheme is not None)
