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
_FIRST_PASS_SHARE = 0.8  # of the gaps met in the first pass, which is taken to be left after it
_PATIENCE = 10  # passes without a lower estimate, after which the gap is measured anyway


class _GapForecast:
    """Says from the gaps that sweeps meet when an exact pass is worth its cost."""

    def __init__(self, target: float) -> None:
        self._target = target
        self._overestimate = _OVERESTIMATE
        self._last_met = 0.0
        self._least_met = math.inf
        self._idle_passes = 0
        self.estimate = math.inf

    def add_sweep(self, met: float) -> None:
        """Estimate the gap at the end of a sweep, by carrying its fall on for half a pass."""
        if not self._last_met:
            self.estimate = met * _FIRST_PASS_SHARE
        elif 0 < met < self._last_met:
            self.estimate = met * math.sqrt(met / self._last_met)
        else:
            self.estimate = met

        self._idle_passes = 0 if met < self._least_met else self._idle_passes + 1
        self._least_met = min(self._least_met, met)
        self._last_met = met

    def is_worth_measuring(self) -> bool:
        is_far = self.estimate > self._overestimate * self._target
        return not is_far or self._idle_passes >= _PATIENCE

    def correct(self, gap: float) -> None:
        """Learn from a measured gap that was too wide."""
        self._overestimate = max(0.5, self.estimate / gap)
        self._idle_passes = 0


class NSlackSolver:
    """Each solve starts from the α of the last, rescaled to the new C."""

    def __init__(self, problem: Problem, seed: int, control: Control) -> None:
        self._problem = problem
        self._control = control
        self._c = 1.0
        self._sets = problem.working_sets(self._c, seed, control.stop)

    def solve(self, c: float, epsilon: float) -> Solution:
        sets = self._sets
        control = self._control
        sets.rescale(c / self._c)
        self._c = c

        certificate = Certificate(self._problem, c, epsilon)
        forecast = _GapForecast(certificate.target)
        passes = 0
        while not (reason := control.reason_to_stop(passes) or certificate.stalled()):
            sets.restart_average()
            met = sets.sweep(certificate.target * _IGNORED_SHARE)
            if control.stop.requested:  # so the sweep may have left examples out
                continue

            passes += 1
            has_gained = sets.gain > 0
            self._polish()
            forecast.add_sweep(met)
            control.report(Progress(passes, forecast.estimate, certificate.target))
            if has_gained and not forecast.is_worth_measuring():
                continue

            dual = self._measure(certificate)
            if certificate.holds(dual):
                return self._solution(certificate.weights, certificate.primal, dual, passes, None)
            forecast.correct(certificate.primal - dual)
            if not control.has_limits:
                certificate.forget()  # only a run that ends early could want these weights

        return self._stopped_solution(certificate, passes, reason)

    def _polish(self) -> None:
        """Step without decoding, while that gains more for its work than the whole pass has."""
        sets = self._sets
        gain = sets.gain
        work = sets.work
        for _ in range(_MOST_POLISHES):
            sets.polish()
            if sets.gain * work <= gain * sets.work:
                return
            gain += sets.gain
            work += sets.work

    def _dual(self) -> float:
        distance, drift = self._problem.offset(self._sets.table)
        return self._sets.weighted_loss() - drift - distance / 2

    def _measure(self, certificate: Certificate) -> float:
        """Offer the mean weights to the certificate, and return the dual."""
        weights = self._sets.weights(True)
        dual = self._dual()
        certificate.measure(weights, self._control.abort)
        return dual

    def _stopped_solution(self, certificate: Certificate, passes: int, reason: str) -> Solution:
        """Measure where a stopped run has got to, unless a signal leaves no time for that."""
        abort = self._control.abort
        dual = self._dual() if abort.requested else self._measure(certificate)
        if abort.requested:
            return self._solution(self._sets.table, None, dual, passes, "signal")

        stopped_by = None if certificate.holds(dual) else reason
        return self._solution(certificate.weights, certificate.primal, dual, passes, stopped_by)

    def _solution(
        self, weights: object, primal: float | None, dual: float, passes: int, reason: str | None
    ) -> Solution:
        return Solution(
            weights,
            primal,
            dual,
            passes,
            self._sets.n_support_vectors(),
            stopped_by=reason,
            made_whole_pass=passes > 0 or reason is None,
        )
