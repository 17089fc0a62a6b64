"""The options that add features to the template's."""

import click

from .options import group

device_option = click.option(
    "--device",
    metavar="NAME",
    help="Where an encoder runs: cpu, cpu-float32 (never in 8-bit integers), cuda, cuda:N, mps, "
    "or auto for any GPU.  [default: cpu]",
)
list_options = group(
    click.option(
        "--vectors", metavar="FILE", help="Add word vectors: word2vec, GloVe or fastText text."
    ),
    click.option(
        "--gazetteer",
        multiple=True,
        metavar="FILE",
        help="Add a list with a phrase a line, and optionally a tab and a type. Repeatable.",
    ),
)
feature_options = group(
    click.option(
        "--encoder",
        metavar="NAME_OR_FOLDER",
        help="Add a frozen transformer's features: a folder, or a name on the Hugging Face Hub.",
    ),
    click.option(
        "--name-prior/--no-name-prior",
        default=None,
        help="Start each new class of texts from its name.  [default: without -c, if it helps]",
    ),
    list_options,
    device_option,
)
