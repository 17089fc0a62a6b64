"""What the training commands say about a run."""

import math
import time
from collections.abc import Callable
from typing import Any

from ..solvers.control import Progress
from ..system.errors import warn
from ..training.choice import Choice
from ..training.config import Config
from ..training.recipe import is_automatic
from ..training.run import Outcome
from .shell import Console

_MANY_PASSES = 5000


def show_progress(update: Callable[..., None], now: Progress) -> None:
    if now.total:
        update(now.passes, now.total)
        return
    update(now.passes, note=f"gap about {now.gap:.4g}, target {now.target:.4g}")
    if now.passes == _MANY_PASSES:
        warn(
            f"not converged after {_MANY_PASSES:,} passes, as happens with unscaled "
            "features or a huge C; --max-time bounds a run",
            at_once=True,
        )


def print_outcome(console: Console, outcome: Outcome, given: Config, path: str | None) -> None:
    """Lead with what the user asked for. `path` is where the model went, if it was written."""
    console.result(*_expectations(outcome.choice))
    if is_automatic(given):
        if path is not None:
            console.result(f"Wrote the model to {'standard output' if path == '-' else path}")
        console.result(_convergence(outcome), "")

    config = outcome.config
    if config.machine == "kernel":
        _print_kernel(console, outcome.choice, outcome.model, outcome.solution)
    else:
        _print_structural(console, outcome.choice, outcome.model, outcome.solution, config)
    console.result(f"Runtime in cpu-seconds: {time.process_time():.2f}")


def _expectations(choice: Choice) -> list[str]:
    """Return the lines that say how well the model should do, on new text and on the old."""
    lines = []
    if estimate := choice.estimate:
        scores = ", ".join(f"{name} {score:.2f}" for name, score in choice.estimates.items())
        lines.append(
            f"Estimated {choice.measure}: {scores or format(estimate.score, '.2f')} "
            f"(give or take {estimate.standard_error:.1f}, on held-out examples)"
        )
    lines += [f"Left out of every estimate: {examples}" for examples in choice.left_out]
    if choice.kept is not None:
        lines.append(f"Kept: {choice.kept:.1%} of the prior's estimated score on its own domain")
    return lines


def _convergence(outcome: Outcome) -> str:
    if cause := outcome.solution.stopped_by:
        return f"The fit was stopped by {cause} before it converged."
    return "The fit converged, and needs no more training. Its details follow."


def _print_choice(console: Console, choice: Choice, folds: str, remark: str) -> None:
    if choice.trials:
        where = "on the dev file" if choice.basis == "dev" else f"by {folds}cross-validation"
        console.result(f"Tried, with {choice.measure} {where}:")
        console.result(*(f"  {t.score:6.2f}  {t.candidate.as_options()}" for t in choice.trials))
    options = " ".join([choice.candidate.as_options(), *choice.options])
    console.result(f"Using: {options} ({remark})")


def _print_structural(
    console: Console, choice: Choice, model: Any, solution: Any, config: Config
) -> None:
    remarks = {"given": "as given", "scaled": "scaled to the data"}
    remark = remarks.get(choice.basis, f"chosen by {choice.basis}")
    _print_choice(console, choice, f"{choice.n_folds}-fold ", remark)

    if solution.rounds:
        console.result(
            f"Rounds of imputing: {solution.rounds} "
            "(the certificate covers the last convex problem)"
        )
    console.result(
        f"Number of iterations: {solution.passes}",
        f"Number of SV: {solution.n_support_vectors}",
        f"Norm of weight vector: |w|={math.sqrt(model.weights.square_norm()):.5f}",
        f"Dual objective value: dval={solution.dual:.5f}",
    )
    if solution.gap is None:
        return

    console.result(
        f"Primal objective value: pval={solution.primal:.5f}",
        f"Upper bound on duality gap: {solution.gap:.5f}",
    )
    allowed_gap = choice.candidate.c * config.tolerance
    if solution.stopped_by and solution.gap > allowed_gap:
        warn(
            f"did not converge: stopped by {solution.stopped_by} with a gap of "
            f"{solution.gap:.6g}, above C * epsilon = {allowed_gap:.6g}"
        )


def _print_kernel(console: Console, choice: Choice, model: Any, solution: Any) -> None:
    part = model.parts[-1]
    _print_choice(console, choice, "", f"{part.kernel.kind} kernel")
    console.result(
        f"Number of iterations: {solution.steps}",
        f"Number of SV: {len(part.vectors)} (including {solution.n_bounded} at upper bound)",
        f"Dual objective value: dval={solution.dual:.5f}",
        f"Largest KKT violation: {solution.violation:.3g}",
    )
    if solution.stopped_by not in (None, "signal"):
        warn(
            f"did not converge: stopped by {solution.stopped_by} with a KKT violation of "
            f"{solution.violation:.3g}"
        )


def as_json(outcome: Outcome) -> dict[str, Any]:
    """Return the record that --json writes."""
    choice = outcome.choice
    solution = outcome.solution
    details = _kernel_json if outcome.config.machine == "kernel" else _structural_json
    settings, objective, trials = details(outcome, outcome.model)
    return {
        "settings": {
            "c": choice.candidate.c,
            "epsilon": outcome.config.tolerance,
            "threads": outcome.config.threads,
            **settings,
        },
        "objective": {
            "dual": solution.dual,
            "converged": solution.stopped_by is None,
            "stopped_by": solution.stopped_by,
            **objective,
        },
        "scores": {
            "c_from": choice.basis,
            "measure": choice.measure,
            "trials": trials,
            "estimate": choice.estimate._asdict() if choice.estimate else None,
            "estimates": choice.estimates,
            "left_out": choice.left_out,
            "kept": choice.kept,
        },
    }


def _kernel_json(outcome: Outcome, model: Any) -> tuple[dict, dict, list[dict]]:
    """Return a kernel SVM's own settings, terms of the objective, and trials."""
    part = model.parts[-1]
    settings = {"kernel": vars(part.kernel), "cache_mb": outcome.config.cache_mb}
    objective = {
        "kkt_violation": outcome.solution.violation,
        "steps": outcome.solution.steps,
        "support_vectors": len(part.vectors),
    }
    trials = [
        {"c": c, "gamma": width.gamma, "accuracy": score}
        for (c, width), score, _ in outcome.choice.trials
    ]
    return settings, objective, trials


def _structural_json(outcome: Outcome, model: Any) -> tuple[dict, dict, list[dict]]:
    """Return a structural SVM's own settings, terms of the objective, and trials."""
    config = outcome.config
    order = config.transitions
    settings = outcome.choice.candidate.variant._asdict() | {
        "solver": config.solver,
        "seed": config.seed,
        "loss_scale": model.loss_scale,
        "transitions": bool(order) if order in (0, 1) else order,
        "standardise": bool(config.standardise),
    }

    solution = outcome.solution
    objective = {"primal": solution.primal, "gap": solution.gap, "passes": solution.passes}
    trials = [
        {"c": c, **variant._asdict(), "score": score}
        for (c, variant), score, _ in outcome.choice.trials
    ]
    return settings, objective, trials
