"""The options and the body of ssvm-learn and ssvm-adapt."""

import math
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from ..adaptation.alignment import require_linear
from ..adaptation.methods import Variant
from ..adaptation.plan import Choice, Outcome, Plan, Run
from ..errors import OptionError, warn
from ..models.base import BaseModel
from ..solvers.control import Control, Progress
from ..training import SOLVERS, Settings
from . import peer_flags
from .options import (
    CommaList,
    Number,
    group,
    max_time_option,
    read_options,
    reading_options,
    running_options,
    seed_option,
    selection_options,
    template_option,
)
from .shell import Console
from .training_run import end_after, read_data, run_until_signal, save_result

_MANY_PASSES = 5000


def _label_map(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        for pair in re.split(r"(?<=[^=]),(?=[^=])", value):  # a comma may itself be a label
            old, _, new = (part.strip() for part in pair.rpartition("="))
            if not old or not new or pairs.setdefault(old, new) != new:
                raise click.BadParameter(f"expected OLD=NEW with each OLD once, found {pair!r}")
    return pairs


def _transitions(ctx: click.Context, param: click.Parameter, order: int | None) -> bool | None:
    if order not in (None, 0, 1):
        raise click.UsageError(f"--t {order} is not supported: transitions have order 0 or 1")
    return None if order is None else bool(order)


def _solver_number(ctx: click.Context, param: click.Parameter, number: int | None) -> str | None:
    if number not in (None, *range(5)):
        raise click.UsageError(f"-w {number} is not supported: use 0 to 4")
    return None if number is None else SOLVERS[number >= 2]


epsilon_option = click.option(
    "-e", "--epsilon", type=Number(), help="Stop when primal - dual <= C * epsilon.  [default: 0.1]"
)
solver_options = group(
    epsilon_option,
    click.option(
        "--solver", type=click.Choice(SOLVERS), help="1-slack is the paper's.  [default: n-slack]"
    ),
    click.option(
        "-w",
        "numbered_solver",
        type=int,
        metavar="0..4",
        callback=_solver_number,
        help="0 or 1 is n-slack; 2, 3 or 4 is 1-slack.",
    ),
    click.option(
        "--loss-scale",
        type=Number(),
        help="Cost of an error.  [default: the prior's, else 1 a token or 100 an example]",
    ),
    seed_option,
)
label_map_option = click.option(
    "--label-map",
    multiple=True,
    callback=_label_map,
    metavar="OLD=NEW,...",
    help="Rename or merge labels or entity types: the source's, or else the target's.",
)
structural_options = group(
    solver_options,
    click.option(
        "--t",
        "transitions",
        type=int,
        metavar="0|1",
        callback=_transitions,
        help="Order of transitions.  [default: the prior's or template's, else 1]",
    ),
    selection_options,
    click.option(
        "--prior-scale",
        type=CommaList(Number(0, 100)),
        metavar="R[,R...]",
        help="Multiply the prior's weights by R.",
    ),
    click.option(
        "--seed-labels/--no-seed-labels",
        default=None,
        help="Start new labels from the source labels that they resemble.",
    ),
    label_map_option,
    click.option(
        "--unknown-label", metavar="LABEL", help="This label marks tokens that nobody labelled."
    ),
    click.option(
        "--complete-types",
        type=CommaList(),
        metavar="TYPE,...",
        help="Types marked everywhere, which unknown tokens cannot have.",
    ),
    max_time_option,
    click.option(
        "--max-passes",
        type=click.IntRange(1),
        metavar="N",
        help="Stop then, and save the best model so far.",
    ),
    reading_options,
    template_option,
    running_options,
    peer_flags.structural_flags,
)


def solver_settings(options: dict[str, Any]) -> Settings:
    solvers = {options["solver"], options["numbered_solver"]} - {None}
    if len(solvers) > 1:
        raise OptionError("-w and --solver name different solvers")
    return Settings(
        epsilon=options["epsilon"] or Settings.epsilon,
        solver=next(iter(solvers), Settings.solver),
        seed=options["seed"],
        threads=options["threads"],
        loss_scale=options["loss_scale"],
        transitions=options.get("transitions"),
    )


def _show_pass(update: Callable[..., None], now: Progress) -> None:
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


def _print_outcome(console: Console, outcome: Outcome, epsilon: float) -> None:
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


def _as_json(outcome: Outcome, settings: Settings) -> dict[str, Any]:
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


def train(
    console: Console,
    options: dict[str, Any],
    path: str,
    given_prior: BaseModel | None,
    method: str,
    search: bool,
) -> None:
    control = Control(options["max_passes"], options["max_time"])
    settings = solver_settings(options)
    plan = Plan(
        method=method,
        cs=options["c"] or (),
        search=search,
        prior_scales=options["prior_scale"] or (),
        seed_labels=options["seed_labels"],
        source_shares=options.get("source_shares") or (),
        label_map=options["label_map"],
        unknown_label=options["unknown_label"],
        complete_types=options["complete_types"] or (),
        folds=options["folds"],
    )
    peer_flags.report_ignored()
    prior = require_linear(given_prior) if given_prior else None
    with console.timing("read"):
        reading, labels = read_options(options), prior.labels if prior else ()
        target = read_data(
            console, path, reading, prior.schema if prior else None, labels, plan.unknown_label
        )
        peer_flags.check_loss_number(options["loss_number"], target.schema.structure)
        source, dev = (
            other
            and read_data(console, other, reading, target.schema, target.labels, plan.unknown_label)
            for other in (options.get("source"), options["dev"])
        )
    run = Run(plan, settings, target, prior, source or None, dev or None)
    with (
        console.progress("choosing", "fit") as tried,
        console.progress("solving", "pass") as passed,
    ):
        control.report = partial(_show_pass, passed)
        outcome, signal = run_until_signal(
            control, lambda: run.complete(control, lambda total: tried(total=total))
        )
    console.seconds.update(search=outcome.search_seconds, fit=outcome.fit_seconds)
    save_result(console, outcome.model, options["model"], signal, settings.threads)
    console.write_json(options["json"], _as_json(outcome, settings))
    _print_outcome(console, outcome, settings.epsilon)
    end_after(signal)
