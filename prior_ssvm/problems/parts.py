"""What the solvers see of a structure whose Ψ is a sum of parts, as csrc/parts defines them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._native.part_sets import PartSets
from .._native.parts import Cut, Search
from .._native.stop import Stop
from ..data.dataset import Reals
from ..system.resources import ordered_map
from .planes import PlanesByWeights
from .table_problem import TableProblem

_LEAST_SHARE = 500  # examples that are worth a thread


class PartsProblem(TableProblem):
    """A subclass gives the search for its argmax."""

    def search(self, weights: Any) -> Search:
        """Return a search of the labelled data with these weights, for one thread."""
        raise NotImplementedError

    def zeros(self) -> Any:
        """Return weights of w0's shape that are all zero."""
        raise NotImplementedError

    def risk(self, weights: Any, stop: Stop) -> float:
        n_examples = len(self._shares)
        threads = min(self._threads, 1 + n_examples // _LEAST_SHARE)
        ranges = pairwise(np.linspace(0, n_examples, threads + 1).astype(int).tolist())
        found = ordered_map(
            lambda ends: self.search(weights).violations(*ends, stop), ranges, threads
        )
        return self._mean(np.concatenate(list(found)))

    def cutting_planes(self) -> PlanesByWeights:
        return PlanesByWeights(self)

    def most_violated(self, weights: Any, stop: Stop) -> tuple[Cut, float]:
        cut = Cut()
        violations = self.search(weights).violations(0, len(self._shares), stop, cut)
        return cut, self._mean(violations)

    def combine(self, cuts: Sequence[Cut], amounts: Reals, with_w0: bool, stop: Stop) -> Any:
        weights = self._w0.copy() if with_w0 else self.zeros()
        self.search(weights).add_cuts(cuts, amounts, self._shares, stop)
        return weights

    def products(self, weights: Any, cuts: Sequence[Cut], stop: Stop) -> Reals:
        return self.search(weights).products(cuts, self._shares, stop)

    def working_sets(self, c: float, seed: int, stop: Stop) -> "Labellings":
        return Labellings(self, self._w0, c * self._shares, seed, stop)


class Labellings:
    """The n-slack dual. One thread takes every step, so the result is the same with any number."""

    def __init__(
        self, problem: PartsProblem, w0: Any, budgets: Reals, seed: int, stop: Stop
    ) -> None:
        self.table = w0.copy()  # which the steps change
        self._w0 = w0
        self._problem = problem
        self._sets = PartSets(problem.search(self.table), budgets, stop)
        self._n_examples = len(budgets)
        self._random = np.random.PCG64(seed)
        self._negligible = 0.0

    @property
    def gain(self) -> float:
        return self._sets.gain

    @property
    def work(self) -> int:
        return self._sets.work

    def _shuffled(self) -> np.ndarray:
        return np.argsort(self._random.random_raw(self._n_examples), kind="stable")

    def sweep(self, negligible: float) -> float:
        self._negligible = negligible / self._n_examples
        return self._sets.visit(self._shuffled(), True, self._negligible)

    def polish(self) -> float:
        return self._sets.visit(self._shuffled(), False, self._negligible)

    def restart_average(self) -> None:
        self._sets.restart_average()

    def weights(self, averaged: bool) -> Any:
        """Sum them afresh, which clears what rounding left of the steps that were undone."""
        weights = self._w0.copy()
        self._sets.add_to(self._problem.search(weights), 1, -1 if averaged else 0)
        return weights

    def weighted_loss(self) -> float:
        return self._sets.weighted_loss()

    def n_support_vectors(self) -> int:
        return self._sets.n_support_vectors()

    def rescale(self, factor: float) -> None:
        self._sets.rescale(factor)
