"""The paper's tables from a study's results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..data.dataset import Reals
from ..evaluation.reports import table
from ..evaluation.significance import paired_t_test
from .design import Result, Study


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
    """The t-test pairs each test example's accuracy, averaged over the seeds."""
    rows: list[Row] = []
    lengths = np.diff(study.test.bounds)
    for size in sizes:
        words = float(np.mean([_words(study, size, seed) for seed in seeds]))
        here: dict[str, Row] = {}
        accuracy: dict[str, Reals] = {}
        for method in methods:
            results = [result_of(method, size, seed) for seed in seeds]
            scores = [result["score"] for result in results]
            accuracy[method] = np.mean([result["correct"] for result in results], axis=0) / lengths
            here[method] = Row(
                method,
                size,
                words,
                float(np.mean(scores)),
                float(np.std(scores)),
                float(np.mean([result["seconds"] for result in results])),
                [result["c"] for result in results],
                [result["lambda"] for result in results],
                scores,
                results[0].get("alone", {}),
            )
        for method, row in here.items():
            if "tgt" in here:
                row.gain = row.score - here["tgt"].score
            if "prior" in here and method != "prior":
                row.p = paired_t_test(accuracy[method], accuracy["prior"]).p
        rows += here.values()
    return rows


def _grid(rows: Sequence[Row], title: str, cell: Callable[[Row], str]) -> list[str]:
    sizes = {row.size: row.words for row in rows}
    body = [
        [method, *(cell(row) for row in rows if row.method == method)]
        for method in dict.fromkeys(row.method for row in rows)
    ]
    return [
        title,
        *table([["examples", *sizes], ["words", *(f"{n:.0f}" for n in sizes.values())], *body]),
        "",
    ]


def tables(rows: Sequence[Row], measure: str, timed_solvers: Sequence[str]) -> list[str]:
    spread = len(rows[0].scores) > 1
    title = f"Test {measure}" + " (mean and standard deviation over seeds)" * spread
    lines = _grid(rows, title, lambda row: f"{row.score:.2f}" + f" ({row.deviation:.2f})" * spread)
    if rows[0].gain is not None:
        lines += _grid(rows, "Gain over target-only", lambda row: f"{row.gain:+.2f}")
    if any(row.p is not None for row in rows):
        lines += _grid(
            rows,
            "p-value against prior (paired t-test)",
            lambda row: "-" if row.p is None else f"{row.p:.2g}",
        )
    for solver in timed_solvers:
        title = f"Training seconds, {solver}, one cold fit at a time"
        lines += _grid(rows, title, lambda row, solver=solver: f"{row.seconds_alone[solver]:.3f}")  # type: ignore[misc]
    if not timed_solvers:
        lines += _grid(
            rows, "Training seconds, with other fits running", lambda row: f"{row.seconds:.3f}"
        )
    return lines[:-1]


def as_tsv(rows: Sequence[Row], timed_solvers: Sequence[str]) -> str:
    names = (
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

    def text(value: object) -> str:
        if isinstance(value, list):
            return " ".join(filter(None, map(text, value)))
        return "" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)

    lines = [[*names, *(f"seconds_{solver}" for solver in timed_solvers)]]
    for row in rows:
        values = [
            *(getattr(row, name) for name in names),
            *(row.seconds_alone[s] for s in timed_solvers),
        ]
        lines.append([text(value) for value in values])
    return "".join("\t".join(line) + "\n" for line in lines)
