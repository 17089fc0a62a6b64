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
from ..inference.paths import FREE, restricted_search
from ..problems.task import Task
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..solvers.registry import Solver

_MOST_ROUNDS = 8


class AlternatingSolver:
    def __init__(self, task: Task, convex: Callable[[Task], Solver], control: Control) -> None:
        self._task = task
        self._convex = convex
        self._control = control
        self.imputed = task  # the convex problem that the solution is for

    def solve(self, c: float, epsilon: float) -> Solution:
        labels = self._impute(self._task.w0.table())
        self.imputed, solution = self._round(labels, c, epsilon)
        rounds = 1
        while rounds < _MOST_ROUNDS and not solution.stopped_by:
            labels = self._impute(solution.weights)
            if np.array_equal(labels, self.imputed.data.gold):
                break
            task, better = self._round(labels, c, epsilon)
            if not better.made_whole_pass:  # so the last round's weights are the best there are
                solution = replace(solution, stopped_by=better.stopped_by)
                break

            gain = solution.dual - better.dual
            self.imputed = task
            solution = better
            rounds += 1
            if gain < c * epsilon / 10:
                break
        return replace(solution, rounds=rounds)

    def _round(self, labels: Ids, c: float, epsilon: float) -> tuple[Task, Solution]:
        task = replace(self._task, data=replace(self._task.data, targets=labels))
        return task, self._convex(task).solve(c, epsilon)

    def _impute(self, weights: Table) -> Ids:
        """Return the best labels among those that the data allows."""
        data = self._task.data
        allowed = self._task.allowed
        assert data.unknown is not None and allowed is not None
        structure = data.schema.structure
        if structure.has_own_search:
            own = import_module(f"..problems.{structure.name}", __package__)
            return own.imputed(data, weights, allowed, self._task.limits)

        pins = np.where(data.unknown, np.int32(FREE), data.gold)
        corpus = unlabelled_corpus(data, weights)
        search = restricted_search(weights, corpus, pins, allowed, stop=self._control.abort)
        labels = search.run(1, False)[0][:, 0]
        # An interrupted search leaves tokens without a label.
        any_allowed = np.where(data.unknown, allowed.argmax(), data.gold)
        return np.where(labels >= 0, labels, any_allowed).astype(np.int32)
