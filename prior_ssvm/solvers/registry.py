"""The structural solvers by name."""

from typing import Protocol

from ..problems.problem import Problem
from .certificate import Solution
from .control import Control

SOLVERS = ("n-slack", "1-slack")


class Solver(Protocol):
    def solve(self, c: float, epsilon: float) -> Solution:
        """A later call may start from this one's result."""


def make_solver(name: str, problem: Problem, seed: int, control: Control) -> Solver:
    if name == "1-slack":
        from .one_slack import OneSlackSolver

        return OneSlackSolver(problem, seed, control)
    from .n_slack import NSlackSolver

    return NSlackSolver(problem, seed, control)
