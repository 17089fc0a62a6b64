"""A user's own structure, written in Python, as a Problem for both solvers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._native import fsmo
from .._native.stop import Stop
from ..data.dataset import Offsets, Reals
from ..system.errors import DataError
from .planes import PlanesByWeights
from .problem import CuttingPlanes, Offset

_STEP_SHARE = 0.1  # of its gap, at which a visit to an example ends
_STEPS_PER_CUT = 10  # the most that FSMO takes in a visit
_DECODING_WORK = 3  # of a visit that decodes, where one that only steps has 1


class Structure(Protocol):
    """What svm-struct asks of its users. The certificate is only as exact as `most_violated`."""

    size: int

    def psi(self, x: Any, y: Any) -> Any:
        """Return Ψ(x, y), as a NumPy or SciPy vector of that size."""

    def loss(self, y: Any, other: Any) -> float:
        """Return the cost of answering `other` where y is right: 0 for y, and never negative."""

    def most_violated(self, w: Reals, x: Any, y: Any) -> Any:
        """Return the answer that maximises loss(y, answer) + w·Ψ(x, answer)."""


class SparseCut(NamedTuple):
    indices: Offsets
    values: Reals
    loss: float

    @classmethod
    def of(cls, vector: Reals, loss: float) -> "SparseCut":
        indices = np.flatnonzero(vector)
        return cls(indices, vector[indices], loss)

    def dot(self, vector: Reals) -> float:
        return float(vector[self.indices] @ self.values)

    def violation(self, weights: Reals) -> float:
        return self.loss - self.dot(weights)


class CustomProblem:
    """Its weights are a plain vector."""

    def __init__(
        self, structure: Structure, xs: Sequence[Any], ys: Sequence[Any], prior: Reals
    ) -> None:
        self._structure = structure
        self._xs = xs
        self._ys = ys
        self.n_examples = len(xs)
        self.prior = prior
        self.w0_norm = float(prior @ prior)

        if any(structure.loss(y, y) != 0 for y in ys):
            raise DataError("the loss of the right answer must be 0")
        self._gold = [SparseCut.of(self._psi(x, y), 0) for x, y in zip(xs, ys, strict=True)]

    def separate(self, weights: Reals, i: int) -> tuple[Reals, float]:
        """Return δΨ and the loss of example i's most violated answer, or zeros if none is."""
        read_only = weights.view()
        read_only.flags.writeable = False
        answer = self._structure.most_violated(read_only, self._xs[i], self._ys[i])

        difference = -self._psi(self._xs[i], answer)
        difference[self._gold[i].indices] += self._gold[i].values
        loss = float(self._structure.loss(self._ys[i], answer))
        if not 0 <= loss < np.inf:
            raise DataError(f"a loss must be finite and not negative, not {loss}")

        if loss > weights @ difference:
            return difference, loss
        return np.zeros(len(weights)), 0.0

    def risk(self, weights: Reals, stop: Stop) -> float:
        _, risk = self.most_violated(weights, stop)
        return risk

    def most_violated(self, weights: Reals, stop: Stop) -> tuple[SparseCut, float]:
        total_difference = np.zeros(len(weights))
        total_loss = 0.0
        for i in range(self.n_examples):
            if stop.requested:
                break
            difference, loss = self.separate(weights, i)
            total_difference += difference
            total_loss += loss

        cut = SparseCut.of(total_difference / self.n_examples, total_loss / self.n_examples)
        return cut, cut.violation(weights)

    def combine(
        self, cuts: Sequence[SparseCut], amounts: Reals, with_w0: bool, stop: Stop
    ) -> Reals:
        weights = self.prior.copy() if with_w0 else np.zeros(len(self.prior))
        for cut, amount in zip(cuts, amounts, strict=True):
            weights[cut.indices] += amount * cut.values
        return weights

    def products(self, weights: Reals, cuts: Sequence[SparseCut], stop: Stop) -> Reals:
        return np.array([cut.dot(weights) for cut in cuts])

    def offset(self, weights: Reals) -> Offset:
        change = weights - self.prior
        return Offset(float(change @ change), float(self.prior @ change))

    def round_weights(self, weights: Reals, c: float, allowance: float) -> None:
        """Keep every digit, since these weights are returned as an array."""

    def cutting_planes(self) -> CuttingPlanes:
        return PlanesByWeights(self)

    def working_sets(self, c: float, seed: int, stop: Stop) -> "CustomWorkingSets":
        return CustomWorkingSets(self, c, seed, stop)

    def _psi(self, x: Any, y: Any) -> Reals:
        given = self._structure.psi(x, y)
        if hasattr(given, "toarray"):
            given = given.toarray()

        vector = np.array(given, float).ravel()
        if vector.shape != self.prior.shape or not np.isfinite(vector).all():
            raise DataError(f"psi must give {len(self.prior)} finite numbers")
        return vector


