"""Flags of Joachims' programs that we lack: harmless ones pass, and the others are refused."""

from typing import Any

import click

from ..system.errors import OptionError, warn
from .options import Decorator, group

_INNER_SOLVER = "only tunes the inner solver of SVM-light and SVM-struct"
_OF_KERNELS = "is a kernel parameter, which a linear model does not use"


def ignored(flags: str, reason: str = _INNER_SOLVER) -> Decorator:
    def notice(ctx: click.Context, param: click.Parameter, value: str | None) -> None:
        if value is not None:
            ctx.meta.setdefault("ignored", []).append(f"{param.opts[0]} {reason}; ignored")

    return group(*(_hidden(flag, notice) for flag in flags.split()))


def only(flag: str, harmless: str | None, lacking: str) -> Decorator:
    def check(ctx: click.Context, param: click.Parameter, value: str | None) -> None:
        if value not in (None, harmless):
            raise click.UsageError(f"{flag} {value} is not supported: {lacking}", ctx)

    return _hidden(flag, check)


def _hidden(flag: str, callback: Any, **settings: Any) -> Decorator:
    name = "peer_" + flag.encode().hex()
    return click.option(flag, name, hidden=True, expose_value=False, callback=callback, **settings)


def _shrinking_or_help(ctx: click.Context, param: click.Parameter, value: str | None) -> None:
    """In the learners -h takes a number; without one, it can only be a call for help."""
    if value is not None and not value.isdecimal():
        click.echo(ctx.get_help())
        ctx.exit()
    if value is not None:
        ctx.meta.setdefault("ignored", []).append(f"-h {_INNER_SOLVER}; ignored")


_shrinking = _hidden("-h", _shrinking_or_help, is_flag=False, flag_value="help", is_eager=True)
beam_flag = only("--b", "0", "decoding is always exact, without a beam")

structural_flags = group(
    ignored("-k -f -b -y -m -q -n -#"),
    ignored("-d -g -s -r -u", _OF_KERNELS),
    _shrinking,
    beam_flag,
    only("-o", "2", "margin rescaling (-o 2) is the only kind"),
    only("-p", "1", "slacks are linear (-p 1)"),
    only("-t", "0", "structural models are linear; ssvm-kernel has kernels for classes"),
    only("-a", None, "the dual variables are not written out"),
    only("--e", "0", "emissions do not depend on the previous label"),
    click.option("-l", "loss_number", type=int, hidden=True),
)
svm_learn_flags = group(
    ignored("-q -n -f -# -k -o"),
    _shrinking,
    only("-z", "c", "classification (-z c) is the only task"),
    only("-b", "1", "the model always has a bias"),
    only("-i", "0", "misfits are not removed"),
    only("-x", "0", "use lists for -c and -g to cross-validate"),
    *(
        only(flag, None, lacking)
        for flag, lacking in (
            ("-w", "there is no regression"),
            ("-p", "there is no transduction"),
            ("-l", "there is no transduction"),
            ("-u", "there are no custom kernels"),
            ("-a", "the dual variables are in the model file"),
            ("-y", "there is no restart from dual variables"),
        )
    ),
)


def report_ignored() -> None:
    for notice in click.get_current_context().meta.get("ignored", ()):
        warn(notice)


def check_loss_number(structure: str) -> None:
    """Each program's default is the loss that we have, and they number it differently."""
    number = click.get_current_context().params.get("loss_number")
    ours, name = (1, "wrong tokens") if structure == "chain" else (0, "zero/one")
    if number not in (None, ours):
        raise OptionError(
            f"-l {number} is not supported: the {structure} loss is -l {ours}, {name}"
        )
