"""ssvm-eval."""

import math
from typing import Any

import click
import numpy as np

from ..data.checks import offer_io_scheme
from ..data.options import ReadOptions
from ..data.tags.schemes import has_prefixes, marks_entities, possible_schemes
from ..evaluation import reports, scored_files
from ..evaluation.answers import LEFT_OUT
from ..evaluation.coverage import Coverage
from ..evaluation.metrics import SetTags, Tags, Tally
from ..evaluation.mismatch import check_shared_labels
from ..evaluation.significance import bootstrap_interval, paired_t_test
from ..system.errors import DataError, OptionError
from ..system.output import check_outputs, write_text
from .options import json_option, seed_option
from .reading_options import reading_options
from .shell import Command, Console


def _read(options: dict[str, Any], paths: list[str]) -> list[scored_files.Scored]:
    reading, with_words = ReadOptions.of(options), options["html"] is not None
    if options["gold"] is not None:
        return scored_files.read_against_gold(options["gold"], paths, reading, with_words)
    if reading.format or reading.structure:
        raise OptionError("--format and --structure describe the --gold file")
    return [
        scored_files.read_conlleval_input(path, reading, options["conlleval"], with_words)
        for path in paths
    ]


def _gold_labels(tags: Tags) -> list[str]:
    return [tags.labels[i] for i in np.unique(tags.gold)]


def _strict_scheme(options: dict[str, Any], scored: scored_files.Scored) -> str | None:
    labels, gold, _, bounds = scored.tags[:4]
    scheme = options["scheme"]
    if scheme not in (None, "io") and len(labels) > 1 and not has_prefixes(labels):
        cause = f"no label is a tag of {scheme}, such as B-PER; for bare types, use --scheme io"
        raise DataError(cause, scored.path)
    if scheme or not options["strict"]:
        return None if scheme == "io" else scheme
    fitting = possible_schemes(labels, gold, bounds)
    if not fitting:
        raise DataError("--strict needs entity tags such as B-PER; or name a --scheme", scored.path)
    return fitting[0]


def _coverage(tags: Tags) -> list[str]:
    """Where ssvm-classify left some answers out."""
    if LEFT_OUT not in tags.labels or LEFT_OUT in _gold_labels(tags):
        return []
    coverage = Coverage()
    coverage.add(tags.predicted != list(tags.labels).index(LEFT_OUT), tags)
    return ["", *coverage.lines()] if coverage.kept < coverage.total else []


def _difference(
    console: Console, options: dict[str, Any], systems: list[Tags], tallies: list[Tally]
) -> dict[str, Any]:
    lengths, by_f1 = np.diff(systems[0].bounds), tallies[0].by_entities or tallies[0].of_sets
    right = [tags.correct_by_example() for tags in systems]
    test = paired_t_test(100 * right[0] / lengths, 100 * right[1] / lengths)
    first, second = (
        tags.entities_by_example(tallies[0].strict)
        if by_f1
        else np.column_stack([hits, lengths, lengths])
        for tags, hits in zip(systems, right, strict=True)
    )
    low, high = bootstrap_interval(first, second, options["resamples"], options["seed"])
    difference = tallies[0].overall().f1 - tallies[1].overall().f1
    console.result(
        "",
        "== First minus second",
        f"Paired two-tailed t-test of each example's accuracy: mean difference "
        f"{test.mean_difference:+.2f}, t = {test.t:.3f}, "
        f"df = {test.degrees_of_freedom}, p = {test.p:.4g}",
        f"Difference in {'F1' if by_f1 else 'accuracy'}: {difference:+.2f}, "
        f"95% paired bootstrap interval [{low:+.2f}, {high:+.2f}]",
    )
    finite = test._replace(t=test.t if math.isfinite(test.t) else None)  # type: ignore[arg-type]
    return {"t_test": finite._asdict(), "difference": difference, "interval": [low, high]}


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
    console, files = Console(1, options["json"], options["html"]), _read(options, paths)
    if len(files) == 2:
        scored_files.check_paired(*files)
    strict, tags = _strict_scheme(options, files[0]), files[0].tags
    by_entities = not isinstance(tags, SetTags) and bool(
        options["scheme"]
        or strict
        or (options["conlleval"] and has_prefixes(tags.labels))
        or marks_entities(_gold_labels(tags))
        or marks_entities(tags.labels)
    )
    if not by_entities and options["gold"] is None and len(tags.bounds) <= len(tags.gold):
        offer_io_scheme(tags.labels, tags.gold, files[0].path)
    tallies = [Tally(by_entities, strict) for _ in files]
    for n, (scored, tally) in enumerate(zip(files, tallies, strict=True)):
        tally.add(scored.tags)
        check_shared_labels(tally, scored.path)
        if len(files) == 2:
            console.result(*[""] * n, f"== {scored.path}")
        console.result(
            *(
                reports.conlleval_report(tally)
                if options["conlleval"]
                else reports.score_report(tally, options["confusions"])
            )
        )
        console.result(*_coverage(scored.tags))
    report: dict[str, Any] = {
        "scores": [
            tally.as_dict()
            | {"confusions": [[*pair, n] for pair, n in sorted(tally.confusions.items())]}
            for tally in tallies
        ]
    }
    if len(files) == 2:
        report["comparison"] = _difference(
            console, options, [scored.tags for scored in files], tallies
        )
    console.write_json(options["json"], report)
    if options["html"] is not None:
        from ..evaluation.html_report import System, html_report

        systems = [System(x.path, x.tags, t, x.words) for x, t in zip(files, tallies, strict=True)]
        write_text(options["html"], html_report(systems))
