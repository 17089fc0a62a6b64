"""The probability that an entity or a class is right, from margins and held-out examples."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ..data.tags.schemes import Entities, Tagset
from ..evaluation.metrics import Tags
from ..models.base import BaseModel
from ..models.calibration import Calibration
from ..models.linear import LinearModel
from ..problems.task import Task
from .paths import FREE, restricted_search

_LARGEST_MARGIN = 100  # in units of the loss; a token that has no rival has an infinite one
_LEAST_DECISIONS = 10
_MOST_TOKENS = 20_000  # of one fold
# A Gaussian prior on Calibration's numbers, which steadies a fit to few decisions.
_USUAL = np.array([-1.5, 1.25, 1.25])
_PRECISION = 0.5
_OFFSET_PRECISION = 4
_tagset = lru_cache(16)(Tagset)


def decisions(model: BaseModel, labels: Ids, bounds: Offsets) -> tuple[Entities, Sequence[str]]:
    """The entities that labels mark, and their types' names. With no scheme, each token is one."""
    return _decisions(model.labels, model.scheme, labels, bounds)


def _decisions(
    names: Sequence[str], scheme: str | None, labels: np.ndarray, bounds: Offsets
) -> tuple[Entities, Sequence[str]]:
    if labels.ndim == 2:  # each label of a set is one
        examples, types = labels.nonzero()
        return Entities(examples, examples, types.astype(np.int32)), names
    if scheme is None:
        tokens = np.arange(len(labels))
        return Entities(tokens, tokens, labels), names
    tagset = _tagset(tuple(names))
    return tagset.entities(labels, bounds), tagset.types


def least_margins(margins: Reals, found: Entities) -> Reals:
    """margins are by token, or for sets by example and label."""
    if margins.ndim == 2:
        return margins[found.firsts, found.types]
    if not len(found.firsts):
        return np.zeros(0)
    edges = np.column_stack([found.firsts, found.lasts + 1]).ravel()
    return np.minimum.reduceat(np.append(margins, 0), edges)[::2]


def _predictors(unit: float, margins: Reals, found: Entities, bounds: Offsets) -> Reals:
    """[decision, (1, √m, √n)], as Calibration defines them."""
    own = wider = least_margins(margins, found)
    if len(bounds) <= len(margins):  # some tokens have neighbours
        before, after = np.append(np.inf, margins), np.append(margins, np.inf)
        before[bounds] = after[bounds] = np.inf
        wider = np.minimum(own, np.minimum(before[found.firsts], after[found.lasts + 1]))
    scaled = np.minimum(np.column_stack([own, wider]) / unit, _LARGEST_MARGIN)
    return np.column_stack([np.ones(len(own)), np.sqrt(scaled)])


def _probabilities(predictors: Reals, coefficients: Reals, offsets: Reals) -> Reals:
    return (1 + np.tanh(((predictors * coefficients).sum(axis=1) + offsets) / 2)) / 2


def confidences(
    model: BaseModel, margins: Reals, found: Entities, names: Sequence[str], bounds: Offsets
) -> Reals:
    """To three decimals, as they are written and compared."""
    assert isinstance(model, LinearModel) and model.calibration
    predictors, fitted = _predictors(model.unit, margins, found, bounds), model.calibration
    offsets = np.array([fitted.offsets.get(name, 0.0) for name in names])[found.types]
    return _probabilities(predictors, np.array(fitted[:3]), offsets).round(3)


class Evidence(NamedTuple):
    predictors: Reals
    right: Flags
    types: Ids
    names: Sequence[str]  # of the types
    two_classes: bool


