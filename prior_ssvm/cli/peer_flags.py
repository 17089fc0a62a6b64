"""Joachims' flags for orders and objectives, and those that we lack, which pass if harmless."""

from typing import Any

import click

from ..system.errors import warn
from .options import Decorator, group

_INNER_SOLVER = "flags that only tune the inner solver of SVM-light and SVM-struct are ignored"
_OF_KERNELS = "a linear model has no kernel, whose parameters are ignored"
_OF_TAGGING = "training always decodes exactly, so the beam of ssvm-classify is ignored"


def _note_ignored(ctx: click.Context, flag: str, reason: str) -> None:
    """Keep a warning for report_ignored, since none can be shown while options are parsed."""
    ctx.meta.setdefault("ignored", []).append((flag, reason))


def ignored(flags: str, reason: str = _INNER_SOLVER) -> Decorator:
    """Accept these flags, which have no effect, with a warning."""

    def notice(ctx: click.Context, param: click.Parameter, value: str | None) -> None:
        if value is not None:
            _note_ignored(ctx, param.opts[0], reason)

    return group(*(_hidden(flag, notice) for flag in flags.split()))


def only(flag: str, harmless: str | None, lacking: str) -> Decorator:
    """Accept a flag with its harmless value, and refuse any other by saying what we lack."""

    def check(ctx: click.Context, param: click.Parameter, value: str | None) -> None:
        if value not in (None, harmless):
            raise click.UsageError(f"{flag} {value} is not supported: {lacking}", ctx)

    return _hidden(flag, check)


def _hidden(flag: str, callback: Any, **settings: Any) -> Decorator:
    name = "peer_" + flag.encode().hex()
    return click.option(flag, name, hidden=True, expose_value=False, callback=callback, **settings)


def _shrinking_or_help(ctx: click.Context, param: click.Parameter, value: str | None) -> None:
    """Take -h for a call for help, unless it has the number that the peers' learners take."""
    if value is None:
        return
    if not value.isdecimal():
        click.echo(ctx.get_help())
        ctx.exit()
    _note_ignored(ctx, "-h", _INNER_SOLVER)


def _beam_in_training(ctx: click.Context, param: click.Parameter, width: int | None) -> None:
    if width:
        _note_ignored(ctx, "--b", _OF_TAGGING)


_shrinking = _hidden("-h", _shrinking_or_help, is_flag=False, flag_value="help", is_eager=True)

structural_flags = group(
    click.option(
        "--e",
        "emission_order",
        type=int,
        metavar="0|1",
        help="Order of emissions, not the tolerance -e: with 1, features also weigh the previous "
        "label.  [default: the prior's, else 0]",
    ),
    click.option(
        "-o",
        "rescaling",
        type=click.Choice(["1", "2", "slack", "margin"]),
        metavar="1|2",
        callback=lambda ctx, param, value: {"1": "slack", "2": "margin"}.get(value, value),
        help="The loss rescales the slack (1) or the margin (2).  [default: 2]",
    ),
    click.option(
        "-p", "slack_power", type=int, metavar="1|2", help="Linear or squared slack.  [default: 1]"
    ),
    click.option(
        "-l",
        "loss_number",
        type=int,
        metavar="0|1",
        help="For multiclass data, 1 is the squared difference of class numbers.  [default: 0]",
    ),
    click.option(
        "--label-costs",
        metavar="FILE",
        help="Lines of GOLD PREDICTED COST, which multiply the loss of that mistake.",
    ),
    ignored("-k -f -b -y -m -q -n -#"),
    ignored("-d -g -s -r -u", _OF_KERNELS),
    _shrinking,
    _hidden("--b", _beam_in_training, type=click.IntRange(0)),
    only("-t", "0", "structural models are linear; ssvm-kernel has kernels for classes"),
    only("-a", None, "the dual variables are not written out"),
)
svm_learn_flags = group(
    ignored("-q -n -f -# -k -o"),
    _shrinking,
    only("-z", "c", "classification (-z c) is the only task"),
    only("-b", "1", "the model always has a bias"),
    only("-i", "0", "misfits are not removed"),
    only("-x", "0", "use lists for -c and -g to cross-validate"),
    only("-w", None, "there is no regression"),
    only("-p", None, "there is no transduction"),
    only("-l", None, "there is no transduction"),
    only("-u", None, "there are no custom kernels"),
    only("-a", None, "the dual variables are in the model file"),
    only("-y", None, "there is no restart from dual variables"),
)


def report_ignored() -> None:
    for flag, reason in click.get_current_context().meta.get("ignored", ()):
        warn(reason, names=[flag])
