"""ssvm-compare."""

import os
from dataclasses import asdict, replace
from importlib.util import find_spec
from itertools import product
from typing import Any

import click

from ..data.options import ReadOptions
from ..features.runtime import encoding
from ..solvers.registry import SOLVERS
from ..study import runner, summary
from ..study.design import METHODS, Cell, Result, Study
from ..system.cluster import Cluster, cluster_at
from ..system.errors import give_warnings, warn
from ..system.output import check_outputs, write_text
from .feature_options import feature_options
from .options import (
    CommaList,
    Number,
    running_options,
    scheduler_option,
    selection_options,
    template_option,
)
from .reading_options import exact_labels_option, reading_options
from .shell import Command, Console
from .structural_options import label_map_option, solver_options, structural_config
from .training_run import read_data


def _parse_sizes(
    ctx: click.Context, param: click.Parameter, words: tuple[str, ...] | None
) -> list[int] | None:
    """Return the sizes as numbers, with 0 for the whole target."""
    if not words:
        return None
    size = Number(2, 1e12, whole=True)
    return [0 if word == "all" else size.convert(word, param, ctx) for word in words]


def _read_study(console: Console, options: dict[str, Any]) -> Study:
    reading = ReadOptions.of(options, exact_labels=True)  # The study merges twins, once renamed.
    learning = replace(reading, learns_tokeniser=True)
    source = read_data(console, options["source"], learning, None, options["template"])
    target = read_data(console, options["target"], reading, source)
    dev = None
    if options["dev"]:
        dev = read_data(console, options["dev"], reading, source, is_scored=True)
    test = read_data(console, options["test"], reading, source, is_scored=True)

    config = structural_config(options, method="all")
    with (
        console.progress("encoding", "sentence") as encoded,
        encoding(config.device, config.threads, None, encoded),
    ):
        return Study.of(source, target, dev, test, config)


def _methods(given: tuple[str, ...] | None, study: Study) -> list[str]:
    if given:
        return list(dict.fromkeys(given))
    if study.target.gold.ndim == 2:
        return [method for method in METHODS if method != "pred"]  # which is not for sets
    return list(METHODS)


