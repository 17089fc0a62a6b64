"""From a Task, through a solver, to a model."""

from dataclasses import replace

from ..models.linear import LinearModel
from ..models.weights import Weights
from ..problems.task import Task
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..solvers.registry import Solver, make_solver
from .config import Config


def solver_for(task: Task, config: Config, control: Control) -> Solver:
    def convex(task: Task) -> Solver:
        return make_solver(config.solver, task.problem(config.threads), config.seed, control)

    if task.data.unknown is None:
        return convex(task)
    from .partial_labels import AlternatingSolver

    return AlternatingSolver(task, convex, control)


def fit(task: Task, c: float, config: Config, control: Control) -> tuple[LinearModel, Solution]:
    """A cold start, so that C and the options alone reproduce the model."""
    solution = solver_for(task, config, control).solve(c, config.tolerance)
    model = task.model(Weights.from_table(solution.weights))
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
