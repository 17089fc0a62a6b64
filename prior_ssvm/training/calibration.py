"""Fits a calibration to what a model decides on examples that it has not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, Reals
from ..evaluation.metrics import Tags
from ..inference.confidence import decisions, least_margins, predictors, probabilities
from ..inference.paths import best_paths
from ..models.calibration import Calibration
from ..models.linear import LinearModel

_LEAST_DECISIONS = 10
_MOST_TOKENS = 20_000  # of one fold
# A Gaussian prior on Calibration's numbers, which steadies a fit to few decisions.
_USUAL = np.array([-1.5, 1.25, 1.25])
_PRECISION = 0.5
_OFFSET_PRECISION = 4
_TYPICAL_MARGINS = np.arange(0.025, 1.2, 0.05)


class Evidence(NamedTuple):
    """The decisions of one fold."""

    predictors: Reals
    right: Flags
    types: Ids
    names: Sequence[str]  # of the types
    two_classes: bool


def evidence(model: LinearModel, held_out: Dataset, allowed: Flags | None) -> Evidence:
    """Return what a model decides on examples that it has not seen, and whether it is right.

    allowed flags the labels that the examples' unknown tokens may have.
    """
    if held_out.n_tokens > _MOST_TOKENS:
        step = held_out.n_tokens // _MOST_TOKENS + 1
        held_out = held_out.take(np.arange(0, len(held_out), step))
    bounds = held_out.bounds

    paths, _, margins = best_paths(model, held_out, margins=True)
    assert margins is not None
    labels = np.ascontiguousarray(paths[:, 0])

    found, names = decisions(held_out.labels, model.scheme, labels, bounds)
    if model.scheme:
        correct = Tags(held_out.labels, held_out.gold, labels, bounds).entities()[0]
        right = np.isin(found.firsts, correct.firsts)
    else:
        right = held_out.gold == labels

    # Where labels are missing, an old type can be seen to be wrong but never to be right.
    is_whole = np.logical_and.reduceat(held_out.is_known, bounds[:-1])
    judged = np.repeat(is_whole, np.diff(bounds))[found.firsts]
    if allowed is not None:
        judged |= ~allowed[labels[found.firsts]]
        right &= least_margins(held_out.is_known.astype(float), found) > 0

    x = predictors(model.unit, margins, found, bounds)
    two_classes = len(model.labels) == 2 and not model.scheme
    return Evidence(x[judged], right[judged], found.types[judged], names, two_classes)


def set_evidence(values: Reals, gold: Flags, names: Sequence[str]) -> Evidence:
    """Return the evidence in [example, label] decision values, in margins above the threshold."""
    bounds = np.arange(len(values) + 1)
    is_given = values > 0
    found, _ = decisions(names, None, is_given, bounds)
    return Evidence(predictors(1, values, found, bounds), gold[is_given], found.types, names, False)


def calibrate(folds: Sequence[Evidence], old: Calibration | None = None) -> Calibration | None:
    """Fit a calibration. `old` is a prior's, which stands for all that the folds do not show."""
    n_decisions = sum(len(fold.right) for fold in folds)
    if n_decisions < (1 if old else _LEAST_DECISIONS):
        return old

    x = np.concatenate([fold.predictors for fold in folds])
    right = np.concatenate([fold.right for fold in folds])
    names = Names()
    types = np.concatenate([names.ids_of(Names(fold.names), True)[fold.types] for fold in folds])

    # Platt's targets keep a fit to decisions that were all right short of certainty.
    n_right = int(right.sum())
    n_wrong = n_decisions - n_right
    targets = np.where(right, (n_right + 1) / (n_right + 2), 1 / (n_wrong + 2))
    if old:
        return _with_offsets(old, x, types, names, targets)

    # A tie of two classes is even odds, so their intercept stays 0.
    first = 1 if folds[0].two_classes else 0
    theta = np.zeros(3)
    theta[first:], offsets = _logistic_regression(x[:, first:], types, targets, _USUAL[first:])
    if theta[1] + theta[2] < 0:  # A wider margin never means less confidence.
        theta = np.array([np.log((n_right + 1) / (n_wrong + 1)), 0, 0])
        offsets = np.zeros(0)

    intercept, margin, context = theta.round(4).tolist()
    listed = {names[i]: offset for i, offset in enumerate(offsets.round(3).tolist()) if offset}
    return Calibration(intercept, margin, context, n_decisions, listed)


