"""The options of the structural solvers."""

from collections.abc import Mapping
from typing import Any

import click

from ..solvers.registry import SOLVERS
from ..system.errors import OptionError
from ..training.config import Config
from . import peer_flags
from .feature_options import feature_options
from .options import (
    CommaList,
    Number,
    balance_options,
    group,
    max_time_option,
    pairs_of,
    running_options,
    seed_option,
    selection_options,
    template_option,
)
from .reading_options import exact_labels_option, reading_options


def _label_map(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    return pairs_of(values, "OLD=NEW")


def _solver_number(ctx: click.Context, param: click.Parameter, number: int | None) -> str | None:
    if number is None:
        return None
    if not 0 <= number <= 4:
        raise click.UsageError(f"-w {number} is not supported: use 0 to 4")
    return "n-slack" if number < 2 else "1-slack"


epsilon_option = click.option(
    "-e",
    "--epsilon",
    type=Number(),
    help="The tolerance: stop when primal - dual <= C * epsilon.  "
    "[default: 0.1 with -c, else suited to the data]",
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
    click.option(
        "--constrain/--no-constrain",
        default=True,
        help="Predict only tag sequences that the scheme or the data allows.  [default: on]",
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
safeguards_option = click.option(
    "--safeguards/--no-safeguards",
    default=None,
    help="Add, drop and reweigh examples where that keeps a model safe.  [default: without -c]",
)
keep_words_option = click.option(
    "--keep-words",
    is_flag=True,
    help="Store every feature's name, even one that gives away a training text.",
)
structural_options = group(
    solver_options,
    safeguards_option,
    keep_words_option,
    exact_labels_option,
    click.option(
        "--t",
        "transitions",
        type=int,
        metavar="0..3",
        help="Order of transitions.  [default: the prior's or template's, else 1]",
    ),
    selection_options,
    balance_options,
    click.option(
        "--suspects",
        metavar="FILE",
        help="Write the examples whose labels held-out models dispute, the firmest first.",
    ),
    click.option(
        "--calibrate/--no-calibrate",
        default=None,
        help="Fit confidences on held-out data.  [default: without -c]",
    ),
    click.option(
        "--constrain-training/--no-constrain-training",
        default=None,
        help="Train against legal tag sequences alone.  [default: with a prior and without -c]",
    ),
    click.option(
        "--counts/--no-counts",
        default=None,
        help="Keep counts and label means, for adapting later.  [default: on]",
    ),
    click.option(
        "--prior-weights",
        type=CommaList(Number(0, 100)),
        metavar="W,W...",
        help="The share of each --prior.  [default: fitted to the target]",
    ),
    click.option(
        "--stiffness",
        type=CommaList(Number(0, 2)),
        metavar="P[,P...]",
        help="Hold a prior's weight (1 + its count in the source)^P times as firmly.",
    ),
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
    click.option(
        "--learn-seeds/--no-learn-seeds",
        default=None,
        help="Let training move each label's mix of the source labels.",
    ),
    click.option(
        "--rehearse/--no-rehearse",
        default=None,
        help="Also train on stand-ins for the prior's labels that the target lacks.",
    ),
    label_map_option,
    click.option(
        "--unknown-label", metavar="LABEL", help="This label marks tokens that nobody labelled."
    ),
    click.option(
        "--complete-types",
        type=CommaList(),
        metavar="all|TYPE,...",
        help="The data marks every entity of these types, and leaves other types unmarked.",
    ),
    max_time_option,
    click.option(
        "--max-passes",
        type=click.IntRange(1),
        metavar="N",
        help="Stop after N passes, and save the best model so far.",
    ),
    reading_options,
    template_option,
    feature_options,
    running_options,
    peer_flags.structural_flags,
)


def structural_config(options: Mapping[str, Any], **more: Any) -> Config:
    solvers = {options["solver"], options["numbered_solver"]} - {None}
    if len(solvers) > 1:
        raise OptionError("-w and --solver name different solvers")
    return Config.of(options, solver=next(iter(solvers), None), **more)
