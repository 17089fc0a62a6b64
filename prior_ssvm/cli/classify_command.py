"""ssvm-classify."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import click

from ..data.options import ReadOptions
from ..evaluation.metrics import Tally
from ..features.runtime import encoding
from ..inference.options import MOST_SELECTED, OUTPUT_FORMATS, TaggingOptions
from ..inference.paths import MOST_PATHS, WIDEST_BEAM
from ..inference.tagging import FileTagger
from ..models.base import BaseModel
from ..models.files import load_model
from ..system.cluster import cluster_at
from ..system.output import Output, check_outputs, is_stream, open_output
from .feature_options import device_option
from .options import Number, running_options, scheduler_option
from .reading_options import reading_options
from .shell import Command, Console


def _summary(tally: Tally, model: BaseModel) -> list[str]:
    """The lines of SVM-hmm, SVM-multiclass and SVM-light, which scripts grep, then ours."""
    lines = model.schema.structure.score_lines(tally)
    if sorted(model.labels) == ["-1", "1"] and (positive := tally.by_label().get("1")):
        lines.append(
            f"Precision/recall on test set: {positive.precision:.2f}%/{positive.recall:.2f}%"
        )
    if tally.by_entities:
        lines.append(f"Entity F1 on test set: {tally.overall().describe()}")
    return lines


def _writer(output: Output, path: str) -> Callable[[bytes], object]:
    """A script at the other end of a pipe may be waiting for each answer."""

    def write_now(text: bytes) -> None:
        output.write(text)
        output.flush()

    return write_now if is_stream(path) and not path.endswith(".gz") else output.write


@click.command("ssvm-classify", cls=Command, everyday="--format")
@click.argument("test")
@click.argument("model")
@click.argument("predictions", required=False)
@click.option(
    "--output-format",
    type=click.Choice(OUTPUT_FORMATS),
    help="jsonl gives each text with its entities or class, and their confidences. csv adds a "
    "label and a confidence to each row. conllu writes any tagged words as CoNLL-U. "
    "doccano, prodigy and label-studio write suggestions for that tool to import.  "
    "[default: jsonl for --format text, else columns]",
)
@click.option(
    "--min-confidence",
    type=Number(0, 1),
    metavar="P",
    help="Leave out the entities and classes whose confidence is lower.",
)
@click.option(
    "--reject",
    type=Number(0, 1),
    metavar="SHARE",
    help="Give no class to the texts least like the training data, losing about this share of "
    "those that belong.",
)
@click.option(
    "--least-sure",
    type=click.IntRange(1, MOST_SELECTED),
    metavar="N",
    help="Write only the N examples that are most worth labelling.",
)
@click.option(
    "--explain", is_flag=True, help="Add the features that favoured each decision, as JSON lines."
)
@click.option(
    "--prior",
    multiple=True,
    metavar="MODEL",
    help="With --explain, show how much of each weight came from this prior.",
)
@click.option(
    "--nbest",
    type=click.IntRange(1, MOST_PATHS),
    metavar="K",
    help="Write the K best labels, then their K path scores.",
)
@click.option(
    "--margins", is_flag=True, help="Add how much worse the best path with another label there is."
)
@click.option(
    "--constrain/--no-constrain",
    default=None,
    help="Forbid label sequences that the tag scheme forbids.  [default: as the model says]",
)
@click.option(
    "--pin", is_flag=True, help="Keep the labels in TEST, and predict only the unknown ones."
)
@click.option(
    "--unknown-label",
    default="?",
    metavar="LABEL",
    help="The label that --pin leaves open.  [default: ?]",
)
@click.option(
    "--decision-values",
    is_flag=True,
    help="For two classes, write only the decision value, as svm_classify does. "
    "A multi-label model has one for each label.",
)
@click.option(
    "--b",
    "beam",
    type=click.IntRange(0, WIDEST_BEAM),
    default=0,
    metavar="N",
    help="Decode with a beam of this width.  [default: 0, which is exact]",
)
@reading_options
@device_option
@scheduler_option
@running_options
def command(**options: Any) -> None:
    """Label TEST with MODEL, and score the result if TEST has labels.

    TEST is a data file, or raw text with --format text. MODEL is ours or another program's.
    Column files come back with the label appended, and raw text as JSON lines with confidences.
    It can also write a spreadsheet, or suggestions for an annotation tool. PREDICTIONS may be -
    for standard output.

    \b
    Examples:
      ssvm-classify test.conll ner.model predictions
      echo 'Mirra left Fenby.' | ssvm-classify --format text - ner.model -
      ssvm-classify --format text --least-sure 20 --output-format doccano raw.txt ner.model todo
      ssvm-classify --reject 0.05 --output-format csv inbox.csv intents.model routed.csv
    """
    path = options["predictions"]
    check_outputs([path, options["json"]], [options["test"], options["model"], *options["prior"]])
    console, threads = Console(options["verbosity"], path, options["json"]), options["threads"]
    with console.timing("load"):
        model = load_model(options["model"], threads=threads)
        priors = tuple(load_model(prior, True, threads) for prior in options["prior"])
    tagging = TaggingOptions.of(options, n_best=options["nbest"], priors=priors)
    with cluster_at(options["scheduler"]) as cluster:
        tagger = FileTagger(model, options["test"], ReadOptions.of(options), tagging, cluster)
        with (
            console.timing("classify"),
            nullcontext() if path is None else open_output(path) as output,
            console.progress("classifying", "token") as report,
            encoding(options["device"], threads),
        ):
            tagger.run(_writer(output, path) if output else None, report)
    tally, coverage = tagger.tally, tagger.coverage
    facts = {"tokens": tagger.n_tokens, "scores": tally.as_dict() if tally.tokens else None}
    console.write_json(options["json"], facts | ({"kept": coverage.as_dict()} if coverage else {}))
    covered = coverage.lines(" on test set" * bool(tally.tokens)) if coverage else []
    if tally.tokens:
        runtime = f"Runtime in cpu-seconds: {time.process_time():.2f}"
        console.result(*_summary(tally, model), *covered, runtime)
    elif covered:
        console.result(*covered)
    elif not (path and tagger.reads_text):
        hint = "" if path else "; name a PREDICTIONS file, or -, to get the labels"
        console.log(f"{tagger.n_tokens:,} predictions, with no labels to score them by{hint}")
