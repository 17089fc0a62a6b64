"""The 1-slack cutting-plane method with FSMO (Lee & Jang 2011, Algorithms 1 and 2).

    D(α) = Σ α_c (l_c − w0·a_c) − ½‖Σ α_c a_c‖²,   α ≥ 0,   Σ α ≤ C

Each cut is taken on the line from the best weights so far to the working set's solution. By
convexity such a cut either removes that solution or improves the best weights, and it avoids
the wild swings that cost the plain method most of its passes.

All of these weights are sums of cuts, so the solver holds them as amounts of each cut, and takes
their norms from the Gram matrix. It builds real weights only for the certificate.
"""

import math
from typing import Any

import numpy as np

from .._native import fsmo
from .._native.stop import Stop
from ..data.dataset import Reals
from ..problems.problem import Problem
from .certificate import Certificate, Solution
from .control import Control, Progress

_STEP = 0.2  # of the way along that line
_IDLE_PASSES = 30  # without any α, after which a cut may be dropped
_NEGLIGIBLE_SHARE = 0.01  # of the gap, by which dropping a cut may move the best primal
_WORKING_GAP_SHARE = 0.05  # of the gap, to which the working set is solved
_FSMO_ROUNDS = 20  # between which a stop is heeded
_FSMO_ROUND_WORK = 1_000_000  # steps times cuts


class _WorkingSet:
    """The cuts, their Gram matrix, and two points among their sums.

    Place 0 of every array is the empty cut, which holds the unspent part of C.
    """

    def __init__(self) -> None:
        self.cuts: list[Any] = []
        self.alpha = np.ones(1)
        self.best = np.ones(1)  # the amounts that give the lowest primal so far
        self._gram = np.zeros((1, 1))
        self._linear = np.zeros(1)  # l − w0·a
        self._idle_passes = np.zeros(1, int)

    def terms(self, point: Reals) -> tuple[list[Any], Reals]:
        """Return the cuts that a point uses, and their amounts."""
        used = np.flatnonzero(point[1:])
        return [self.cuts[c] for c in used], point[1:][used]

    def penalty(self, point: Reals) -> float:
        """Return ½‖w − w0‖² at a point."""
        return float((point * self._times_gram(point)).sum()) / 2

    def dual(self) -> float:
        return float((self.alpha * (self._linear + self._gradient())).sum()) / 2

    def add(self, cut: Any, products: Reals, point: Reals, risk: float) -> None:
        """Add the cut that attains the risk at a point, given its products with all, itself last.

        At that point risk = l − w·a, which gives l − w0·a without another pass.
        """
        row = np.append(0, products)
        self.cuts.append(cut)
        self._gram = np.pad(self._gram, (0, 1))
        self._gram[-1] = row
        self._gram[:, -1] = row
        self._linear = np.append(self._linear, risk + (point * row[:-1]).sum())

        self.alpha = np.append(self.alpha, 0)
        self.best = np.append(self.best, 0)
        self._idle_passes = np.append(self._idle_passes, 0)

    def is_cut_off(self) -> bool:
        """Say whether the newest cut is violated more than any other at α."""
        gradient = self._gradient()
        return bool(gradient[-1] > gradient[:-1].max())

    def solve(self, tolerance: float, stop: Stop) -> None:
        """Raise the dual by FSMO, until its gap within these cuts is at most the tolerance."""
        steps = _FSMO_ROUND_WORK // len(self.alpha)
        for _ in range(_FSMO_ROUNDS):
            gap = fsmo.solve(self._gram, self._gradient(), self.alpha, tolerance, steps)
            if gap <= tolerance or stop.requested:
                return

    def drop_idle(self, negligible: float) -> None:
        """Drop the cuts that have long had no α, and have at most this share in the best point."""
        self._idle_passes = np.where(self.alpha > 0, 0, self._idle_passes + 1)
        is_needed = self.best > negligible * self.best[1:].sum()
        kept = (self._idle_passes < _IDLE_PASSES) | is_needed
        kept[0] = True
        if kept.all():
            return

        self.cuts = [self.cuts[c] for c in np.flatnonzero(kept[1:])]
        self._gram = np.ascontiguousarray(self._gram[np.ix_(kept, kept)])
        self._linear = self._linear[kept]
        self._idle_passes = self._idle_passes[kept]
        self.alpha = self.alpha[kept]
        self.best = self.best[kept]

    def _gradient(self) -> Reals:
        return self._linear - self._times_gram(self.alpha)

    def _times_gram(self, point: Reals) -> Reals:
        # BLAS would sum in an order that depends on its threads.
        return np.einsum("cd,d->c", self._gram, point)


