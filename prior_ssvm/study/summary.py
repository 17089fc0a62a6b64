"""The paper's tables from a study's results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..data.dataset import Reals
from ..evaluation.reports import table
from ..evaluation.significance import paired_t_test
from .design import Result, Study

_TSV_COLUMNS = (
    "method",
    "size",
    "words",
    "score",
    "deviation",
    "gain",
    "p",
    "c",
    "source_share",
    "seconds",
)


@dataclass
class Row:
    """One method at one target size, over the seeds."""

    method: str
    size: int
    words: float  # tokens of the sample; for single examples, the sum of their features' values
    score: float
    deviation: float
    seconds: float
    c: list[float]
    source_share: list[float | None]
    scores: list[float]
    seconds_alone: dict[str, float] = field(default_factory=dict)  # by solver
    gain: float | None = None  # over tgt
    p: float | None = None  # against prior


def _words(study: Study, size: int, seed: int) -> float:
    sample = study.sample(size, seed)
    if sample.schema.structure.is_sequence:
        return sample.n_tokens
    return len(sample.ids) if sample.values is None else float(np.abs(sample.values).sum())


def summarise(
    study: Study,
    methods: Sequence[str],
    sizes: Sequence[int],
    seeds: Sequence[int],
    result_of: Callable[[str, int, int], Result],
) -> list[Row]:
    """Return a row for each size and method."""
    rows = []
    for size in sizes:
        words = float(np.mean([_words(study, size, seed) for seed in seeds]))
        results = {method: [result_of(method, size, seed) for seed in seeds] for method in methods}
        by_method = {method: _row(method, size, words, results[method]) for method in methods}

        for method, row in by_method.items():
            if "tgt" in methods:
                row.gain = row.score - by_method["tgt"].score
            if "prior" in methods and method != "prior":
                own = _accuracies(study, results[method])
                row.p = paired_t_test(own, _accuracies(study, results["prior"])).p
            rows.append(row)
    return rows


def _row(method: str, size: int, words: float, results: list[Result]) -> Row:
    scores = [result["score"] for result in results]
    return Row(
        method=method,
        size=size,
        words=words,
        score=float(np.mean(scores)),
        deviation=float(np.std(scores)),
        seconds=float(np.mean([result["seconds"] for result in results])),
        c=[result["c"] for result in results],
        source_share=[result["lambda"] for result in results],
        scores=scores,
        seconds_alone=results[0].get("alone", {}),
    )


def _accuracies(study: Study, results: list[Result]) -> Reals:
    """Return each test example's accuracy, averaged over the seeds, for the t-test to pair."""
    correct = np.mean([result["correct"] for result in results], axis=0)
    return correct / np.diff(study.test.bounds)


def tables(rows: Sequence[Row], measure: str, timed_solvers: Sequence[str]) -> list[str]:
    """Return the lines of the tables of scores, gains, p-values and times."""
    if len(rows[0].scores) > 1:
        title = f"Test {measure} (mean and standard deviation over seeds)"
        lines = _grid(rows, title, [f"{row.score:.2f} ({row.deviation:.2f})" for row in rows])
    else:
        lines = _grid(rows, f"Test {measure}", [f"{row.score:.2f}" for row in rows])

    if rows[0].gain is not None:
        lines += _grid(rows, "Gain over target-only", [f"{row.gain:+.2f}" for row in rows])
    if any(row.p is not None for row in rows):
        cells = ["-" if row.p is None else f"{row.p:.2g}" for row in rows]
        lines += _grid(rows, "p-value against prior (paired t-test)", cells)

    for solver in timed_solvers:
        cells = [f"{row.seconds_alone[solver]:.3f}" for row in rows]
        lines += _grid(rows, f"Training seconds, {solver}, one cold fit at a time", cells)
    if not timed_solvers:
        cells = [f"{row.seconds:.3f}" for row in rows]
        lines += _grid(rows, "Training seconds, with other fits running", cells)
    return lines[:-1]


def _grid(rows: Sequence[Row], title: str, cells: list[str]) -> list[str]:
    """Lay out a cell for each Row, with methods down and sizes across, and then a blank line."""
    words_by_size = {row.size: row.words for row in rows}
    heading: list[list] = [
        ["examples", *words_by_size],
        ["words", *(f"{words:.0f}" for words in words_by_size.values())],
    ]
    by_method: dict[str, list[str]] = {}
    for row, cell in zip(rows, cells, strict=True):
        by_method.setdefault(row.method, [row.method]).append(cell)
    return [title, *table([*heading, *by_method.values()]), ""]


def as_tsv(rows: Sequence[Row], timed_solvers: Sequence[str]) -> str:
    lines = [[*_TSV_COLUMNS, *(f"seconds_{solver}" for solver in timed_solvers)]]
    for row in rows:
        values = [getattr(row, name) for name in _TSV_COLUMNS]
        values += [row.seconds_alone[solver] for solver in timed_solvers]
        lines.append([_tsv_cell(value) for value in values])
    return "".join("\t".join(line) + "\n" for line in lines)


def _tsv_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return " ".join(_tsv_cell(each) for each in value if each is not None)
    return f"{value:.7g}" if isinstance(value, float) else str(value)