class _WorkingSet:
    """One example's cuts. Place 0 is the empty cut, which holds the unspent budget."""

    def __init__(self, budget: float) -> None:
        self.cuts = [SparseCut.of(np.zeros(0), 0)]
        self.alpha = np.array([budget])
        self.gram = np.zeros((1, 1))

    def add(self, difference: Reals, loss: float) -> None:
        """Add a cut, in place of those that have no α."""
        kept = np.flatnonzero(np.append(True, self.alpha[1:] > 0))
        self.cuts = [*(self.cuts[c] for c in kept), SparseCut.of(difference, loss)]
        self.alpha = np.append(self.alpha[kept], 0)

        products = [cut.dot(difference) for cut in self.cuts]
        self.gram = np.pad(self.gram[np.ix_(kept, kept)], (0, 1))
        self.gram[-1] = products
        self.gram[:, -1] = products


class CustomWorkingSets:
    """The n-slack dual, of which only the latest α is offered."""

    def __init__(self, problem: CustomProblem, c: float, seed: int, stop: Stop) -> None:
        self._problem = problem
        self._stop = stop
        self._random = np.random.default_rng(seed)
        self._sets = [_WorkingSet(c / problem.n_examples) for _ in range(problem.n_examples)]

        self.table = problem.prior.copy()
        self.gain = 0.0
        self.work = 0

    def sweep(self, negligible: float) -> float:
        self.work = _DECODING_WORK * len(self._sets)
        return self._visit_all(decode=True)

    def polish(self) -> float:
        self.work = len(self._sets)
        return self._visit_all(decode=False)

    def restart_average(self) -> None:
        """Do nothing, since no mean is kept."""

    def weights(self, averaged: bool) -> Reals:
        cuts = [cut for working in self._sets for cut in working.cuts]
        alpha = np.concatenate([working.alpha for working in self._sets])
        return self._problem.combine(cuts, alpha, True, self._stop)

    def weighted_loss(self) -> float:
        total = 0.0
        for working in self._sets:
            total += float(working.alpha @ [cut.loss for cut in working.cuts])
        return total

    def n_support_vectors(self) -> int:
        return sum(int(np.count_nonzero(working.alpha[1:])) for working in self._sets)

    def rescale(self, factor: float) -> None:
        for working in self._sets:
            working.alpha *= factor
        self.table = self.weights(False)

    def _visit_all(self, decode: bool) -> float:
        """Step the examples in a new order, and return the sum of their gaps."""
        self.gain = 0.0
        total = 0.0
        for i in self._random.permutation(len(self._sets)):
            if self._stop.requested:
                break
            if decode:
                self._sets[i].add(*self._problem.separate(self.table, i))
            total += self._step(self._sets[i])
        return total

    def _step(self, working: _WorkingSet) -> float:
        """Run FSMO within one example, and return the gap that it had."""
        alpha_before = working.alpha.copy()
        gradient_before = np.array([cut.violation(self.table) for cut in working.cuts])
        gap = float(alpha_before @ (gradient_before.max() - gradient_before))

        gradient = gradient_before.copy()
        most_steps = _STEPS_PER_CUT * len(working.cuts)
        fsmo.solve(working.gram, gradient, working.alpha, _STEP_SHARE * gap, most_steps)

        changes = working.alpha - alpha_before
        for cut, change in zip(working.cuts, changes, strict=True):
            self.table[cut.indices] += change * cut.values
        self.gain += float(changes @ (gradient + gradient_before)) / 2
        return gap
