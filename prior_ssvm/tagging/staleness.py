"""Whether a model has gone stale: it finds other things in a file than in its own kind of text.

Mean confidences p and q are compared by Cohen's h = 2 asin √p − 2 asin √q, on which a fall means
as much for a sure model as for an unsure one. Under a news model, h is at most 0.35 for other
news, and about 0.6 for tweets and biomedical text.
"""

import math

from ..evaluation.mismatch import MISMATCH
from ..models.base import BaseModel
from ..models.findings import Findings
from ..system.errors import warn

_MOST_FALL = 0.4  # in h
_MOST_RATIO = 5  # of the rates
_LEAST_FOUND = 50  # for a mean confidence to tell anything
_LEAST_EXPECTED = 200  # for a rate to, since entities come in bursts


def check_is_fresh(model: BaseModel, found: Findings, path: str) -> None:
    """Warn if the findings in a file are far from those in the model's held-out text."""
    usual = model.calibration.held_out if model.calibration else None
    if usual is None or usual.total < _LEAST_FOUND:
        return

    if _is_less_sure(found, usual):
        sign = f"its mean confidence is {found.confidence:.2f} here and {usual.confidence:.2f}"
    elif _has_other_rate(found, usual):
        is_tagger = model.schema.structure.is_sequence
        unit = "entities in 100 tokens" if is_tagger else "labels in 100 examples"
        sign = f"it finds {100 * found.rate:.1f} {unit} here and {100 * usual.rate:.1f}"
    else:
        return

    cause = f"the model may be stale: {sign} on held-out training data"
    remedy = "label some of this file, and adapt the model to it"
    if model.schema.input == "indices":
        remedy = f"check that its features are numbered as the model's are, or {remedy}"
    warn(cause, path, remedy=remedy, kind=MISMATCH)


def _is_less_sure(found: Findings, usual: Findings) -> bool:
    if found.total < _LEAST_FOUND:
        return False
    fall = 2 * (math.asin(math.sqrt(usual.confidence)) - math.asin(math.sqrt(found.confidence)))
    noise = math.sqrt(1 / found.total + 1 / usual.total)
    return fall > _MOST_FALL + noise


def _has_other_rate(found: Findings, usual: Findings) -> bool:
    fewer, more = sorted([found.total, usual.rate * found.tokens])
    return more >= _LEAST_EXPECTED and more > _MOST_RATIO * fewer
