"""ssvm-kernel."""

from typing import Any

import click

from ..data.options import ReadOptions
from ..models.kernel_function import PARAMETERS
from ..training.config import Config
from . import peer_flags
from .options import (
    CommaList,
    Number,
    balance_options,
    max_time_option,
    running_options,
    seed_option,
    selection_options,
    template_option,
)
from .reading_options import exact_labels_option, reading_options
from .shell import Command
from .training_run import Files, train

_ALIASES = {
    "0": "linear",
    "1": "polynomial",
    "2": "rbf",
    "3": "tanh",
    "poly": "polynomial",
    "gaussian": "rbf",
    "sigmoid": "tanh",
}


def _kernel_name(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    name = _ALIASES.get(value, value)
    if name not in PARAMETERS:
        raise click.BadParameter(f"{value!r} is not 0 to 3, or one of {', '.join(PARAMETERS)}")
    return name


@click.command("ssvm-kernel", cls=Command, everyday="-t -c -g -e --prior")
@click.argument("train")
@click.argument("model", default="svm_model")
@click.option(
    "-t",
    "--kernel",
    callback=_kernel_name,
    metavar="KERNEL",
    help="0 or linear, 1 or polynomial, 2 or rbf, 3 or tanh, or spectrum.  "
    "[default: the prior's, else linear]",
)
@click.option(
    "-d",
    "--degree",
    type=click.IntRange(1, 100),
    metavar="D",
    help="In the polynomial (s a.b + r)^d.  [default: 3]",
)
@click.option(
    "-g",
    "--gamma",
    type=CommaList(Number()),
    metavar="G[,G...]",
    help="In the RBF exp(-g |a - b|^2), or a list to choose from.  "
    "[default: 1 with -c, else suited to the data]",
)
@click.option(
    "-s",
    "--scale",
    type=Number(-1e30),
    help="s in the polynomial and in tanh(s a.b + r).  "
    "[default: 1 with -c, else suited to the data]",
)
@click.option(
    "-r",
    "--offset",
    type=Number(-1e30),
    help="r in those; 0 makes the polynomial homogeneous.  [default: 1]",
)
@click.option(
    "--kmer",
    type=click.IntRange(1, 1000),
    metavar="K",
    help="Length of the spectrum kernel's substrings.  [default: 4]",
)
@click.option(
    "-c",
    type=CommaList(Number()),
    metavar="C[,C...]",
    help="Bound on each example's alpha, or a list to choose from.  [default: suited to the data]",
)
@click.option(
    "-e", "--epsilon", type=Number(), help="Tolerance of the KKT conditions.  [default: 0.001]"
)
@click.option(
    "-j",
    "positive_weight",
    type=Number(),
    help="Weight of errors on the positive class.  [default: 1]",
)
@click.option(
    "-m", "cache_mb", type=Number(), metavar="MB", help="Size of the kernel cache.  [default: 40]"
)
@click.option(
    "--prior",
    multiple=True,
    metavar="MODEL",
    help="Learn only a change to this kernel or linear model.",
)
@selection_options
@balance_options
@seed_option
@max_time_option
@exact_labels_option
@reading_options
@template_option
@running_options
@peer_flags.svm_learn_flags
def command(**options: Any) -> None:
    """Train a soft-margin SVM with a kernel on TRAIN, and write it to MODEL.

    The flags are svm_learn's, and two differ from ssvm-learn's. -c is per example here, where
    ssvm-learn divides it by their number. -e is a tolerance on the KKT conditions here, where
    ssvm-learn bounds the duality gap. More than two classes go one against one.

    \b
    Examples:
      ssvm-kernel -t 2 -g 0.008 -c 10 train.dat model
      ssvm-kernel -t rbf -g 0.01,0.1,1 -c 1,10,100 train.dat model
      ssvm-kernel -t spectrum --kmer 3 -c 10 families.fasta model
      ssvm-kernel --prior source.model -c 1 target.dat target.model
    """
    files = Files.checked(options, options["train"])
    config = Config.of(options, machine="kernel")
    priors = files.load_priors(config.threads)
    train(config, files, ReadOptions.of(options), priors, options["verbosity"])
