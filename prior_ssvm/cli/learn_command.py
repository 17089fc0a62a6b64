"""ssvm-learn."""

from typing import Any

import click

from ..data.options import ReadOptions
from .options import CommaList, Number, stored_rules_option
from .shell import Command
from .structural_options import structural_config, structural_options
from .training_run import Files, train


@click.command(
    "ssvm-learn",
    cls=Command,
    everyday="-c -e --dev --prior --encoder --label-column --label-separator",
)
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
@stored_rules_option
@structural_options
def command(**options: Any) -> None:
    """Train a tagger or classifier on TRAIN, and write it to MODEL.

    TRAIN holds tagged words, texts with one label or several, or rows of features. It may be
    CoNLL, CoNLL-U, CSV, JSON lines, Parquet, an annotation tool's export, or a file of SVM-light,
    SVM-hmm or CRFsuite. The format is recognised from the content, and - is standard input.
    No option is needed; -c and -e mean what they do in svm_hmm_learn and svm_multiclass_learn.

    \b
    Examples:
      ssvm-learn news.conll news.model
      ssvm-learn --label-separator '|' tickets.csv tickets.model
      ssvm-learn --label-column xpos treebank.conllu.gz xpos.model
      ssvm-learn -c 100 -e 0.1 train.dat model
    """
    files = Files.checked(options, options["train"])
    config = structural_config(options, method="prior" if files.prior else "tgt")
    priors = files.load_priors(config.threads)
    train(config, files, ReadOptions.of(options), priors, options["verbosity"])
