"""n-slack FSMO: the dual with a working set and a budget of C/n for each example.

    D(α) = Σ α (L − w0·δΨ) − ½‖Σ α δΨ‖²,   α ≥ 0,   Σ_y α_iy ≤ C·cost_i/n

The weights offered for the certificate are the mean over the last pass. The last iterate leans
toward the last few examples, so the mean has the lower primal and certifies passes sooner.
"""

import os
from ..structures.problem import Problem
from .certificate import Certificate, Solution
from .control import Control, Progress

E = lambda k, d: float(os.environ.get(k, d))


class NSlackSolver:
    """Each solve starts from the α of the last, rescaled to the new C."""

    def __init__(self, problem: Problem, seed: int, control: Control) -> None:
        self._problem, self._control = problem, control
        self._sets = problem.working_sets(1.0, seed, control.stop)
        self._c = 1.0

    def _dual(self) -> float:
        distance, drift = self._problem.offset(self._sets.table)
        return self._sets.weighted_loss() - drift - distance / 2

    def _polish(self) -> None:
        """Steps without decoding are cheap: go on while they gain more for their work than the
        pass as a whole has."""
        sets = self._sets
        gain, work = sets.gain, sets.work
        for _ in range(int(E("MP", 100))):
            sets.polish()
            if sets.gain * work <= E("PF", 1) * gain * sets.work:
                return
            gain, work = gain + sets.gain, work + sets.work

    def solve(self, c: float, epsilon: float) -> Solution:
        sets, control = self._sets, self._control
        sets.rescale(c / self._c)
        self._c = c
        certificate = Certificate(self._problem, c, epsilon)
        passes, optimism = 0, E("OP", 2)
        import time; t0 = time.time()
        while not (reason := control.reason_to_stop(passes)):
            sets.restart_average()
            estimate = sets.sweep(epsilon * E("TOL", 0.05))
            passes += 1
            t1 = time.time()
            self._polish()
            t2 = time.time()
            control.report(Progress(passes, estimate, certificate.target))
            if E("DBG", 0):
                d = self._dual()
                gaps = []
                for avg in (False, True):
                    x = Certificate(self._problem, c, epsilon); t3 = time.time(); w = sets.weights(avg); t4 = time.time(); x.measure(w, control.abort); gaps.append(x.primal - d)
                print(passes, f"est {estimate:.1f} dual {d:.1f} gap {gaps[0]:.1f} avg {gaps[1]:.1f} sweep {t1-t0:.3f} polish {t2-t1:.3f} build {t4-t3:.3f} measure {time.time()-t4:.3f} {w.n_bytes>>20}MB")
                t0 = time.time()
                if gaps[1] < certificate.target * E("DBG", 0): optimism = 1e9
                else: continue
            if estimate > optimism * certificate.target and sets.gain > 0:
                continue
            dual = self._dual()
            certificate.measure(sets.weights(True), control.abort)
            if certificate.holds(dual):
                break
            optimism = estimate / (certificate.primal - dual)
        else:
            dual = self._dual()
            if not control.abort.requested:
                certificate.measure(sets.weights(True), control.abort)
            if control.abort.requested:
                return Solution(sets.table, None, dual, passes, sets.n_support_vectors(), "signal")
            reason = None if certificate.holds(dual) else reason
        n_support = sets.n_support_vectors()
        return Solution(certificate.weights, certificate.primal, dual, passes, n_support, reason)
