"""ssvm-classify."""

import time
from contextlib import nullcontext
from typing import Any

import click

from ..data.options import ReadOptions
from ..evaluation.metrics import Tally
from ..inference.tagging import FileTagger, TaggingOptions
from ..models.base import BaseModel
from ..models.files import load_model
from ..system.output import check_outputs, open_output
from . import peer_flags
from .options import running_options
from .reading_options import reading_options
from .shell import Command, Console


def _counted(correct: int, total: int) -> str:
    return f"({correct} correct, {total - correct} incorrect, {total} total)"


def _summary(tally: Tally, model: BaseModel) -> list[str]:
    """The lines of SVM-hmm, SVM-multiclass and SVM-light, which scripts grep, then ours."""
    is_chain, wrong = model.schema.structure == "chain", tally.tokens - tally.correct_tokens
    error = 100 - 100 * tally.correct_examples / tally.examples
    lines = [
        f"Average loss on test set: {wrong / tally.examples if is_chain else error:.4f}",
        f"Zero/one-error on test set: {error:.2f}% "
        f"{_counted(tally.correct_examples, tally.examples)}",
    ]
    if is_chain:
        lines.append(f"Average loss per token: {wrong / tally.tokens:.4f}")
    lines.append(
        f"Accuracy on test set: {tally.accuracy:.2f}% "
        f"{_counted(tally.correct_tokens, tally.tokens)}"
    )
    if sorted(model.labels) == ["-1", "1"] and (positive := tally.by_label().get("1")):
        lines.append(
            f"Precision/recall on test set: {positive.precision:.2f}%/{positive.recall:.2f}%"
        )
    if tally.by_entities:
        total = tally.overall()
        lines.append(
            f"Entity F1 on test set: {total.f1:.2f} (precision {total.precision:.2f}, recall "
            f"{total.recall:.2f}; {total.correct} correct, {total.predicted} predicted, "
            f"{total.gold} gold)"
        )
    return lines


@click.command("ssvm-classify", cls=Command)
@click.argument("test")
@click.argument("model")
@click.argument("predictions", required=False)
@click.option(
    "--nbest",
    type=click.IntRange(1, 1000),
    metavar="K",
    help="Write the K best labels, then their K path scores.",
)
@click.option(
    "--margins", is_flag=True, help="Add how much worse the best path with another label there is."
)
@click.option(
    "--constrain", is_flag=True, help="Forbid label sequences that the tag scheme forbids."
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
    help="For two classes, write only the decision value, as svm_classify does.",
)
@reading_options
@running_options
@peer_flags.beam_flag
def command(**options: Any) -> None:
    """Label TEST with MODEL, and score the result if TEST has labels.

    PREDICTIONS may be - for standard output. Column files come back with the label appended,
    CoNLL-U with it filled in, and other files as a line for each token or example.

    \b
    Examples:
      ssvm-classify test.dat model predictions
      ssvm-classify --constrain --margins new.conll ner.model - | less
      ssvm-classify test.dat svm_hmm.model
    """
    path = options["predictions"]
    check_outputs([path, options["json"]], [options["test"], options["model"]])
    console = Console(options["verbosity"], path, options["json"])
    tagging = TaggingOptions(
        options["nbest"],
        options["margins"],
        options["constrain"],
        options["pin"],
        options["unknown_label"],
        options["decision_values"],
    )
    with console.timing("load"):
        model = load_model(options["model"], threads=options["threads"])
    tagger = FileTagger(model, options["test"], ReadOptions.of(options), tagging)
    with (
        console.timing("classify"),
        nullcontext() if path is None else open_output(path) as output,
        console.progress("classifying", "token") as report,
    ):
        tagger.run(output.write if output else None, report)
    tally = tagger.tally
    console.write_json(
        options["json"],
        {"tokens": tagger.n_tokens, "scores": tally.as_dict() if tally.tokens else None},
    )
    if tally.tokens:
        console.result(
            *_summary(tally, model), f"Runtime in cpu-seconds: {time.process_time():.2f}"
        )
    else:
        hint = "" if path else "; name a PREDICTIONS file, or -, to get the labels"
        console.log(f"{tagger.n_tokens:,} predictions, with no labels to score them by{hint}")