class OneSlackSolver:
    """Each solve starts from the cuts and α of the last, rescaled to the new C."""

    def __init__(self, problem: Problem, seed: int, control: Control) -> None:
        self._problem = problem
        self._control = control
        self._planes = problem.cutting_planes()
        self._set = _WorkingSet()
        self._best_primal = math.inf
        self._step = _STEP

    def solve(self, c: float, epsilon: float) -> Solution:
        working = self._set
        control = self._control
        working.alpha *= c / working.alpha.sum()
        working.best = working.alpha.copy()
        self._best_primal = math.inf
        self._step = _STEP

        certificate = Certificate(self._problem, c, epsilon)
        passes = 0
        while not (reason := control.reason_to_stop(passes) or certificate.stalled()):
            if not self._add_cut(certificate):
                continue

            passes += 1
            gap = max(self._best_primal - working.dual(), certificate.target)
            working.solve(_WORKING_GAP_SHARE * gap, control.stop)
            dual = working.dual()
            control.report(Progress(passes, self._best_primal - dual, certificate.target))

            if certificate.would_hold(self._best_primal, dual):
                self._measure_best(certificate)
                if certificate.holds(dual):
                    return self._solution(certificate, passes, None)
            working.drop_idle(_NEGLIGIBLE_SHARE * gap / max(self._best_primal, gap))

        if not control.abort.requested:
            self._measure_best(certificate)
        if certificate.holds(working.dual()):
            return self._solution(certificate, passes, None)
        return self._solution(certificate, passes, "signal" if control.abort.requested else reason)

    def _add_cut(self, certificate: Certificate) -> bool:
        """Make a pass at the next point on the line, and add its cut. Returns False if stopped."""
        working = self._set
        stop = self._control.stop
        point = working.best + self._step * (working.alpha - working.best)
        cut, risk = self._planes.most_violated(*working.terms(point), stop)
        if stop.requested:
            return False

        primal = certificate.primal_of(working.penalty(point), risk)
        has_improved = primal <= self._best_primal
        if has_improved:
            working.best = point
            self._best_primal = primal

        products = self._planes.products(cut, [*working.cuts, cut], stop)
        if stop.requested:
            return False
        working.add(cut, products, point, risk)

        # Rounding and dropped cuts blur the argument from convexity. A full step is the plain
        # method, which always makes progress.
        self._step = _STEP if has_improved or working.is_cut_off() else 1.0
        return True

    def _best_weights(self, stop: Stop) -> Any:
        return self._planes.weights(*self._set.terms(self._set.best), stop)

    def _measure_best(self, certificate: Certificate) -> None:
        """Offer the best point to the certificate, whose primal then replaces the solver's own."""
        abort = self._control.abort
        certificate.measure(self._best_weights(abort), abort)
        self._best_primal = certificate.primal

    def _solution(self, certificate: Certificate, passes: int, reason: str | None) -> Solution:
        working = self._set
        is_measured = certificate.weights is not None
        return Solution(
            certificate.weights if is_measured else self._best_weights(Stop()),
            certificate.primal if is_measured else None,
            working.dual(),
            passes,
            int(np.count_nonzero(working.alpha[1:])),
            stopped_by=reason,
            # The best weights can still be w0 after several passes.
            made_whole_pass=reason is None or (passes > 0 and bool(working.best[1:].any())),
        )
