"""Sums up what a model finds in some text, by itself: with no rules, pins or --recall."""

from collections import Counter

import numpy as np

from ..data.dataset import Dataset, Offsets
from ..models.base import BaseModel
from ..models.findings import NO_FINDINGS, Findings
from .options import TaggingOptions
from .predictions import Predictions, Wanted
from .structures import decoder_of
from .structures.base import Batch

_SAMPLED_TOKENS = 4000
_LONGEST_STEP = 100


def findings_in(predictions: Predictions) -> Findings:
    """Sum up predictions that have confidences."""
    counts: Counter[str] = Counter()
    confidences = 0.0
    for found in predictions.decisions:
        assert found.confidences is not None
        confidences += float(found.confidences.sum())
        by_type = np.bincount(found.types)
        for k in by_type.nonzero()[0].tolist():
            counts[found.names[k]] += int(by_type[k])
    return Findings(int(predictions.bounds[-1]), counts, confidences / max(1, counts.total()))


def findings_of(model: BaseModel, data: Dataset, step: int) -> Findings:
    """Decode one example in so many, with a model that has a calibration."""
    examples = np.arange(step // 2, len(data), step)
    if not len(examples):
        return NO_FINDINGS
    decoder = decoder_of(model.schema.structure)(model, TaggingOptions(), Wanted())
    return findings_in(decoder.decode(Batch(data.take(examples).numbered_by(model.features))))


def sampling_step(lines: Offsets) -> int:
    """Return one in how many of a batch's examples to sample, given each token's line.

    The step grows along the file, so a short file is measured whole and a long one cheaply.
    """
    last = int(lines[-1])
    tokens_so_far = len(lines) * last // max(1, last - int(lines[0]) + 1)
    return min(_LONGEST_STEP, 1 + tokens_so_far // _SAMPLED_TOKENS)
