"""Train with your own Ψ, loss and argmax, as in svm-struct.

Provisional: unlike the rest of the API, this module may change between releases.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .problems.custom import CustomProblem, Structure
from .solvers.control import Control
from .solvers.registry import make_solver
from .system.errors import DataError
from .training.config import Config

__all__ = ["Result", "Structure", "fit"]


class Result(NamedTuple):
    weights: NDArray[np.float64]
    primal: float
    dual: float
    passes: int
    converged: bool


def fit(
    structure: Structure,
    xs: Sequence[Any],
    ys: Sequence[Any],
    *,
    C: float,
    prior: ArrayLike | None = None,
    epsilon: float = 0.1,
    solver: Literal["n-slack", "1-slack"] = "n-slack",
    seed: int = 0,
    max_passes: int | None = None,
) -> Result:
    """Minimise ½‖w − prior‖² + (C/n) Σ max_y [loss − w·δΨ], to a duality gap of C·epsilon."""
    start = np.zeros(structure.size) if prior is None else np.array(prior, float)
    if start.shape != (structure.size,) or not np.isfinite(start).all():
        raise DataError(f"the prior must be {structure.size} finite numbers")
    if not 0 < len(xs) == len(ys):
        raise DataError("xs and ys must be of one length, and not empty")

    problem = CustomProblem(structure, xs, ys, start)
    config = Config(c=(C,), epsilon=epsilon, solver=solver, seed=seed, max_passes=max_passes)
    engine = make_solver(config.solver, problem, config.seed, Control(config.max_passes))
    solution = engine.solve(config.c[0], config.tolerance)

    assert solution.primal is not None
    return Result(
        weights=solution.weights,
        primal=solution.primal,
        dual=solution.dual,
        passes=solution.passes,
        converged=solution.stopped_by is None,
    )
