"""ssvm-classify."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from typing import Any

import click

from ..data.blocks import display_name
from ..data.options import ReadOptions
from ..data.rules import read_rules
from ..evaluation.metrics import Tally
from ..features.runtime import encoding
from ..inference.options import MOST_SELECTED, TaggingOptions
from ..inference.paths import MOST_PATHS, WIDEST_BEAM
from ..models.base import BaseModel
from ..models.files import load_model
from ..output.registry import OUTPUT_FORMATS
from ..system.cluster import cluster_at
from ..system.discretion import without_quotations
from ..system.errors import listed
from ..system.output import check_outputs, is_stream, open_output
from ..tagging.file_tagger import FileTagger
from .feature_options import device_option
from .options import Number, rules_option, running_options, scheduler_option
from .reading_options import reading_options
from .shell import Command, Console


def _score_lines(tally: Tally, model: BaseModel) -> list[str]:
    """Return the lines of SVM-hmm, SVM-multiclass and SVM-light, which scripts grep, then ours."""
    lines = model.schema.structure.score_lines(tally)
    positive = tally.by_label().get("1")
    if positive and sorted(model.labels) == ["-1", "1"]:
        scores = f"{positive.precision:.2f}%/{positive.recall:.2f}%"
        lines.append(f"Precision/recall on test set: {scores}")
    if tally.by_entities:
        lines.append(f"Entity F1 on test set: {tally.overall().describe()}")
        if unused := tally.unused_types():
            counts = tally.overall(without=unused)
            lines.append(
                f"Without {listed(unused)}, which the file never marks: {counts.describe()}"
            )
    return lines


def _announce_recall(console: Console, model: BaseModel, share: float | None) -> dict[str, Any]:
    """Print what --recall promises, and return that for --json."""
    if share is None:
        return {}
    from ..inference.leaning import promise_for

    precision = promise_for(model, share).precision
    assert model.recall is not None
    entities = model.recall.entities
    console.result(
        f"Precision to expect at a recall of {share:g}: {precision:.2f} "
        f"(from {entities:,} held-out entities)"
    )
    if unmeasured := model.recall.unmeasured:
        console.result(f"That leaves out {listed(unmeasured)}, which the last data did not mark")
    promise = {"precision": precision, "entities": entities, "unmeasured": list(unmeasured)}
    return {"expected": {"recall": share, **promise}}


def _report(
    console: Console, tagger: FileTagger, model: BaseModel, options: dict, facts: dict[str, Any]
) -> None:
    leaks = tagger.scorer.leaks
    tally = tagger.scorer.tally
    coverage = tagger.scorer.coverage
    facts = facts | {
        "tokens": tagger.n_tokens,
        "scores": tally.as_dict() if tally.tokens else None,
    }
    if tally.tokens and leaks.texts:
        facts["scores"]["leaks"] = asdict(leaks)
    if coverage:
        facts["kept"] = coverage.as_dict()
    if model.calibration:
        usual = model.calibration.held_out
        facts["findings"] = {
            "file": tagger.findings.as_dict(),
            "held_out": usual.as_dict() if usual else None,
        }
    console.write_json(options["json"], facts)

    if tally.tokens:
        console.result(*_score_lines(tally, model))
        if leaks.texts:
            console.result(*leaks.lines(" on test set"))
        if coverage:
            console.result(*coverage.lines(" on test set"))
        console.result(f"Runtime in cpu-seconds: {time.process_time():.2f}")
        return

    unscored = f"{tagger.n_tokens:,} predictions, with no labels to score them by"
    if coverage:
        console.result(*coverage.lines())
    elif options["predictions"] is None:
        console.log(f"{unscored}; name a PREDICTIONS file, or -, to get the labels")
    elif not tagger.reads_text:
        console.log(unscored)


def _is_passed_on(path: str | None) -> bool:
    """Tell whether a script at the other end of the output may be waiting for each answer."""
    return path is not None and is_stream(path) and not path.endswith(".gz")


@contextmanager
def _sending_to(path: str | None) -> Iterator[Callable[[bytes], object] | None]:
    if path is None:
        yield None
        return

    with open_output(path) as output:

        def send_now(text: bytes) -> None:
            output.write(text)
            output.flush()

        yield send_now if _is_passed_on(path) else output.write


@click.command("ssvm-classify", cls=Command, everyday="--format")
@click.argument("test")
@click.argument("model")
@click.argument("predictions", required=False)
@click.option(
    "--output-format",
    type=click.Choice(OUTPUT_FORMATS),
    help="jsonl gives each text with its entities or class, and their confidences. csv adds a "
    "label and a confidence to each row. conllu writes any tagged words as CoNLL-U. "
    "redacted puts [TYPE] in the place of each entity. "
    "doccano, prodigy and label-studio write suggestions for that tool to import.  "
    "[default: jsonl for --format text, else columns]",
)
@rules_option("Find what these rules match too, beside what the model's own rules do.")
@click.option(
    "--recall",
    type=Number(0, 1),
    metavar="SHARE",
    help="Give up precision to cover about this share of the entities.",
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
      ssvm-classify --recall 0.98 --output-format redacted notes.jsonl ner.model safe.jsonl
      ssvm-classify --reject 0.05 --output-format csv inbox.csv intents.model routed.csv
    """
    path = options["predictions"]
    threads = options["threads"]
    inputs = [options["test"], options["model"], options["rules"], *options["prior"]]
    check_outputs([path, options["json"]], inputs)
    rules = read_rules(options["rules"])
    console = Console(options["verbosity"], path, options["json"])

    with console.timing("load"):
        model = load_model(options["model"], threads=threads)
        priors = tuple(load_model(prior, True, threads) for prior in options["prior"])
    reading = ReadOptions.of(options)
    tagging = TaggingOptions.of(options, n_best=options["nbest"], priors=priors, rules=rules)
    is_redacted = tagging.output_format == "redacted"

    with (
        without_quotations(display_name(options["test"])) if is_redacted else nullcontext(),
        cluster_at(options["scheduler"]) as cluster,
        console.timing("classify"),
        _sending_to(path) as send,
        console.progress("classifying", "token") as report,
        encoding(options["device"], threads),
    ):
        tagger = FileTagger(model, options["test"], reading, tagging, send, _is_passed_on(path))
        facts = _announce_recall(console, model, tagging.recall)
        tagger.run(report, cluster)
    _report(console, tagger, model, options, facts)
