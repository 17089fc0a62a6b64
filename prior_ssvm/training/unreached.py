"""Finds the parts of a file that its annotators may never have reached.

A text with no marks looks the same whether it has nothing to mark or was never read. Only a run of
them that is far longer than the rest of the file makes likely tells the two apart.
"""

import math
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Flags, Offsets
from ..system.errors import DataError, warn
from .structures import rules_for

_LEAST_MARKED = 8  # texts, to tell how often one has no marks
_LEAST_RUN = 10  # texts
_LEAST_SHARE = 0.05  # of the file
_MOST_RUNS = 3  # as when several annotators each began somewhere
_CHANCE = 1e-6
_LONGER = 4  # than any ordinary run, since texts without marks come in bursts


def without_unreached(data: Dataset) -> Dataset:
    """Leave such runs out of an annotation tool's export, and refuse any other file with one."""
    marked_examples = rules_for(data).marked_examples(data)
    if marked_examples is None:
        return data
    texts = np.arange(len(data))
    if data.texts is not None:
        texts = np.unique(data.texts, return_inverse=True)[1]
    is_unreached = _unreached(np.bincount(texts, marked_examples) > 0)
    if not is_unreached.any():
        return data

    left_out = is_unreached[texts]
    lines = data.lines if data.lines is not None and len(data.lines) == len(data) else None
    line = None if lines is None else int(lines[left_out.argmax()])
    cause = f"from here, {is_unreached.sum():,} texts in a row have no marks"
    if not data.is_export:
        remedy = "remove them if nobody annotated them, and otherwise use --complete-types all"
        raise DataError(f"{cause}, which is far beyond chance", data.path, line, remedy=remedy)

    remedy = "if they were annotated, use --complete-types all"
    warn(f"{cause}, so they are left out as never reached; {remedy}", data.path, line)
    kept = np.flatnonzero(~left_out)
    return replace(data.take(kept), lines=None if lines is None else lines[kept])


def _unreached(is_marked: Flags) -> Flags:
    """Flag the texts of the few longest runs, if the other runs make them unlikely."""
    flags = np.zeros(len(is_marked), bool)
    if is_marked.sum() < _LEAST_MARKED:
        return flags

    firsts, lengths = _runs_without_marks(is_marked)
    longest_first = np.argsort(-lengths, kind="stable")
    least = max(_LEAST_RUN, _LEAST_SHARE * len(is_marked))
    for n_suspects in range(_MOST_RUNS, 0, -1):
        suspects, ordinary = np.split(longest_first, [n_suspects])
        if lengths[suspects[-1]] >= max(least, _longest_likely(lengths[ordinary])):
            for run in suspects:
                flags[firsts[run] : firsts[run] + lengths[run]] = True
            break
    return flags


def _longest_likely(lengths: Offsets) -> float:
    """Return the length past which a run does not belong with these."""
    unmarked_share = (lengths.sum() + 1) / (lengths.sum() + len(lengths) + 2)
    by_chance = math.log(_CHANCE / len(lengths)) / math.log(unmarked_share)
    return max(by_chance, _LONGER * (lengths.max() + 1))


def _runs_without_marks(is_marked: Flags) -> tuple[Offsets, Offsets]:
    """Return the first text and the length of the run before each mark, and after the last."""
    marks = np.concatenate([[-1], np.flatnonzero(is_marked), [len(is_marked)]])
    return marks[:-1] + 1, np.diff(marks) - 1
