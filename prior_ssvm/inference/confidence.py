"""The probability that an entity or a class is right, from its margins and a calibration."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .._native import decisions as native
from ..data.dataset import Ids, Offsets, Reals
from ..data.tags.schemes import Entities, Tagset
from ..models.base import BaseModel
from ..models.calibration import Calibration
from ..models.linear import LinearModel

_tagset = lru_cache(16)(Tagset)


def decisions(
    names: Sequence[str], scheme: str | None, labels: np.ndarray, bounds: Offsets
) -> tuple[Entities, Sequence[str]]:
    """Return the entities that labels mark, and the names of their types.

    With no scheme, each token is one. So is each label of a set.
    """
    if labels.ndim == 2:
        examples, types = labels.nonzero()
        return Entities(examples, examples, types.astype(np.int32)), names
    if scheme is None:
        tokens = np.arange(len(labels))
        return Entities(tokens, tokens, labels), names
    tagset = _tagset(tuple(names))
    return tagset.entities(labels, bounds), tagset.types


def least_margins(margins: Reals, found: Entities) -> Reals:
    """Return each decision's least margin. They are by token, or for sets by example and label."""
    if margins.ndim == 2:
        return margins[found.firsts, found.types].astype(float)
    return native.least_margins(margins, found.firsts, found.lasts)


def predictors(unit: float, margins: Reals, found: Entities, bounds: Offsets) -> Reals:
    """Return [decision, (1, √m, √n)], as Calibration defines them."""
    own = least_margins(margins, found)
    return native.predictors_of(unit, own, margins_in_context(margins, found, bounds))


def margins_in_context(margins: Reals, found: Entities, bounds: Offsets) -> Reals:
    """Return the least margin of each decision's tokens and their two neighbours."""
    if margins.ndim == 2:
        return least_margins(margins, found)
    return native.least_margins(margins, found.firsts, found.lasts, bounds)


def probabilities(x: Reals, coefficients: Reals, offsets: Reals) -> Reals:
    """Return the logistic function of each row's log odds."""
    log_odds = (x * coefficients).sum(axis=1) + offsets
    return (1 + np.tanh(log_odds / 2)) / 2


def confidences(
    model: BaseModel, margins: Reals, found: Entities, names: Sequence[str], bounds: Offsets
) -> Reals:
    """Return each decision's confidence, from the margins of the tokens."""
    assert isinstance(model, LinearModel) and model.calibration
    x = predictors(model.unit, margins, found, bounds)
    return calibrated(model.calibration, x, names, found.types)


def calibrated(fitted: Calibration, x: Reals, names: Sequence[str], types: Ids) -> Reals:
    """Return each decision's confidence to three decimals, as it is written and compared."""
    offsets = [fitted.offsets.get(name, 0.0) for name in names]
    return native.rounded_confidences(
        x,
        fitted.intercept,
        fitted.margin,
        fitted.context,
        offsets,
        types.astype(np.int32, copy=False),
    )
