"""A user's own structure, written in Python, as a Problem for both solvers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._native import fsmo
from .._native.stop import Stop
from ..data.dataset import Offsets, Reals
from ..system.errors import DataError
from .planes import PlanesByWeights
from .problem import CuttingPlanes, Offset


class Structure(Protocol):
    """What svm-struct asks of its users. The certificate is only as exact as most_violated."""

    size: int

    def psi(self, x: Any, y: Any) -> Any:
        """Ψ(x, y): a NumPy or SciPy vector of that size."""

    def loss(self, y: Any, other: Any) -> float:
        """The cost of answering other where y is right: 0 for y itself, never negative."""

    def most_violated(self, w: Reals, x: Any, y: Any) -> Any:
        """The answer that maximises loss(y, answer) + w·Ψ(x, answer)."""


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


class CustomProblem:
    def __init__(
        self, structure: Structure, xs: Sequence[Any], ys: Sequence[Any], prior: Reals
    ) -> None:
        self._structure, self._xs, self._ys, self.prior = structure, xs, ys, prior
        self.w0_norm, self.n_examples = float(prior @ prior), len(xs)
        if any(structure.loss(y, y) != 0 for y in ys):
            raise DataError("the loss of the right answer must be 0")
        self._gold = [SparseCut.of(self._psi(x, y), 0) for x, y in zip(xs, ys, strict=True)]

    def _psi(self, x: Any, y: Any) -> Reals:
        vector = self._structure.psi(x, y)
        vector = np.array(vector.toarray() if hasattr(vector, "toarray") else vector, float).ravel()
        if vector.shape != self.prior.shape or not np.isfinite(vector).all():
            raise DataError(f"psi must give {len(self.prior)} finite numbers")
        return vector

    def separate(self, weights: Reals, i: int) -> tuple[Reals, float]:
        """δΨ and the loss of example i's most violated answer."""
        view = weights.view()
        view.flags.writeable = False
        answer = self._structure.most_violated(view, self._xs[i], self._ys[i])
        difference, loss = (
            -self._psi(self._xs[i], answer),
            float(self._structure.loss(self._ys[i], answer)),
        )
        difference[self._gold[i].indices] += self._gold[i].values
        if not 0 <= loss < np.inf:
            raise DataError(f"a loss must be finite and not negative, not {loss}")
        return (difference, loss) if loss > weights @ difference else (np.zeros(len(weights)), 0.0)

    def most_violated(self, weights: Reals, stop: Stop) -> tuple[SparseCut, float]:
        total, losses = np.zeros(len(weights)), 0.0
        for i in range(self.n_examples):
            if stop.requested:
                break
            difference, loss = self.separate(weights, i)
            total, losses = total + difference, losses + loss
        cut = SparseCut.of(total / self.n_examples, losses / self.n_examples)
        return cut, cut.loss - cut.dot(weights)

    def risk(self, weights: Reals, stop: Stop) -> float:
        return self.most_violated(weights, stop)[1]

    def combine(
        self, cuts: Sequence[SparseCut], amounts: Reals, with_w0: bool, stop: Stop
    ) -> Reals:
        weights = self.prior * with_w0
        for cut, amount in zip(cuts, amounts, strict=True):
            weights[cut.indices] += amount * cut.values
        return weights

    def products(self, weights: Reals, cuts: Sequence[SparseCut], stop: Stop) -> Reals:
        return np.array([cut.dot(weights) for cut in cuts])

    def offset(self, weights: Reals) -> Offset:
        change = weights - self.prior
        return Offset(float(change @ change), float(self.prior @ change))

    def round_weights(self, weights: Reals, c: float, allowance: float) -> None:
        """These weights are returned as an array, so they keep every digit."""

    def cutting_planes(self) -> CuttingPlanes:
        return PlanesByWeights(self)

    def working_sets(self, c: float, seed: int, stop: Stop) -> "CustomWorkingSets":
        return CustomWorkingSets(self, c, seed, stop)


@dataclass
class _WorkingSet:
    alpha: Reals  # place 0 is the empty cut
    cuts: list[SparseCut] = field(default_factory=lambda: [SparseCut.of(np.zeros(0), 0)])
    gram: Reals = field(default_factory=lambda: np.zeros((1, 1)))

    def add(self, difference: Reals, loss: float) -> None:
        """Cuts without weight make way for the new one."""
        kept = np.flatnonzero(np.append(True, self.alpha[1:] > 0))
        self.cuts = [*(self.cuts[c] for c in kept), SparseCut.of(difference, loss)]
        self.alpha = np.append(self.alpha[kept], 0)
        self.gram = np.pad(self.gram[np.ix_(kept, kept)], (0, 1))
        self.gram[-1] = self.gram[:, -1] = [cut.dot(difference) for cut in self.cuts]


class CustomWorkingSets:
    """Offers the last iterate rather than a mean."""

    def __init__(self, problem: CustomProblem, c: float, seed: int, stop: Stop) -> None:
        self._problem, self._stop, self._random = problem, stop, np.random.default_rng(seed)
        self._sets = [
            _WorkingSet(np.array([c / problem.n_examples])) for _ in range(problem.n_examples)
        ]
        self.table, self.gain, self.work = problem.prior.copy(), 0.0, 0

    def _step(self, cuts: _WorkingSet) -> float:
        g = np.array([cut.loss - cut.dot(self.table) for cut in cuts.cuts])
        gap, before, g_before = float(cuts.alpha @ (g.max() - g)), cuts.alpha.copy(), g.copy()
        fsmo.solve(cuts.gram, g, cuts.alpha, gap / 10, 10 * len(g))
        for cut, change in zip(cuts.cuts, cuts.alpha - before, strict=True):
            self.table[cut.indices] += change * cut.values
        self.gain += float((cuts.alpha - before) @ (g + g_before)) / 2
        return gap

    def _visit(self, decode: bool) -> float:
        self.gain, self.work, total = 0.0, len(self._sets) * (3 if decode else 1), 0.0
        for i in self._random.permutation(len(self._sets)):
            if self._stop.requested:
                break
            if decode:
                self._sets[i].add(*self._problem.separate(self.table, i))
            total += self._step(self._sets[i])
        return total

    def sweep(self, negligible: float) -> float:
        return self._visit(decode=True)

    def polish(self) -> float:
        return self._visit(decode=False)

    def restart_average(self) -> None:
        pass

    def weights(self, averaged: bool) -> Reals:
        cuts = [cut for one in self._sets for cut in one.cuts]
        return self._problem.combine(
            cuts, np.concatenate([one.alpha for one in self._sets]), True, self._stop
        )

    def weighted_loss(self) -> float:
        return sum(float(one.alpha @ [cut.loss for cut in one.cuts]) for one in self._sets)

    def n_support_vectors(self) -> int:
        return sum(int(np.count_nonzero(one.alpha[1:])) for one in self._sets)

    def rescale(self, factor: float) -> None:
        for one in self._sets:
            one.alpha *= factor
        self.table = self.weights(False)
