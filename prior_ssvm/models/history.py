"""The sections of a model file that hold a History."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from .._native.names import Names
from ..data.sections import Sections, matrix_section
from ..system.errors import DataError
from .weights import MOST_LABELS, History, Weights, check_size

_SECTIONS = {True: "emissions.1", False: "pairs"}


def history_sections(
    history: History, prefix: str, features: Names, labels: Sequence[str], threads: int
) -> Iterator[bytes]:
    for order, run in enumerate(history.runs, 2):
        rows = Weights.from_dense(run.reshape(-1, len(labels))).arrays
        name = f"{prefix}transitions.{order}"
        yield from matrix_section(name, run_names(labels, order), Names(labels), *rows, threads)
    if history.pairs:
        name, rows = f"{prefix}{_SECTIONS[history.every_feature]}", history.pairs.arrays
        yield from matrix_section(name, features, run_names(labels, 2), *rows, threads)


def read_history(sections: Sections, prefix: str, features: Names, header: dict) -> History:
    """It may add to the features, and has a row for each that there is by then."""
    if not header["schema"].structure.is_sequence:
        raise DataError("only a chain model can weigh runs of labels", sections.path)
    labels = header["labels"]
    k, runs, pairs = len(labels), [], None
    for order in MOST_LABELS:
        if (name := f"{prefix}transitions.{order}") not in sections:
            break
        check_size(k, order, sections.path)
        entries = sections.matrix(name, run_names(labels, order), False, Names(labels))
        runs.append(np.zeros((k,) * (order + 1)))
        runs[-1].reshape(-1, k)[entries.rows, entries.columns] = entries.values
    every_feature = f"{prefix}{_SECTIONS[True]}" in sections
    if (name := f"{prefix}{_SECTIONS[every_feature]}") in sections:
        check_size(k, 1, sections.path)
        entries = sections.matrix(name, features, True, run_names(labels, 2))
        pairs = Weights.from_entries((len(features), k * k), *entries)
    return History(tuple(runs), pairs, every_feature)


def run_names(labels: Sequence[str], length: int) -> Names:
    """Every run of so many labels, oldest first, with spaces between."""
    words = [label.replace("%", "%25").replace(" ", "%20") for label in labels]
    return Names(" ".join(run) for run in product(words, repeat=length))