def _sizes(given: list[int] | None, study: Study) -> list[int]:
    n = len(study.target)
    sizes = given or [max(n // 16, 10), max(n // 4, 10), n]
    return sorted({min(size or n, n) for size in sizes})


def _slowest_first(cell: Cell) -> tuple[bool, bool, int]:
    return cell.method != "augment", cell.method != "all", -cell.size


def _fit_missing(
    console: Console,
    study: Study,
    store: runner.Store,
    cells: list[Cell],
    threads: int,
    cluster: Cluster | None,
) -> None:
    missing = sorted((cell for cell in cells if store.get(cell) is None), key=_slowest_first)
    console.log(f"{len(cells)} fits, of which {len(cells) - len(missing)} were done before")
    with console.progress("fitting", "fit") as advance:

        def keep(cell: Cell, result: Result) -> None:
            store.put(cell, result)
            name = f"{cell.method}, {cell.size} examples, seed {cell.seed}"
            console.log(f"{name}: {result['score']:.2f}", verbosity=2)
            advance(total=len(missing))

        if cluster and missing:
            runner.fit_on_cluster(study, missing, keep, cluster)
        else:
            runner.fit_locally(study, missing, keep, threads)


def _retime(
    console: Console, study: Study, store: runner.Store, cells: list[Cell], solvers: tuple[str, ...]
) -> None:
    with console.progress("timing", "fit") as advance:
        for cell, solver in product(cells, solvers):
            runner.retime(study, store, cell, solver)
            advance(total=len(cells) * len(solvers))


def _write_plots(
    folder: str, rows: list[summary.Row], study: Study, title: str, timed: tuple[str, ...]
) -> None:
    if find_spec("matplotlib") is None:
        warn("no plots were drawn: install the plot extra")
        return
    from ..study.plots import plot

    def seconds(row: summary.Row) -> float:
        return row.seconds_alone[timed[0]] if timed else row.seconds

    axis = f"test {study.measure}"
    plot(os.path.join(folder, "score.png"), rows, lambda row: row.score, title, axis, log=False)
    axis = f"training seconds ({timed[0] if timed else study.config.solver})"
    plot(os.path.join(folder, "time.png"), rows, seconds, title, axis, log=True)


@click.command("ssvm-compare", cls=Command, everyday="--source --dev")
@click.option("--source", required=True, metavar="DATA", help="Labelled data of the source domain.")
@click.option(
    "--target",
    required=True,
    metavar="DATA",
    help="Labelled data of the target domain, to sample from.",
)
@click.option(
    "--test",
    required=True,
    metavar="DATA",
    help="Target data for the scores. Nothing is chosen on it.",
)
@click.option(
    "--output",
    default="ssvm-study",
    metavar="FOLDER",
    help="For tables, plots and finished fits.  [default: ssvm-study]",
)
@click.option(
    "--sizes",
    type=CommaList(),
    callback=_parse_sizes,
    metavar="N[,N...]",
    help="Target examples, or all.  [default: 1/16, 1/4 and all]",
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    help="Samples at each size, seeded from --seed on.  [default: 3]",
)
@click.option(
    "--methods",
    type=CommaList(click.Choice(METHODS)),
    metavar="M[,M...]",
    help=f"The ways of training to compare.  [default: {','.join(METHODS)}]",
)
@click.option(
    "-c",
    type=CommaList(Number()),
    metavar="C[,C...]",
    help="Values of C to choose from.  [default: 1,3,10...10000 times the loss scale]",
)
@click.option(
    "--retime",
    type=CommaList(click.Choice(SOLVERS)),
    metavar="SOLVER[,...]",
    help="Then time each method's fit again, alone and on one thread.",
)
@scheduler_option
@click.option("--title", help="The title of the plots.  [default: the files' names]")
@selection_options
@solver_options
@label_map_option
@exact_labels_option
@reading_options
@template_option
@feature_options
@running_options
def command(**options: Any) -> None:
    """Compare seven ways of training for a target domain, at several sizes of the target.

    Run it again to resume. Results from other inputs or options are never mixed in.

    \b
    Examples:
      ssvm-compare --source news.conll --target sports.conll --dev dev.conll --test test.conll
      ssvm-compare --source a.dat --target b.dat --test c.dat --sizes 100,400,all --seeds 5
    """
    folder = options["output"]
    os.makedirs(folder, exist_ok=True)
    tsv = os.path.join(folder, "results.tsv")
    json = os.path.join(folder, "results.json")
    inputs = [options[name] for name in ("source", "target", "dev", "test", "template", "vectors")]
    check_outputs([tsv, json, options["json"]], [*inputs, *options["gazetteer"]])
    console = Console(options["verbosity"], options["json"])

    with cluster_at(options["scheduler"]) as cluster:
        study = _read_study(console, options)
        methods = _methods(options["methods"], study)
        sizes = _sizes(options["sizes"], study)
        seeds = range(options["seed"], options["seed"] + options["seeds"])

        store = runner.Store(folder, study)
        give_warnings()
        console.log("preparing the source model")
        study = runner.with_source_model(study, store, options["threads"])
        cells = [Cell(*cell) for cell in product(methods, sizes, seeds) if cell[0] != "src"]
        _fit_missing(console, study, store, cells, options["threads"], cluster)

    timed = options["retime"] or ()
    to_time = [cell for cell in cells if cell.seed == seeds[0]]
    if "src" in methods:
        to_time.insert(0, runner.SOURCE_CELL)
    _retime(console, study, store, to_time, timed)

    def result_of(method: str, size: int, seed: int) -> Result:
        result = store.get(runner.SOURCE_CELL if method == "src" else Cell(method, size, seed))
        assert result is not None
        return result

    rows = summary.summarise(study, methods, sizes, seeds, result_of)
    write_text(tsv, summary.as_tsv(rows, timed))
    for path in (json, options["json"]):
        console.write_json(path, {"measure": study.measure, "rows": [asdict(row) for row in rows]})
    names = (os.path.basename(options[name]) for name in ("source", "target"))
    _write_plots(folder, rows, study, options["title"] or " to ".join(names), timed)
    console.result(*summary.tables(rows, study.measure, timed))
