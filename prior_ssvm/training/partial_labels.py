"""Training on data in which some tokens have no label, only a set of allowed ones.

    ½‖w − w0‖² + (C/n) Σ_i ( max_y [L_i(y) + w·Ψ(x_i, y)] − max_{y allowed} w·Ψ(x_i, y) )

L counts tokens outside their sets. The second maximum makes this non-convex. Fixing its argmax
gives a convex upper bound that touches it, so imputing and solving in turn lowers it.
"""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

import numpy as np

from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Ids
from ..inference.paths import restricted_search
from ..problems.task import Task
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..solvers.registry import Solver

_MOST_ROUNDS = 8


class AlternatingSolver:
    def __init__(self, task: Task, convex: Callable[[Task], Solver], control: Control) -> None:
        self._task, self._convex, self._control = task, convex, control
        self.imputed = task  # the last convex problem

    def impute(self, weights: Table) -> Ids:
        data, allowed = self._task.data, self._task.allowed
        assert data.unknown is not None and allowed is not None
        structure = data.schema.structure
        if structure.has_own_search:
            own = import_module(f"..problems.{structure.name}", __package__)
            return own.imputed(data, weights, allowed, self._task.limits)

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
        imputed, previous = self.impute(task.w0.table()), np.inf
        for rounds in range(1, _MOST_ROUNDS + 1):  # noqa: B007
            self.imputed = replace(task, data=replace(task.data, targets=imputed))
            solution = self._convex(self.imputed).solve(c, epsilon)
            if solution.stopped_by or previous - solution.dual < c * epsilon / 10:
                break
            before, imputed, previous = imputed, self.impute(solution.weights), solution.dual
            if np.array_equal(before, imputed):
                break
        return replace(solution, rounds=rounds)
