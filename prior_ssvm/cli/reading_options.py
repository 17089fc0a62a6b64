"""The options that say how to read a data file. Each is a field of ReadOptions."""

import click

from ..data.formats.registry import FORMATS
from ..data.structures import STRUCTURES
from ..data.tags.schemes import SCHEMES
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
exact_labels_option = click.option(
    "--exact-labels",
    is_flag=True,
    help="Keep apart labels that differ only as Good and good do, or 1 and 1.0.",
)
reading_options = group(
    click.option(
        "--format",
        type=click.Choice(list(FORMATS)),
        metavar="NAME",
        help=f"One of {', '.join(sorted(FORMATS))}. Raw text needs --format text.  "
        "[default: from the content]",
    ),
    click.option(
        "--structure",
        type=click.Choice(list(STRUCTURES)),
        help="Learn tags, a class, a set of labels, a class with its slots, or nested entities.",
    ),
    click.option(
        "--label-separator",
        metavar="TEXT",
        help="This joins an example's several labels in one cell.  [default: the model's]",
    ),
    click.option(
        "--label-column",
        metavar="COLUMN",
        help="The label's column: its number from 1, its name in a header, a CoNLL-U field such as "
        "xpos or misc:KEY, several as in upos,feats, or none.  "
        "[default: the model's, else from the content]",
    ),
    click.option(
        "--word-column",
        metavar="COLUMN",
        help="The word's column.  [default: the model's, else from the content]",
    ),
    click.option(
        "--ignore-columns",
        metavar="COLUMNS",
        help="Leave these columns out, as in 3,5-7. With none, keep even counters and fillers.",
    ),
    click.option(
        "--sentence-column",
        metavar="COLUMN",
        help="A change in this column ends a sentence; or none.  [default: from the content]",
    ),
    click.option(
        "--split-sentences",
        is_flag=True,
        help="End a sentence at a full stop, question mark or exclamation mark too.",
    ),
    click.option(
        "--scheme",
        type=click.Choice(list(SCHEMES), case_sensitive=False),
        help="The tags' scheme; io is for types with no prefix.  [default: from the tags]",
    ),
    text_options,
)
