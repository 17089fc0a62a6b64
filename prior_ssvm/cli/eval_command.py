"""ssvm-eval."""

import math
from dataclasses import asdict
from typing import Any

import click
import numpy as np

from ..data.checks import offer_io_scheme
from ..data.options import ReadOptions
from ..data.tags.schemes import has_prefixes, marks_entities, possible_schemes
from ..evaluation import reports
from ..evaluation.coverage import Coverage
from ..evaluation.gold_file import read_against_gold
from ..evaluation.metrics import LEFT_OUT, SetTags, Tags, Tally
from ..evaluation.mismatch import check_shared_labels
from ..evaluation.scored_files import Scored, check_paired, read_conlleval_input
from ..evaluation.significance import bootstrap_interval, paired_t_test
from ..system.errors import DataError, OptionError
from ..system.output import check_outputs, write_text
from .options import json_option, seed_option
from .reading_options import reading_options
from .shell import Command, Console


def _read(options: dict[str, Any], paths: list[str]) -> list[Scored]:
    reading = ReadOptions.of(options)
    with_words = options["html"] is not None
    if options["gold"] is not None:
        return read_against_gold(options["gold"], paths, reading, with_words)
    if reading.format or reading.structure:
        raise OptionError("--format and --structure describe the --gold file")
    return [read_conlleval_input(x, reading, options["conlleval"], with_words) for x in paths]


def _gold_labels(tags: Tags) -> list[str]:
    return [tags.labels[i] for i in np.unique(tags.gold)]


def _strict_scheme(options: dict[str, Any], scored: Scored) -> str | None:
    """Return the scheme in which entities must be well formed, or None to be lenient."""
    tags = scored.tags
    scheme = options["scheme"]
    if scheme == "io":
        return None
    if scheme:
        if len(tags.labels) > 1 and not has_prefixes(tags.labels):
            cause = f"no label is a tag of {scheme}, such as B-PER; for bare types, use --scheme io"
            raise DataError(cause, scored.path)
        return scheme
    if not options["strict"]:
        return None

    fitting = possible_schemes(tags.labels, tags.gold, tags.bounds)
    if not fitting:
        raise DataError("--strict needs entity tags such as B-PER; or name a --scheme", scored.path)
    return fitting[0]


def _counts_entities(options: dict[str, Any], tags: Tags) -> bool:
    if isinstance(tags, SetTags):
        return False
    if options["scheme"] or options["strict"]:
        return True
    if options["conlleval"] and has_prefixes(tags.labels):
        return True
    return marks_entities(_gold_labels(tags)) or marks_entities(tags.labels)


def _tallies(options: dict[str, Any], files: list[Scored]) -> list[Tally]:
    """Count every file in the way that suits the first."""
    tags = files[0].tags
    strict = _strict_scheme(options, files[0])
    by_entities = _counts_entities(options, tags)
    has_sequences = len(tags.bounds) <= len(tags.gold)
    if has_sequences and not by_entities and options["gold"] is None:
        offer_io_scheme(tags.labels, tags.gold, files[0].path)

    tallies = []
    for scored in files:
        tally = Tally(by_entities, strict)
        tally.add(scored.tags)
        check_shared_labels(tally, scored.path)
        tallies.append(tally)
    return tallies


def _score_lines(options: dict[str, Any], scored: Scored, tally: Tally) -> list[str]:
    tags = scored.tags
    if options["conlleval"]:
        lines = reports.conlleval_report(tally)
    else:
        lines = reports.score_report(tally, options["confusions"])
        if scored.leaks:
            lines += ["", *scored.leaks.lines()]

    if LEFT_OUT in tags.labels and LEFT_OUT not in _gold_labels(tags):
        coverage = Coverage()
        coverage.add(tags.predicted != list(tags.labels).index(LEFT_OUT), tags)
        if coverage.kept < coverage.total:
            lines += ["", *coverage.lines()]
    return lines


def _as_dict(scored: Scored, tally: Tally) -> dict[str, object]:
    confusions = [[*pair, count] for pair, count in sorted(tally.confusions.items())]
    scores = {**tally.as_dict(), "confusions": confusions}
    if scored.leaks:
        scores["leaks"] = asdict(scored.leaks)
    return scores


