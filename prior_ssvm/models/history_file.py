"""The sections of a model file that hold a History."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from .._native.names import Names
from ..data.dataset import Reals
from ..data.sections import Sections, matrix_section
from ..system.errors import DataError
from .weights import MOST_LABELS, History, Weights, check_size


def history_sections(
    history: History, prefix: str, features: Names, labels: Sequence[str], threads: int
) -> Iterator[bytes]:
    for order, run in enumerate(history.runs, 2):
        name = f"{prefix}transitions.{order}"
        table = Weights.from_dense(run.reshape(-1, len(labels)))
        rows = run_names(labels, order)
        yield from matrix_section(name, rows, Names(labels), *table.arrays, threads)

    if history.pairs:
        name = _pairs_section(prefix, history.every_feature)
        columns = run_names(labels, 2)
        yield from matrix_section(name, features, columns, *history.pairs.arrays, threads)


def read_history(sections: Sections, prefix: str, features: Names, header: dict) -> History:
    """Read a History, which may add to `features` and has a row for each one so far."""
    if not header["schema"].structure.is_sequence:
        raise DataError("only a chain model can weigh runs of labels", sections.path)
    labels = header["labels"]
    runs = _read_runs(sections, prefix, labels)

    every_feature = _pairs_section(prefix, every_feature=True) in sections
    name = _pairs_section(prefix, every_feature)
    if name not in sections:
        return History(runs)

    check_size(len(labels), 1, sections.path)
    entries = sections.matrix(name, features, True, run_names(labels, 2))
    pairs = Weights.from_entries((len(features), len(labels) ** 2), *entries)
    return History(runs, pairs, every_feature)


def _read_runs(sections: Sections, prefix: str, labels: Sequence[str]) -> tuple[Reals, ...]:
    runs = []
    for order in MOST_LABELS:
        name = f"{prefix}transitions.{order}"
        if name not in sections:
            break

        check_size(len(labels), order, sections.path)
        entries = sections.matrix(name, run_names(labels, order), False, Names(labels))
        run = np.zeros((len(labels),) * (order + 1))
        run.reshape(-1, len(labels))[entries.rows, entries.columns] = entries.values
        runs.append(run)
    return tuple(runs)


def _pairs_section(prefix: str, every_feature: bool) -> str:
    return f"{prefix}emissions.1" if every_feature else f"{prefix}pairs"


def run_names(labels: Sequence[str], length: int) -> Names:
    """Name every run of so many labels, oldest first, with spaces between."""
    return Names(" ".join(run) for run in product(as_words(labels), repeat=length))


def as_words(labels: Sequence[str]) -> list[str]:
    """Escape the labels' spaces, so that a space can stand between two of them."""
    return [label.replace("%", "%25").replace(" ", "%20") for label in labels]
