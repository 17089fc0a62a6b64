"""From a Dataset, through a solver, to a model."""

from dataclasses import dataclass, replace
from typing import Protocol

from .data.dataset import Dataset, Flags
from .data.schemes import scheme_of
from .errors import DataError, OptionError
from .models.linear import LinearModel
from .solvers.certificate import Solution
from .solvers.control import Control
from .structures.chain import DEFAULT_LOSS, ChainProblem
from .structures.problem import Problem
from .structures.weights import Weights

SOLVERS = ("n-slack", "1-slack")


@dataclass(frozen=True)
class Settings:
    """None takes the prior's value, or else the structure's default."""

    epsilon: float = 0.1
    solver: str = "n-slack"
    seed: int = 0
    threads: int = 1
    loss_scale: float | None = None
    transitions: bool | None = None

    def __post_init__(self) -> None:
        check_positive("epsilon", self.epsilon)
        check_positive("the loss scale", 1 if self.loss_scale is None else self.loss_scale)
        if self.solver not in SOLVERS:
            raise OptionError(f"the solver must be one of {', '.join(SOLVERS)}")
        if self.threads < 1 or not 0 <= self.seed < 1 << 63:
            raise OptionError("threads must be at least 1, and the seed at least 0")


def check_positive(name: str, value: float) -> float:
    if not 1e-30 <= value <= 1e30:
        raise OptionError(f"{name} must be a positive number, from 1e-30 to 1e30, not {value}")
    return float(value)


class Solver(Protocol):
    def solve(self, c: float, epsilon: float) -> Solution:
        """A later call may start from this one's result."""


def make_solver(problem: Problem, settings: Settings, control: Control) -> Solver:
    if settings.solver == "1-slack":
        from .solvers.one_slack import OneSlackSolver

        return OneSlackSolver(problem, settings.seed, control)
    from .solvers.n_slack import NSlackSolver

    return NSlackSolver(problem, settings.seed, control)


@dataclass(frozen=True, eq=False)
class Task:
    """Training data and prior weights, on one numbering of features and labels."""

    data: Dataset
    start: Weights  # w0
    loss_scale: float
    scheme: str | None = None
    allowed: Flags | None = None  # the labels that unknown tokens may have

    @classmethod
    def from_nothing(cls, data: Dataset, settings: Settings) -> "Task":
        structure, template = data.schema.structure, data.schema.template
        transitions = settings.transitions
        if transitions is None:
            transitions = template.transitions if template else True
        start = Weights.zeros(
            len(data.features), len(data.labels), transitions and structure == "chain"
        )
        return cls(data, start, settings.loss_scale or DEFAULT_LOSS[structure], scheme_of(data))

    def solver(self, settings: Settings, control: Control) -> Solver:
        if self.data.unknown is None:
            return self.convex_solver(settings, control)
        from .partial_labels import AlternatingSolver

        return AlternatingSolver(self, settings, control)

    def convex_solver(self, settings: Settings, control: Control) -> Solver:
        problem = ChainProblem(
            self.data, self.start, self.loss_scale, settings.threads, self.allowed
        )
        return make_solver(problem, settings, control)

    def model(self, weights: Weights) -> LinearModel:
        data = self.data
        return LinearModel(
            schema=data.schema,
            labels=data.labels,
            features=data.features,
            scheme=self.scheme,
            weights=weights,
            loss_scale=self.loss_scale,
        )

    def scaled_c(self) -> float:
        """C/n in proportion to loss/‖x‖², so that rescaling features or loss changes nothing."""
        factor = 5 if self.data.schema.structure == "chain" else 1
        c = factor * len(self.data) * self.loss_scale / (self.data.mean_square_norm() or 1)
        return two_digits(min(max(c, 1e-30), 1e30))


def two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def require_two_labels(data: Dataset) -> None:
    if len(data.labels) < 2:
        raise DataError(
            f"only one class occurs ({data.labels[0]!r}); training without a prior needs two",
            data.path,
        )


@dataclass(frozen=True, eq=False)
class Fit:
    model: LinearModel
    solution: Solution


def solution_record(c: float, settings: Settings, solution: Solution) -> dict[str, str]:
    record = {
        "solver": settings.solver,
        "c": repr(c),
        "epsilon": repr(settings.epsilon),
        "seed": settings.seed,
        "passes": solution.passes,
        "rounds": solution.rounds,
        "primal": solution.primal,
        "dual": solution.dual,
        "converged": "no" if solution.stopped_by else "yes",
        "stopped-by": solution.stopped_by,
    }
    return {key: str(value) for key, value in record.items() if value is not None}


def fit(task: Task, c: float, settings: Settings, control: Control) -> Fit:
    """A cold start, so that C and the settings alone reproduce the model."""
    solution = task.solver(settings, control).solve(check_positive("C", c), settings.epsilon)
    weights = Weights.from_table(solution.weights)
    model = task.model(weights)
    model.record.update(examples=str(len(task.data)), **solution_record(c, settings, solution))
    return Fit(model, replace(solution, weights=None))
