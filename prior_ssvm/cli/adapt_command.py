"""ssvm-adapt."""

from typing import Any

import click

from ..data.options import ReadOptions
from ..system.errors import OptionError
from ..training.inputs import has_kernel
from .options import CommaList, Number, stored_rules_option
from .shell import Command
from .structural_options import structural_config, structural_options
from .training_run import Files, train


@click.command(
    "ssvm-adapt", cls=Command, everyday="--prior -c --dev --encoder --label-map --complete-types"
)
@click.argument("target")
@click.argument("model")
@click.option(
    "--prior",
    multiple=True,
    metavar="MODEL",
    help="The model to adapt: a file, a folder or a name on the Hugging Face Hub. "
    "Repeat it to mix several.",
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
@stored_rules_option
@structural_options
def command(**options: Any) -> None:
    """Adapt a tagger or classifier to the labelled data in TARGET, and write the result to MODEL.

    The prior may be a model of ours, a Hugging Face transformer, a CRF of CRFsuite, CRF++ or
    Wapiti, or a linear model of SVM-hmm, LIBLINEAR and the like. Its training data is not needed.
    TARGET may add labels or lack some, and may be an annotation tool's export.

    Without -c, cross-validation chooses how far to move from the prior, so as to keep what it
    knew. With -c and no other option for the prior, the objective is exactly Lee and Jang's.

    \b
    Examples:
      ssvm-adapt --prior news.model sports.conll sports.model
      ssvm-adapt --prior dslim/bert-base-NER corrected.jsonl teacher.model
      ssvm-adapt --prior news.model --label-map PER=person,MISC=O wiki.conll wiki.model
      ssvm-adapt --prior src.model -c 100 tgt.dat tgt.model
    """
    if not options["prior"] and options["method"] not in ("all", "augment"):
        raise OptionError("Missing option '--prior'.")
    files = Files.checked(options, options["target"])
    priors = files.load_priors(options["threads"])
    machine = "kernel" if has_kernel(priors) else "structural"
    if machine == "kernel" and click.get_current_context().meta.get("ignored"):
        raise OptionError("use ssvm-kernel --prior to set the options of the kernel and its solver")
    config = structural_config(options, machine=machine, search=True)
    train(config, files, ReadOptions.of(options), priors, options["verbosity"])