def _compare(
    console: Console, options: dict[str, Any], files: list[Scored], tallies: list[Tally]
) -> dict[str, Any]:
    """Print how the first system differs from the second, and return that for --json."""
    lengths = np.diff(files[0].tags.bounds)
    right = [scored.tags.correct_by_example() for scored in files]
    test = paired_t_test(100 * right[0] / lengths, 100 * right[1] / lengths)

    if tallies[0].by_entities or tallies[0].of_sets:
        measure = "F1"
        counts = [scored.tags.entities_by_example(tallies[0].strict) for scored in files]
    else:
        measure = "accuracy"
        counts = [np.column_stack([each, lengths, lengths]) for each in right]
    low, high = bootstrap_interval(counts[0], counts[1], options["resamples"], options["seed"])
    difference = tallies[0].overall().f1 - tallies[1].overall().f1

    console.result(
        "",
        "== First minus second",
        f"Paired two-tailed t-test of each example's accuracy: mean difference "
        f"{test.mean_difference:+.2f}, t = {test.t:.3f}, "
        f"df = {test.degrees_of_freedom}, p = {test.p:.4g}",
        f"Difference in {measure}: {difference:+.2f}, "
        f"95% paired bootstrap interval [{low:+.2f}, {high:+.2f}]",
    )
    t_test = {**test._asdict(), "t": test.t if math.isfinite(test.t) else None}
    return {"t_test": t_test, "difference": difference, "interval": [low, high]}


@click.command("ssvm-eval", cls=Command)
@click.argument("predictions", default="-")
@click.argument("other", required=False)
@click.option("--gold", metavar="FILE", help="Take the gold labels from this data file.")
@click.option(
    "--strict",
    is_flag=True,
    help="Count only entities that are well formed in the gold tags' scheme.",
)
@click.option("--conlleval", is_flag=True, help="Print what conlleval prints.")
@click.option(
    "--confusions",
    type=click.IntRange(0),
    default=10,
    metavar="N",
    help="List the N commonest confusions.  [default: 10]",
)
@click.option(
    "--resamples",
    type=click.IntRange(100),
    default=10000,
    metavar="N",
    help="Samples for the bootstrap interval of a difference.  [default: 10000]",
)
@click.option(
    "--html",
    metavar="FILE",
    help="Write a page with the scores, the confusions and the errors in their sentences.",
)
@seed_option
@reading_options
@json_option
def command(**options: Any) -> None:
    """Score PREDICTIONS, and test them against an OTHER system's if given.

    It scores tags, entities, classes and sets of labels. The last two columns are the gold and
    the predicted label, as ssvm-classify writes them and conlleval reads them; --label-column
    names another gold column. For other formats, name the data file with --gold. A --scheme other
    than io makes the scoring strict.

    \b
    Examples:
      ssvm-classify test.conll ner.model - | ssvm-eval --strict
      ssvm-eval adapted.out baseline.out
      ssvm-eval --gold test.dat predictions
    """
    paths = [path for path in (options["predictions"], options["other"]) if path is not None]
    check_outputs([options["json"], options["html"]], [*paths, options["gold"]])
    console = Console(1, options["json"], options["html"])

    files = _read(options, paths)
    is_pair = len(files) == 2
    if is_pair:
        check_paired(*files)
    tallies = _tallies(options, files)

    for scored, tally in zip(files, tallies, strict=True):
        if scored is not files[0]:
            console.result("")
        if is_pair:
            console.result(f"== {scored.path}")
        console.result(*_score_lines(options, scored, tally))

    report: dict[str, Any] = {"scores": list(map(_as_dict, files, tallies))}
    if is_pair:
        report["comparison"] = _compare(console, options, files, tallies)
    console.write_json(options["json"], report)

    if options["html"] is not None:
        from ..evaluation.html_report import System, html_report

        systems = [System(x.path, x.tags, t, x.words) for x, t in zip(files, tallies, strict=True)]
        write_text(options["html"], html_report(systems))
