"""ssvm-learn."""

from typing import Any

import click

from ..data.options import ReadOptions
from .options import CommaList, Number
from .shell import Command
from .structural_options import structural_config, structural_options
from .training_run import Files, train


@click.command("ssvm-learn", cls=Command)
@click.argument("train")
@click.argument("model", default="svm_struct_model")
@click.option(
    "-c",
    type=CommaList(Number()),
    metavar="C[,C...]",
    help="Weight of the mean loss, or a list to choose from.  [default: scaled to the data]",
)
@click.option(
    "--prior", multiple=True, metavar="MODEL", help="Regularise toward this model's weights."
)
@structural_options
def command(**options: Any) -> None:
    """Train a tagger or classifier on TRAIN, and write it to MODEL.

    TRAIN is an SVM-light, SVM-hmm, CoNLL, CoNLL-U or CRFsuite file, plain or compressed; - is
    standard input. -c and -e mean what they do in svm_hmm_learn and svm_multiclass_learn.

    \b
    Examples:
      ssvm-learn news.conll news.model
      ssvm-learn -c 100 -e 0.1 train.dat model
      ssvm-learn -c 10,100,1000 --dev dev.dat train.dat model
      ssvm-learn --label-column xpos treebank.conllu.gz xpos.model
    """
    files = Files.checked(options, options["train"])
    config = structural_config(options, method="prior" if files.prior else "tgt")
    priors = files.load_priors(config.threads)
    train(config, files, ReadOptions.of(options), priors, options["verbosity"])