def evidence(task: Task, table: Table, held_out: Dataset) -> Evidence:
    """What a fit decides on examples that it has not seen, and whether rightly."""
    if held_out.n_tokens > _MOST_TOKENS:
        held_out = held_out.take(np.arange(0, len(held_out), held_out.n_tokens // _MOST_TOKENS + 1))
    bounds, free = held_out.bounds, np.full(held_out.n_tokens, FREE, np.int32)
    corpus, anything = unlabelled_corpus(held_out, table), np.ones(table.n_labels, bool)
    paths, _, margins = restricted_search(table, corpus, free, anything, task.limits).run(1, True)
    assert margins is not None
    labels = np.ascontiguousarray(paths[:, 0])
    found, names = _decisions(held_out.labels, task.scheme, labels, bounds)
    right = held_out.gold == labels
    if task.scheme:
        tags = Tags(held_out.labels, held_out.gold, labels, bounds)
        right = np.isin(found.firsts, tags.entities()[0].firsts)
    # Where labels are missing, an old type can be seen to be wrong but never to be right.
    is_whole = np.logical_and.reduceat(held_out.is_known, bounds[:-1])
    judged = np.repeat(is_whole, np.diff(bounds))[found.firsts]
    if task.allowed is not None:
        judged |= ~task.allowed[labels[found.firsts]]
        right &= least_margins(held_out.is_known.astype(float), found) > 0
    predictors = _predictors(task.margin, margins, found, bounds)
    two_classes = table.n_labels == 2 and not task.scheme
    return Evidence(predictors[judged], right[judged], found.types[judged], names, two_classes)


def set_evidence(values: Reals, gold: Flags, names: Sequence[str]) -> Evidence:
    """From [example, label] decision values, in margins above the threshold."""
    bounds = np.arange(len(values) + 1)
    found = _decisions(names, None, values > 0, bounds)[0]
    predictors = _predictors(1, values, found, bounds)
    return Evidence(predictors, gold[values > 0], found.types, names, False)


def _fitted(x: Reals, types: Ids, targets: Reals, usual: Reals) -> tuple[Reals, Reals]:
    """Logistic regression by Newton's method. The offsets' block of the Hessian is diagonal, so
    each step solves for the other coefficients by its Schur complement."""
    theta, offsets = np.zeros(len(usual)), np.zeros(types.max() + 1)
    for _ in range(50):
        p = _probabilities(x, theta, offsets[types])
        errors, spreads = p - targets, p * (1 - p)
        own_slope = np.bincount(types, errors) + _OFFSET_PRECISION * offsets
        diagonal = np.bincount(types, spreads) + _OFFSET_PRECISION
        cross = np.array([np.bincount(types, spreads * column) for column in x.T])
        slope = np.einsum("i,ij->j", errors, x) + _PRECISION * (theta - usual)
        curvature = np.einsum("i,ij,ik->jk", spreads, x, x) + _PRECISION * np.eye(len(usual))
        step = np.linalg.solve(
            curvature - (cross / diagonal) @ cross.T, slope - cross @ (own_slope / diagonal)
        )
        own_step = (own_slope - step @ cross) / diagonal
        size = max(np.abs(step).max(), np.abs(own_step).max())
        theta, offsets = theta - step / max(1, size), offsets - own_step / max(1, size)
        if size < 1e-6:
            break
    return theta, offsets


def _with_offsets(
    old: Calibration, x: Reals, types: Ids, names: Names, targets: Reals
) -> Calibration:
    """Only the offsets of the types that occur move, by damped Newton steps from the old ones."""
    usual = np.array([old.offsets.get(name, 0.0) for name in names])
    offsets, k = usual.copy(), len(names)
    for _ in range(30):
        p = _probabilities(x, np.array(old[:3]), offsets[types])
        slope = np.bincount(types, p - targets, k) + _PRECISION * (offsets - usual)
        offsets -= (slope / (np.bincount(types, p * (1 - p), k) + _PRECISION)).clip(-1, 1)
    moved = {names[i]: round(float(offsets[i]), 3) for i in np.unique(types).tolist()}
    return old._replace(offsets={**old.offsets, **moved})


def calibrate(folds: Sequence[Evidence], old: Calibration | None = None) -> Calibration | None:
    """old is a prior's, which then stands for all that the folds do not show."""
    if sum(len(fold.right) for fold in folds) < (1 if old else _LEAST_DECISIONS):
        return old
    x = np.concatenate([fold.predictors for fold in folds])
    right, names = np.concatenate([fold.right for fold in folds]), Names()
    types = np.concatenate([names.ids_of(Names(fold.names), True)[fold.types] for fold in folds])
    # Platt's targets, which keep a fit to decisions that were all right short of certainty.
    n_right, n_wrong = int(right.sum()), int((~right).sum())
    targets = np.where(right, (n_right + 1) / (n_right + 2), 1 / (n_wrong + 2))
    if old:
        return _with_offsets(old, x, types, names, targets)
    theta, first = np.zeros(3), int(folds[0].two_classes)  # a tie of two classes is even odds
    theta[first:], offsets = _fitted(x[:, first:], types, targets, _USUAL[first:])
    if theta[1] + theta[2] < 0:  # a wider margin never means less confidence
        theta, offsets = np.array([np.log((n_right + 1) / (n_wrong + 1)), 0, 0]), np.zeros(0)
    intercept, margin, context = theta.round(4).tolist()
    listed = {names[i]: offset for i, offset in enumerate(offsets.round(3).tolist()) if offset}
    return Calibration(intercept, margin, context, len(right), listed)
