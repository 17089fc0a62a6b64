"""Training on data in which some tokens have no label, only a set of allowed ones.

    ½‖w − w0‖² + (C/n) Σ_i ( max_y [L_i(y) + w·Ψ(x_i, y)] − max_{y allowed} w·Ψ(x_i, y) )

L counts tokens outside their sets. The second maximum makes this non-convex. Fixing its argmax
gives a convex upper bound that touches it, so imputing and solving in turn lowers it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ._kernels.table import Table
from .data.dataset import Dataset, Flags, Ids, label_order
from .data.schemes import marks_entities, split_tag
from .decoding import restricted_search
from .errors import DataError
from .solvers.certificate import Solution
from .solvers.control import Control
from .structures.chain import unlabelled_corpus
from .training import Settings, Task

_MOST_ROUNDS = 8


def mark_unknown(data: Dataset, unknown_label: str) -> Dataset:
    if unknown_label not in data.labels:
        return data
    given = [label for label in data.labels if label != unknown_label]
    if not given:
        raise DataError(
            f"every label is {unknown_label!r}, so there is nothing to learn", data.path
        )
    stand_in = "O" if marks_entities(given) else given[0]
    renamed = [stand_in if label == unknown_label else label for label in data.labels]
    marked = replace(data, unknown=data.gold == data.labels.index(unknown_label))
    return marked.labelled_by(label_order(list(set(renamed))), renamed)


def allowed_labels(labels: Sequence[str], complete_types: Sequence[str], path: str | None) -> Flags:
    """Types that were marked everywhere cannot hide under an unknown label."""
    kinds = [split_tag(label)[1] or label for label in labels]
    for kind in complete_types:
        if kind not in kinds:
            raise DataError(f"--complete-types names {kind!r}, but no label has that type", path)
    allowed = np.array([kind not in complete_types for kind in kinds])
    if not allowed.any():
        raise DataError("--complete-types leaves no label for the unknown tokens", path)
    return allowed


class AlternatingSolver:
    def __init__(self, task: Task, settings: Settings, control: Control) -> None:
        self._task, self._settings, self._control = task, settings, control

    def impute(self, weights: Table) -> Ids:
        data, allowed = self._task.data, self._task.allowed
        assert data.unknown is not None and allowed is not None
        pins = np.where(data.unknown, np.int32(-1), data.gold)
        corpus = unlabelled_corpus(data, weights)
        search = restricted_search(weights, corpus, pins, allowed, stop=self._control.abort)
        labels = search.run(1, False)[0][:, 0]
        # An interrupted search leaves tokens without a label.
        return np.where(labels >= 0, labels, np.where(pins >= 0, pins, allowed.argmax())).astype(
            np.int32
        )

    def solve(self, c: float, epsilon: float) -> Solution:
        task = self._task
        imputed, previous = self.impute(task.start.table()), np.inf
        for rounds in range(1, _MOST_ROUNDS + 1):  # noqa: B007
            convex = replace(task, data=replace(task.data, targets=imputed))
            solution = convex.convex_solver(self._settings, self._control).solve(c, epsilon)
            if solution.stopped_by or previous - solution.dual < c * epsilon / 10:
                break
            before, imputed, previous = imputed, self.impute(solution.weights), solution.dual
            if np.array_equal(before, imputed):
                break
        return replace(solution, rounds=rounds)
