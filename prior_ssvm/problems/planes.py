"""Cutting planes for any structure that can build its weights from cuts."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from .._native.stop import Stop
from ..data.dataset import Reals


class CutsAndWeights(Protocol):
    """The three steps that a structure writes for the 1-slack solver."""

    def most_violated(self, weights: Any, stop: Stop) -> tuple[Any, float]:
        """Return the cut that attains the risk, and the risk."""

    def combine(self, cuts: Sequence[Any], amounts: Reals, with_w0: bool, stop: Stop) -> Any:
        """Return Σ amount × a as new weights, plus w0 if asked."""

    def products(self, weights: Any, cuts: Sequence[Any], stop: Stop) -> Reals:
        """Return w·a for each cut."""


class PlanesByWeights:
    """Gives `CuttingPlanes` by building the weights for each question."""

    def __init__(self, problem: CutsAndWeights) -> None:
        self._problem = problem

    def most_violated(self, cuts: Sequence[Any], amounts: Reals, stop: Stop) -> tuple[Any, float]:
        return self._problem.most_violated(self.weights(cuts, amounts, stop), stop)

    def products(self, cut: Any, cuts: Sequence[Any], stop: Stop) -> Reals:
        vector = self._problem.combine([cut], np.ones(1), False, stop)
        return self._problem.products(vector, cuts, stop)

    def weights(self, cuts: Sequence[Any], amounts: Reals, stop: Stop) -> Any:
        return self._problem.combine(cuts, amounts, True, stop)
