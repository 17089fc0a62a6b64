"""ssvm-adapt."""

from typing import Any

import click

from ..errors import OptionError
from .options import CommaList, Number
from .shell import Command, Console
from .structural import train
from .structural_options import structural_options
from .training_run import check_paths, load_prior


@click.command("ssvm-adapt", cls=Command)
@click.argument("target")
@click.argument("model")
@click.option(
    "--prior",
    metavar="MODEL",
    help="The source model: ours, or a linear one of SVM-light, LIBLINEAR and the like.",
)
@click.option(
    "-c",
    type=CommaList(Number()),
    metavar="C[,C...]",
    help="Weight of the mean loss, or a list to choose from.  [default: by cross-validation]",
)
@click.option(
    "--method",
    type=click.Choice(["prior", "pred", "lin-int", "all", "augment"]),
    default="prior",
    help="The paper's method, or one of its baselines.  [default: prior]",
)
@click.option("--source", metavar="DATA", help="The source data, which only all and augment need.")
@click.option(
    "--lambda",
    "source_shares",
    type=CommaList(Number(0, 1)),
    metavar="L[,L...]",
    help="The source's share in lin-int.  [default: chosen]",
)
@structural_options
def command(**options: Any) -> None:
    """Adapt a trained model to the labelled data in TARGET, and write the result to MODEL.

    Without -c, cross-validation chooses C, whether to shrink the prior and whether to seed new
    labels. With -c and no other such option, the objective is exactly Lee and Jang's.

    \b
    Examples:
      ssvm-adapt --prior news.model sports.conll sports.model
      ssvm-adapt --prior src.model -c 100 tgt.dat tgt.model
      ssvm-adapt --prior news.model --label-map PER=person,MISC=O wiki.conll wiki.model
      ssvm-adapt --method augment --source news.conll sports.conll sports.model
    """
    if options["prior"] is None and options["method"] not in ("all", "augment"):
        raise OptionError("Missing option '--prior'.")
    check_paths(options, options["target"])
    console = Console(options["verbosity"], options["model"], options["json"])
    prior = load_prior(options)
    if prior and prior.KIND == "kernel":
        from .kernel_command import adapt_kernel_model

        adapt_kernel_model(console, options, prior)
    else:
        train(console, options, options["target"], prior, options["method"], search=True)
