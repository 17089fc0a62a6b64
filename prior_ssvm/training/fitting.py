"""From a Task, through a solver, to a model."""

from dataclasses import replace

import numpy as np

from .._native.stop import Stop
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..problems.task import Task
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..solvers.registry import Solver, make_solver
from .config import Config
from .partial_labels import AlternatingSolver


def solver_for(task: Task, config: Config, control: Control) -> Solver:
    def convex(task: Task) -> Solver:
        return make_solver(config.solver, task.problem(config.threads), config.seed, control)

    if task.data.unknown is None:
        return convex(task)
    return AlternatingSolver(task, convex, control)


def _rounded(weights: Weights, w0: Weights, digits: int) -> Weights:
    """Those that differ from w0, to so many significant digits."""
    table = weights.table()
    table.round_changed(w0.table(), digits)
    return Weights.from_table(table)


def _as_saved(
    task: Task, solved: Task, c: float, solution: Solution, as_change: bool, config: Config
) -> tuple[Weights, Solution]:
    """w in the data's own coordinates, or w − w0, with as few digits as the certificate allows.

    The primal is measured again, with the very weights that these numbers will give.
    """
    coordinates, w0, problem = task.coordinates, task.w0, solved.problem(config.threads)
    moved = Weights.from_table(solution.weights).plus(solved.w0, -1)
    largest, zero = np.abs(moved.values).max(initial=0), w0.scaled(0)
    for digits in (5, 7, 10, 15):
        kept = np.abs(moved.values) > largest * 10.0**-digits
        change = moved.with_values(moved.values * kept)
        change = coordinates.backward(change) if coordinates else change
        if as_change:
            saved = _rounded(change, zero, digits)
            weights = w0.plus(saved)
            saved = replace(saved, transitions=weights.transitions)
        else:
            saved = weights = _rounded(w0.plus(change), w0, digits)
        if solution.primal is None:  # a signal left no time
            return saved, solution
        weights = task.forward(weights)
        penalty = weights.plus(solved.w0, -1).square_norm() / 2
        primal = penalty + c * problem.risk(weights.table(), Stop())
        target = c * config.tolerance
        allowed = solution.primal + target / 20 if solution.stopped_by else solution.dual + target
        if primal <= allowed:
            break
    return saved, replace(solution, primal=primal)


def fit(
    task: Task, c: float, config: Config, control: Control, as_change: bool = False
) -> tuple[LinearModel, Solution]:
    """A cold start, so that C and the options alone reproduce the model.

    With as_change, the model's weights of features are w − w0.
    """
    solved = task.transformed()
    solver = solver_for(solved, config, control)
    solution, solved = solver.solve(c, config.tolerance), getattr(solver, "imputed", solved)
    del solver
    if task.is_transformed or as_change:
        weights, solution = _as_saved(task, solved, c, solution, as_change, config)
    else:
        weights = Weights.from_table(solution.weights)
    model = task.model(weights)
    record = {
        "examples": len(task.data),
        "solver": config.solver,
        "c": repr(c),
        "epsilon": repr(config.tolerance),
        "seed": config.seed,
        "passes": solution.passes,
        "rounds": solution.rounds,
        "primal": solution.primal,
        "dual": solution.dual,
        "converged": "no" if solution.stopped_by else "yes",
        "stopped-by": solution.stopped_by,
    }
    model.record.update({key: str(value) for key, value in record.items() if value is not None})
    return model, replace(solution, weights=None)
