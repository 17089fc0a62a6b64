"""The two ways to solve a method's Task: for the model that is saved, and for a trial."""

from dataclasses import replace

import numpy as np

from .._native.stop import Stop
from ..models.weights import Weights
from ..problems.task import Fit, Solve, Task
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..solvers.registry import Solver, make_solver
from .config import Config

_DIGITS = (5, 7, 10, 15)


def _solver_for(solved: Task, config: Config, control: Control) -> Solver:
    def convex(task: Task) -> Solver:
        return make_solver(config.solver, task.problem(config.threads), config.seed, control)

    if solved.data.unknown is None:
        return convex(solved)
    from .partial_labels import AlternatingSolver

    return AlternatingSolver(solved, convex, control)


class FinalSolver:
    """Solves from a cold start, so that C and the options alone reproduce the model."""

    solution: Solution  # without its weights
    record: dict[str, str]

    def __init__(self, c: float, config: Config, control: Control) -> None:
        self._c = c
        self._config = config
        self._control = control

    def __call__(self, task: Task) -> Fit:
        solved = task.transformed()
        solver = _solver_for(solved, self._config, self._control)
        solution = solver.solve(self._c, self._config.tolerance)
        solved = getattr(solver, "imputed", solved)
        del solver  # its working sets are large

        if task.is_transformed or task.saves_change:
            fit, solution = self._as_saved(task, solved, solution)
        else:
            fit = Fit(task, Weights.from_table(solution.weights))
        self.solution = replace(solution, weights=None)
        self.record = self._record(task.n_examples)
        return fit

    def _as_saved(self, task: Task, solved: Task, solution: Solution) -> tuple[Fit, Solution]:
        """Return the fit in the data's own coordinates, in as few digits as the certificate allows.

        The primal is measured again, with the very weights that these numbers will give.
        """
        problem = solved.problem(self._config.threads)
        moved = Weights.from_table(solution.weights).plus(solved.w0, -1)
        allowed_gap = self._c * self._config.tolerance
        for digits in _DIGITS:
            fit = _rounded_fit(task, moved, digits)
            if solution.primal is None:  # a signal left no time
                return fit, solution

            weights = task.forward(fit.weights)
            penalty = weights.plus(solved.w0, -1).square_norm() / 2
            primal = penalty + self._c * problem.risk(weights.table(), Stop())
            if solution.stopped_by:
                highest = solution.primal + allowed_gap / 20
            else:
                highest = solution.dual + allowed_gap
            if primal <= highest:
                break
        return fit, replace(solution, primal=primal)

    def _record(self, n_examples: int) -> dict[str, str]:
        solution = self.solution
        record = {
            "examples": n_examples,
            "solver": self._config.solver,
            "c": repr(self._c),
            "epsilon": repr(self._config.tolerance),
            "seed": self._config.seed,
            "passes": solution.passes,
            "rounds": solution.rounds,
            "primal": solution.primal,
            "dual": solution.dual,
            "converged": "no" if solution.stopped_by else "yes",
            "stopped-by": solution.stopped_by,
        }
        return {key: str(value) for key, value in record.items() if value is not None}


def _rounded_fit(task: Task, moved: Weights, digits: int) -> Fit:
    """Round the numbers that will be saved. moved is w − w0 in the solver's coordinates."""
    least = np.abs(moved.values).max(initial=0) * 10.0**-digits
    change = task.backward(moved.with_values(moved.values * (np.abs(moved.values) > least)))
    if task.saves_change:
        change = _rounded(change, task.w0.scaled(0), digits)
        return Fit(task, task.w0.plus(change), change)
    return Fit(task, _rounded(task.w0.plus(change), task.w0, digits))


def _rounded(weights: Weights, start: Weights, digits: int) -> Weights:
    """Round the weights that differ from the start to so many significant digits."""
    table = weights.table()
    table.round_changed(start.table(), digits)
    return Weights.from_table(table)


class TrialSolver:
    """Solves one task for rising Cs. Each may start warm from the last."""

    def __init__(self, config: Config, tolerance: float, control: Control, is_warm: bool) -> None:
        self._config = config
        self._tolerance = tolerance
        self._control = control
        self._is_warm = is_warm
        self._started: tuple[Task, Solver] | None = None
        self._last: tuple[float, Fit] | None = None

    def at(self, c: float, n_examples: int) -> Solve:
        """Return a function that keeps C/n as it is for a task of so many examples."""
        return lambda task: self._solve(task, c * (task.n_examples / n_examples))

    def _solve(self, task: Task, c: float) -> Fit:
        if self._last and self._last[0] == c:  # as for each λ of lin-int
            return self._last[1]
        if self._started is None or not self._is_warm:
            solved = task.transformed()
            self._started = solved, _solver_for(solved, self._config, self._control)
        solved, solver = self._started

        weights = Weights.from_table(solver.solve(c, self._tolerance).weights)
        fit = Fit(task, weights)
        if task.is_transformed or task.saves_change:
            change = task.backward(weights.plus(solved.w0, -1))
            fit = Fit(task, task.w0.plus(change), change)
        self._last = c, fit
        return fit
