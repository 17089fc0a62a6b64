"""The probability that an entity or a class is right, from margins and held-out examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ..data.schemes import Entities, Tagset
from ..evaluation.metrics import Tags
from ..models.base import BaseModel
from ..models.calibration import Calibration
from ..models.linear import LinearModel
from .paths import best_paths

_LARGEST_MARGIN = 100  # in units of the loss; a token that has no rival has an infinite one
_LEAST_DECISIONS = 10
_MOST_TOKENS = 20_000  # of one fold
# A Gaussian prior on Calibration's three numbers, which steadies a fit to few decisions.
_USUAL = np.array([-0.5, 1.5, 0.5])
_PRECISION = np.array([0.5, 0.5, 0.5])


def decisions(model: BaseModel, labels: Ids, bounds: Offsets) -> tuple[Entities, Sequence[str]]:
    """The entities that labels mark, and their types' names. With no scheme, each token is one."""
    if model.scheme is None:
        tokens = np.arange(len(labels))
        return Entities(tokens, tokens, labels), model.labels
    tagset = Tagset(model.labels)
    return tagset.entities(labels, bounds), tagset.types


def least_margins(margins: Reals, found: Entities) -> Reals:
    if not len(found.firsts):
        return np.zeros(0)
    edges = np.column_stack([found.firsts, found.lasts + 1]).ravel()
    return np.minimum.reduceat(np.append(margins, 0), edges)[::2]


def _predictors(model: LinearModel, margins: Reals, found: Entities, bounds: Offsets) -> Reals:
    """[decision, (1, √m, √n)], as Calibration defines them."""
    own = least_margins(margins, found)
    before, after = np.append(np.inf, margins), np.append(margins, np.inf)
    before[bounds] = after[bounds] = np.inf
    wider = np.minimum(own, np.minimum(before[found.firsts], after[found.lasts + 1]))
    scaled = np.minimum(np.column_stack([own, wider]) / model.unit, _LARGEST_MARGIN)
    return np.column_stack([np.ones(len(own)), np.sqrt(scaled)])


def _probabilities(predictors: Reals, coefficients: Reals) -> Reals:
    return (1 + np.tanh((predictors * coefficients).sum(axis=1) / 2)) / 2


def confidences(model: BaseModel, margins: Reals, found: Entities, bounds: Offsets) -> Reals:
    """To three decimals, as they are written and compared."""
    assert isinstance(model, LinearModel) and model.calibration
    predictors = _predictors(model, margins, found, bounds)
    return np.round(_probabilities(predictors, np.array(model.calibration[:3])), 3)


class Evidence(NamedTuple):
    predictors: Reals
    right: Flags
    two_classes: bool


def evidence(model: LinearModel, held_out: Dataset) -> Evidence:
    """What a model decides on examples that it has not seen, and whether rightly."""
    if held_out.n_tokens > _MOST_TOKENS:
        held_out = held_out.take(np.arange(0, len(held_out), held_out.n_tokens // _MOST_TOKENS + 1))
    bounds, paths = held_out.bounds, best_paths(model, held_out, margins=True)
    assert paths.margins is not None
    labels = np.ascontiguousarray(paths.labels[:, 0])
    found, _ = decisions(model, labels, bounds)
    tags = Tags.of(held_out.labels, held_out.gold, model.labels, labels, bounds)
    right = tags.gold == labels
    if model.scheme:
        right = np.isin(found.firsts, tags.entities()[0].firsts)
    judged = np.ones(len(right), bool)
    if held_out.unknown is not None:
        judged = least_margins((~held_out.unknown).astype(float), found) > 0
    predictors = _predictors(model, paths.margins, found, bounds)
    return Evidence(predictors[judged], right[judged], len(model.labels) == 2 and not model.scheme)


def calibrate(folds: Sequence[Evidence]) -> Calibration | None:
    """Logistic regression by Newton's method, with Platt's softened targets."""
    if sum(len(fold.right) for fold in folds) < _LEAST_DECISIONS:
        return None
    x = np.concatenate([fold.predictors for fold in folds])
    right = np.concatenate([fold.right for fold in folds])
    n_right, n_wrong = int(right.sum()), int((~right).sum())
    targets = np.where(right, (n_right + 1) / (n_right + 2), 1 / (n_wrong + 2) if n_wrong else 0)
    free = np.array([not folds[0].two_classes, True, True])  # a tie of two classes is even odds
    theta = np.zeros(3)
    for _ in range(50):
        p = _probabilities(x, theta)
        slope = np.einsum("i,ij->j", p - targets, x) + _PRECISION * (theta - _USUAL)
        curvature = np.einsum("i,ij,ik->jk", p * (1 - p), x, x) + np.diag(_PRECISION)
        step = np.linalg.solve(curvature[free][:, free], slope[free])
        theta[free] -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-7:
            break
    # A wider margin never means less confidence.
    if theta[1] + theta[2] < 0:
        theta = np.array([np.log((n_right + 1) / (n_wrong + 1)), 0, 0])
    intercept, margin, context = (round(value, 4) for value in theta.tolist())
    return Calibration(intercept, margin, context, len(right))