def pooled_with(old: Calibration, folds: Sequence[Evidence]) -> Calibration:
    """Return a prior's calibration, with the evidence of a target that has only some classes.

    The prior's own decisions stand in as typical margins, each right as often as it says. The
    offsets stay, since a target of one class makes that class always right and the others wrong.
    """
    roots = np.sqrt(_TYPICAL_MARGINS)
    typical = np.column_stack([np.ones(len(roots)), roots, roots])
    theta = np.array([old.intercept, old.margin, old.context])

    x = np.concatenate([typical, *(fold.predictors for fold in folds)])
    right = np.concatenate([np.zeros(0), *(fold.right for fold in folds)])
    targets = np.append(probabilities(typical, theta, np.zeros(len(typical))), right)
    weights = np.ones(len(x))
    weights[: len(typical)] = old.decisions / len(typical)

    usual = theta.copy()
    for _ in range(30):
        p = probabilities(x, theta, np.zeros(len(x)))
        slope = np.einsum("i,ij->j", weights * (p - targets), x) + _PRECISION * (theta - usual)
        curvature = np.einsum("i,ij,ik->jk", weights * p * (1 - p), x, x) + _PRECISION * np.eye(3)
        step = np.linalg.solve(curvature, slope)
        theta = theta - step / max(1, np.abs(step).max())

    intercept, margin, context = theta.round(4).tolist()
    n_decisions = old.decisions + len(x) - len(typical)
    return old._replace(intercept=intercept, margin=margin, context=context, decisions=n_decisions)


def _logistic_regression(x: Reals, types: Ids, targets: Reals, usual: Reals) -> tuple[Reals, Reals]:
    """Return the coefficients of x and an offset for each type, by Newton's method.

    The offsets' block of the Hessian is diagonal, so each step solves for the coefficients by its
    Schur complement.
    """
    theta = np.zeros(len(usual))
    offsets = np.zeros(types.max() + 1)
    for _ in range(50):
        p = probabilities(x, theta, offsets[types])
        errors = p - targets
        variances = p * (1 - p)

        slope = np.einsum("i,ij->j", errors, x) + _PRECISION * (theta - usual)
        offset_slope = np.bincount(types, errors) + _OFFSET_PRECISION * offsets
        curvature = np.einsum("i,ij,ik->jk", variances, x, x) + _PRECISION * np.eye(len(usual))
        cross = np.array([np.bincount(types, variances * column) for column in x.T])
        diagonal = np.bincount(types, variances) + _OFFSET_PRECISION

        complement = curvature - (cross / diagonal) @ cross.T
        step = np.linalg.solve(complement, slope - cross @ (offset_slope / diagonal))
        offset_step = (offset_slope - step @ cross) / diagonal

        size = max(np.abs(step).max(), np.abs(offset_step).max())
        theta = theta - step / max(1, size)
        offsets = offsets - offset_step / max(1, size)
        if size < 1e-6:
            break
    return theta, offsets


def _with_offsets(
    old: Calibration, x: Reals, types: Ids, names: Names, targets: Reals
) -> Calibration:
    """Move only the offsets of the types that occur, by damped Newton steps from the old ones."""
    coefficients = np.array([old.intercept, old.margin, old.context])
    usual = np.array([old.offsets.get(name, 0.0) for name in names])
    offsets = usual.copy()
    for _ in range(30):
        p = probabilities(x, coefficients, offsets[types])
        slope = np.bincount(types, p - targets, len(names)) + _PRECISION * (offsets - usual)
        curvature = np.bincount(types, p * (1 - p), len(names)) + _PRECISION
        offsets -= (slope / curvature).clip(-1, 1)

    moved = {names[i]: round(float(offsets[i]), 3) for i in np.unique(types).tolist()}
    return old._replace(offsets={**old.offsets, **moved})
