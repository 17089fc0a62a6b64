"""The 1-slack cutting-plane method with FSMO (Lee & Jang 2011, Algorithms 1 and 2).

    D(α) = Σ α_c (l_c − w0·a_c) − ½‖Σ α_c a_c‖²,   α ≥ 0,   Σ α ≤ C

Each cut is taken on the line from the best weights so far to the working set's solution. By
convexity such a cut either removes that solution or improves the best weights, and it avoids
the wild swings that cost the plain method most of its passes.
"""

import numpy as np

from .._native import fsmo
from ..data.dataset import Reals
from ..problems.problem import Cut, Problem
from .certificate import Certificate, Solution
from .control import Control, Progress

_IDLE_PASSES = 30
_STEP = 0.2  # of the way along that line


class OneSlackSolver:
    """Each solve starts from the cuts and α of the last, rescaled to the new C.

    Place 0 of every array is the empty cut, which holds the unspent part of C.
    """

    def __init__(self, problem: Problem, seed: int, control: Control) -> None:
        self._problem, self._control = problem, control
        self._w0 = problem.combine([], np.zeros(0), True, control.abort)
        self._cuts: list[Cut] = []
        self._gram = np.zeros((1, 1))
        self._linear = np.zeros(1)  # l − w0·a
        self._alpha = np.ones(1)
        self._best = np.ones(1)  # the α of the weights with the lowest primal
        self._idle = np.zeros(1, int)

    def _weights(self, alpha: Reals) -> object:
        used = np.flatnonzero(alpha[1:])
        cuts = [self._cuts[c] for c in used]
        return self._problem.combine(cuts, alpha[1:][used], True, self._control.abort)

    def _gradient(self) -> Reals:
        return self._linear - np.einsum("cd,d->c", self._gram, self._alpha)

    def _dual(self) -> float:
        return float((self._alpha * (self._linear + self._gradient())).sum()) / 2

    def _add(self, cut: Cut) -> None:
        """Grow the Gram matrix by a row."""
        problem, stop = self._problem, self._control.stop
        vector = problem.combine([cut], np.ones(1), False, stop)
        row = np.append(0, problem.products(vector, [*self._cuts, cut], stop))
        drift = problem.products(self._w0, [cut], stop)[0] if problem.w0_norm else 0
        if stop.requested:
            return
        self._cuts.append(cut)
        self._gram = np.pad(self._gram, (0, 1))
        self._gram[-1] = self._gram[:, -1] = row
        self._linear = np.append(self._linear, cut.loss - drift)
        self._alpha, self._best = np.append(self._alpha, 0), np.append(self._best, 0)
        self._idle = np.append(self._idle, 0)

    def _drop_idle(self, negligible: float) -> None:
        self._idle = np.where(self._alpha > 0, 0, self._idle + 1)
        kept = (self._idle < _IDLE_PASSES) | (self._best > negligible * self._best[1:].sum())
        kept[0] = True
        if not kept.all():
            self._cuts = [cut for cut, keep in zip(self._cuts, kept[1:], strict=True) if keep]
            self._gram = np.ascontiguousarray(self._gram[np.ix_(kept, kept)])
            self._linear, self._idle = self._linear[kept], self._idle[kept]
            self._alpha, self._best = self._alpha[kept], self._best[kept]

    def _solve_working_set(self, tolerance: float) -> None:
        for _ in range(20):
            steps = 20_000_000 // len(self._alpha) // 20
            left = fsmo.solve(self._gram, self._gradient(), self._alpha, tolerance, steps)
            if left <= tolerance or self._control.stop.requested:
                return

    def solve(self, c: float, epsilon: float) -> Solution:
        problem, control = self._problem, self._control
        self._alpha *= c / self._alpha.sum()
        self._best = self._alpha.copy()
        certificate = Certificate(problem, c, epsilon)
        passes, step, reason = 0, _STEP, None
        while not reason:
            point = self._best + step * (self._alpha - self._best)
            weights = self._weights(point)
            # Weights that are far from being saved are not worth rounding.
            if control.has_limits or certificate.primal - self._dual() < 1.5 * certificate.target:
                penalty = certificate.prepare(weights)
            else:
                penalty = problem.offset(weights).distance / 2
            cut, risk = problem.most_violated(weights, control.abort)
            if control.abort.requested:
                reason = "signal"
                break
            passes += 1
            improved = certificate.offer(weights, penalty, risk) == certificate.primal
            if improved:
                self._best = point
            self._add(cut)
            g = self._gradient()
            # Rounding and dropped cuts blur the argument from convexity. A full step is the
            # plain method, which always makes progress.
            step = _STEP if improved or g[-1] > g[:-1].max() else 1.0
            gap = max(certificate.primal - self._dual(), certificate.target)
            self._solve_working_set(0.05 * gap)
            self._drop_idle(0.01 * gap / max(certificate.primal, gap))
            dual = self._dual()
            control.report(Progress(passes, certificate.primal - dual, certificate.target))
            if certificate.holds(dual):
                break
            reason = control.reason_to_stop(passes) or certificate.stalled()
        n_support = int(np.count_nonzero(self._alpha[1:]))
        return Solution(
            self._w0 if certificate.weights is None else certificate.weights,
            None if certificate.weights is None else certificate.primal,
            self._dual(),
            passes,
            n_support,
            stopped_by=reason,
            # The best weights can still be w0 after several passes.
            made_whole_pass=reason is None or (passes > 0 and bool(self._best[1:].any())),
        )
