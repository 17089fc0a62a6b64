"""Finds multi-label data that is written as if each example had one class.

Either a cell joins several classes, as bill#urgent does, or a text has a row for each of its own.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from ..system.errors import DataError
from .dataset import Dataset
from .structures import MULTICLASS

_USUAL_SIGNS = ",|;#"
_RARER_SIGNS = "+/& "  # which the name of one class often holds
_ONE_NAME = re.compile(r", .*(\b(and|or)\b|&)|^[0-9]+,[05]0*$")  # as in "Cars, vans and more"

# Fewer texts with several classes than this, in number or as a share of all, are taken for slips.
_LEAST_TEXTS = 3
_LEAST_SHARE = 0.1


class Joining(NamedTuple):
    sign: str
    label: str  # one that it joins
    is_plain: bool  # or else the sign may be part of a name, or of a path in a hierarchy


def find_joining(labels: Iterable[str], known: Collection[str] = ()) -> Joining | None:
    """Return how some labels join others, or the known ones of a model, if any seem to."""
    labels = [label.strip() for label in labels]
    alone = {label.lower() for label in (*labels, *known)}
    new = [label for label in dict.fromkeys(labels) if label not in known]

    doubtful = None
    for sign in _USUAL_SIGNS + _RARER_SIGNS:
        parts_of = _parts(new, sign)
        if sign in _RARER_SIGNS:
            joined = [label for label, parts in parts_of.items() if alone.issuperset(parts)]
        else:
            joined = _joined(parts_of, alone)
            if joined and _do_recur(parts_of.values(), alone):
                return Joining(sign, joined[0], is_plain=True)
        if joined and doubtful is None:
            doubtful = Joining(sign, joined[0], is_plain=False)
    return doubtful


def _parts(labels: list[str], sign: str) -> dict[str, list[str]]:
    """Return the parts, in small letters, of each label that the sign may join."""
    parts_of = {}
    for label in labels:
        parts = [part.strip().lower() for part in label.split(sign)]
        if len(parts) > 1 and all(parts) and not _ONE_NAME.search(label):
            parts_of[label] = parts
    return parts_of


def _joined(parts_of: dict[str, list[str]], alone: set[str]) -> list[str]:
    """Return the labels with a part that stands alone, or that comes both first and later."""
    firsts = {parts[0] for parts in parts_of.values()}
    free = alone | (firsts & {part for parts in parts_of.values() for part in parts[1:]})
    return [label for label, parts in parts_of.items() if not free.isdisjoint(parts)]


def _do_recur(lists: Collection[list[str]], alone: set[str]) -> bool:
    """Tell whether most lists are made only of parts that occur elsewhere too."""
    counts = Counter(part for parts in lists for part in parts)
    n_recurring = sum(all(x in alone or counts[x] > 1 for x in parts) for parts in lists)
    return 2 * n_recurring >= len(lists)


def find_separator(cells: Collection[str], known: Collection[str], are_sets: bool) -> str | None:
    """Return the sign that plainly joins labels in these cells. In sets, any usual sign does."""
    joining = find_joining(cells, known)
    if joining and joining.is_plain:
        return joining.sign
    if not are_sets or known:
        return None
    return next((x for x in _USUAL_SIGNS if any(x in cell.strip(x) for cell in cells)), None)


def hidden_sets(data: Dataset, known: Collection[str] = ()) -> DataError | None:
    """Return the error for data that would teach combinations of labels, or rival ones."""
    if data.schema.structure.is_sequence or data.targets is None:
        return None

    joining = find_joining(data.labels, known)
    if data.schema.structure is not MULTICLASS:
        if joining and joining.is_plain and data.path and not data.schema.label_separator:
            cause = f"the label {joining.label[:60]!r} joins several"
            return _error(data, cause, f"use --label-separator {joining.sign!r}", joining.label)
        return None

    if joining:
        cause = f"the label {joining.label[:60]!r} looks like several labels"
        return _either_error(data, cause, f"--label-separator {joining.sign!r}", joining.label)
    if data.schema.input == "documents" and (count := _count_texts_with_rivals(data)):
        cause = f"{count:,} texts stand on several rows, with a different class on each"
        return _either_error(data, cause, "--structure multilabel")
    return None


def _either_error(data: Dataset, cause: str, option: str, label: str | None = None) -> DataError:
    remedy = f"for multi-label data use {option}, or else --structure multiclass"
    if data.path is None:
        remedy = 'give each text a list of labels, or else read() it with structure="multiclass"'
    return _error(data, cause, remedy, label)


def _error(data: Dataset, cause: str, remedy: str, label: str | None) -> DataError:
    line = None
    if label in data.labels and data.lines is not None and len(data.lines) == len(data):
        examples, places = data.schema.structure.members(data.gold)
        line = int(data.lines[examples[np.argmax(places == data.labels.index(label))]])
    return DataError(cause, data.path, line, remedy=remedy)


def _count_texts_with_rivals(data: Dataset) -> int:
    """Count the texts whose rows all differ in class, or return 0 if that is not the file's way.

    Annotators' votes and stock phrases repeat a text with the same class more often than not.
    """
    if data.words is None or len(data.words.vocabulary) == len(data):
        return 0
    texts = data.words.ids.astype(np.int64)
    n_rows = np.bincount(texts)
    pairs = np.unique(texts * len(data.labels) + data.gold)
    n_classes = np.bincount(pairs // len(data.labels))

    n_rivalled = int(np.count_nonzero((n_rows > 1) & (n_classes == n_rows)))
    n_agreed = int(np.count_nonzero(n_classes < n_rows))
    least = max(_LEAST_TEXTS, _LEAST_SHARE * int(np.count_nonzero(n_rows)), n_agreed)
    return n_rivalled if n_rivalled >= least else 0
