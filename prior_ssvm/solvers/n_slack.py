"""n-slack FSMO: the dual with a working set and a budget of C/n for each example.

    D(α) = Σ α (L − w0·δΨ) − ½‖Σ α δΨ‖²,   α ≥ 0,   Σ_y α_iy ≤ C·cost_i/n

The weights offered for the certificate are the mean of the latest iterates. The last one leans
toward the last few examples, so the mean has the lower primal and certifies passes sooner.
"""

import math

from ..problems.problem import Problem
from .certificate import Certificate, Solution
from .control import Control, Progress

_IGNORED_SHARE = 0.1  # of the target gap, which is not worth steps
_MOST_POLISHES = 100
# A sweep meets each example's gap just before its step, at weights that are not averaged, so
# their sum is half a pass old, and runs above the true gap even then. This first guess of the ratio
# is corrected by each measure.
_OVERESTIMATE = 1.4
_PATIENCE = 10  # passes without a lower estimate, after which the gap is measured anyway


class NSlackSolver:
    """Each solve starts from the α of the last, rescaled to the new C."""

    def __init__(self, problem: Problem, seed: int, control: Control) -> None:
        self._problem, self._control = problem, control
        self._sets = problem.working_sets(1.0, seed, control.stop)
        self._c = 1.0

    def _dual(self) -> float:
        distance, drift = self._problem.offset(self._sets.table)
        return self._sets.weighted_loss() - drift - distance / 2

    def _measure(self, certificate: Certificate) -> float:
        """Offer the mean weights, and return the dual."""
        weights = self._sets.weights(True)
        dual = self._dual()
        certificate.measure(weights, self._control.abort)
        return dual

    def _polish(self) -> None:
        """Steps without decoding are cheap: go on while they gain more for their work than the
        pass as a whole has."""
        sets = self._sets
        gain, work = sets.gain, sets.work
        for _ in range(_MOST_POLISHES):
            sets.polish()
            if sets.gain * work <= gain * sets.work:
                return
            gain, work = gain + sets.gain, work + sets.work

    def solve(self, c: float, epsilon: float) -> Solution:
        sets, control = self._sets, self._control
        sets.rescale(c / self._c)
        self._c = c
        certificate = Certificate(self._problem, c, epsilon)
        passes, overestimate = 0, _OVERESTIMATE
        before, least, idle = 0.0, math.inf, 0
        while not (reason := control.reason_to_stop(passes) or certificate.stalled()):
            sets.restart_average()
            met = sets.sweep(certificate.target * _IGNORED_SHARE)
            passes += 1
            gained = sets.gain > 0
            self._polish()
            estimate = met * (math.sqrt(met / before) if 0 < met < before else 1 if before else 0.8)
            before, least, idle = met, min(least, met), 0 if met < least else idle + 1
            control.report(Progress(passes, estimate, certificate.target))
            if estimate > overestimate * certificate.target and gained and idle < _PATIENCE:
                continue
            idle = 0
            dual = self._measure(certificate)
            if certificate.holds(dual):
                break
            overestimate = max(0.5, estimate / (certificate.primal - dual))
            if control.max_passes is None and control.deadline is None:
                certificate.forget()  # only a run that ends early could want these weights
        else:
            dual = self._dual() if control.abort.requested else self._measure(certificate)
            if control.abort.requested:
                return Solution(sets.table, None, dual, passes, sets.n_support_vectors(), "signal")
            reason = None if certificate.holds(dual) else reason
        n_support = sets.n_support_vectors()
        return Solution(certificate.weights, certificate.primal, dual, passes, n_support, reason)
