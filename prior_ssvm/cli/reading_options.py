"""The options that say how to read a data file. Each is a field of ReadOptions."""

import click

from ..data.formats.registry import FORMATS
from .options import group

text_options = group(
    click.option(
        "--encoding",
        metavar="NAME",
        help="Text encoding of the data.  [default: UTF-8, or by byte-order mark]",
    ),
    click.option(
        "--skip-lines",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="Skip a title of N lines.",
    ),
)
reading_options = group(
    click.option(
        "--format",
        type=click.Choice(list(FORMATS)),
        help="Format of the data.  [default: from its content]",
    ),
    click.option(
        "--structure",
        type=click.Choice(["chain", "multiclass"]),
        help="Read the data as sequences or as single examples.",
    ),
    click.option(
        "--label-column",
        metavar="N",
        help="The label's column, from 1; a CoNLL-U field such as xpos; or none.  "
        "[default: the model's, else the last or upos]",
    ),
    text_options,
)
