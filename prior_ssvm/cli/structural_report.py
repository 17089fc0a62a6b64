"""What ssvm-learn and ssvm-adapt say about a run."""

import math
import time
from collections.abc import Callable
from typing import Any

from ..adaptation.methods import Variant
from ..adaptation.plan import Choice, Outcome
from ..errors import warn
from ..solvers.control import Progress
from ..training import Settings
from .shell import Console

_MANY_PASSES = 5000


def show_pass(update: Callable[..., None], now: Progress) -> None:
    update(now.passes, note=f"gap about {now.gap:.4g}, target {now.target:.4g}")
    if now.passes == _MANY_PASSES:
        warn(
            f"not converged after {_MANY_PASSES:,} passes, as happens with unscaled "
            "features or a huge C; --max-time bounds a run"
        )


def _as_options(c: float, variant: Variant) -> str:
    words = [f"-c {c:.15g}"]
    if variant.prior_scale != 1:
        words.append(f"--prior-scale {variant.prior_scale:.15g}")
    if variant.seed_labels:
        words.append("--seed-labels")
    if variant.source_share is not None:
        words.append(f"--lambda {variant.source_share:.15g}")
    return " ".join(words)


def _print_choice(console: Console, choice: Choice) -> None:
    if choice.trials:
        where = (
            "on the dev file"
            if choice.basis == "dev"
            else f"by {choice.n_folds}-fold cross-validation"
        )
        console.result(f"Tried, with {choice.measure} {where}:")
        console.result(*(f"  {t.score:6.2f}  {_as_options(t.c, t.variant)}" for t in choice.trials))
    if choice.estimates:
        listed = ", ".join(f"{name} {score:.2f}" for name, score in choice.estimates.items())
        console.result(f"Estimated {choice.measure}: {listed}")
    basis = {"given": "as given", "scaled": "scaled to the data"}.get(
        choice.basis, f"chosen by {choice.basis}"
    )
    console.result(f"Using: {_as_options(choice.c, choice.variant)} ({basis})")


def print_outcome(console: Console, outcome: Outcome, epsilon: float) -> None:
    solution = outcome.fit.solution
    _print_choice(console, outcome.choice)
    if solution.rounds:
        console.result(
            f"Rounds of imputing: {solution.rounds} "
            "(the certificate covers the last convex problem)"
        )
    console.result(
        f"Number of iterations: {solution.passes}",
        f"Number of SV: {solution.n_support_vectors}",
        f"Norm of weight vector: |w|={math.sqrt(outcome.model.weights.square_norm()):.5f}",
        f"Dual objective value: dval={solution.dual:.5f}",
    )
    if solution.gap is not None:
        console.result(
            f"Primal objective value: pval={solution.primal:.5f}",
            f"Upper bound on duality gap: {solution.gap:.5f}",
        )
        if solution.stopped_by:
            warn(
                f"did not converge: stopped by {solution.stopped_by} with a gap of "
                f"{solution.gap:.6g}, above C * epsilon = {outcome.choice.c * epsilon:.6g}"
            )
    console.result(f"Runtime in cpu-seconds: {time.process_time():.2f}")


def as_json(outcome: Outcome, settings: Settings) -> dict[str, Any]:
    choice, solution = outcome.choice, outcome.fit.solution
    return {
        "settings": vars(settings)
        | choice.variant._asdict()
        | {"c": choice.c, "loss_scale": outcome.model.loss_scale},
        "objective": {
            "primal": solution.primal,
            "dual": solution.dual,
            "gap": solution.gap,
            "passes": solution.passes,
            "converged": solution.stopped_by is None,
            "stopped_by": solution.stopped_by,
        },
        "scores": {
            "c_from": choice.basis,
            "measure": choice.measure,
            "trials": [{"c": t.c, **t.variant._asdict(), "score": t.score} for t in choice.trials],
            "estimates": choice.estimates,
        },
    }
