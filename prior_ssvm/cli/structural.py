"""The body of ssvm-learn and ssvm-adapt."""

from functools import partial
from typing import Any

from ..adaptation.alignment import require_linear
from ..adaptation.plan import Plan, Run
from ..models.base import BaseModel
from ..solvers.control import Control
from . import peer_flags
from .options import (
    read_options,
)
from .shell import Console
from .structural_options import solver_settings
from .structural_report import as_json, print_outcome, show_pass
from .training_run import end_after, read_data, run_until_signal, save_result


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
        control.report = partial(show_pass, passed)
        outcome, signal = run_until_signal(
            control, lambda: run.complete(control, lambda total: tried(total=total))
        )
    console.seconds.update(search=outcome.search_seconds, fit=outcome.fit_seconds)
    save_result(console, outcome.model, options["model"], signal, settings.threads)
    console.write_json(options["json"], as_json(outcome, settings))
    print_outcome(console, outcome, settings.epsilon)
    end_after(signal)
