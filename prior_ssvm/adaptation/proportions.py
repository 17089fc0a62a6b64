"""Keeps a classifier's class proportions when it adapts to a skewed target.

Weighing the classes is not enough, since weights act only through the examples that keep some
slack. So the examples get one more constant feature, which is so large that its weights are nearly
free. These intercepts take up the target's skew, and in the dual they make each class push as hard
as it is pushed. Those of the priors' classes are then thrown away.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ..data.dataset import Dataset, Reals
from ..data.schema import BIAS
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..problems.task import Fit, Solve, Task

_SKEW = 0.1  # the share of the examples that would have to change class
_SIZE = 2.0  # of the feature, in lengths of a row
_UNKNOWN_SOURCE = 1e6  # examples of each class


def proportion_weights(target: Dataset, priors: Sequence[LinearModel]) -> dict[str, float]:
    """Return weights that give the old classes their proportions in both domains together.

    There are none if the target is near those already, as one that outweighs its source is.
    """
    source: dict[str, float] = {}
    for prior in priors:
        counts = prior.means.counts.tolist() if prior.means else [0.0] * len(prior.labels)
        for label, count in zip(prior.labels, counts, strict=True):
            source[label] = source.get(label, 0) + (count or _UNKNOWN_SOURCE)

    known = target.gold[target.is_known]
    own = dict(zip(target.labels, np.bincount(known, minlength=len(target.labels)), strict=True))
    shared = [label for label in source if own[label]]
    if len(shared) < 2:
        return {}
    in_target = np.array([own[label] for label in shared], float)
    in_both = in_target + [source[label] for label in shared]
    in_target /= in_target.sum()
    in_both /= in_both.sum()
    if np.abs(in_target - in_both).sum() / 2 <= _SKEW:
        return {}
    return dict(zip(shared, (in_both / in_target).tolist(), strict=True))


def with_free_intercepts(solve: Solve, priors: Sequence[LinearModel]) -> Solve:
    """Return a solver that leaves the proportions of the priors' classes as w0 has them."""
    known = {label for prior in priors for label in prior.labels}

    def solve_with_intercepts(task: Task) -> Fit:
        size = _SIZE * task.transformed().data.mean_square_norm() ** 0.5
        fit = solve(task.with_features(["<intercept>"], np.full((len(task.data), 1), size)))

        n_features = len(task.data.features)
        row = fit.weights.rows(np.array([n_features]))
        intercepts = size * np.bincount(row.labels, row.values, row.n_labels)
        kept = _of_new_classes(intercepts, task.data, known)
        own_rows = np.arange(n_features)
        change = None if fit.change is None else fit.change.rows(own_rows).plus(kept)
        return Fit(task, fit.weights.rows(own_rows).plus(kept), change)

    return solve_with_intercepts


def _of_new_classes(intercepts: Reals, data: Dataset, known: Collection[str]) -> Weights:
    """Return the new classes' intercepts, as weights of the model's constant feature."""
    is_old = np.isin(data.labels, list(known))
    new = np.flatnonzero(~is_old)
    values = (intercepts[new] - intercepts[is_old].mean()).round(7)
    constant = np.full(len(new), data.features.get(BIAS))
    return Weights.from_entries((len(data.features), len(data.labels)), constant, new, values)
