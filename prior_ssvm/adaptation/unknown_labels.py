"""Targets in which some tokens have no label, only a set of allowed ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Flags, label_order
from ..data.tags.schemes import marks_entities, split_tag
from ..data.tags.spelling import outside_label
from ..system.errors import DataError


def mark_unknown(data: Dataset, unknown_label: str) -> Dataset:
    if unknown_label not in data.labels:
        return data
    given = [label for label in data.labels if label != unknown_label]
    if not given:
        raise DataError(
            f"every label is {unknown_label!r}, so there is nothing to learn", data.path
        )
    stand_in = given[0]
    if marks_entities(given) or data.schema.scheme == "io":
        stand_in = outside_label(given) or "O"
    renamed = [stand_in if label == unknown_label else label for label in data.labels]
    marked = replace(data, unknown=data.gold == data.labels.index(unknown_label))
    return marked.labelled_by(label_order(list(set(renamed))), renamed)


def mark_outside_unknown(data: Dataset) -> Dataset:
    """Only some types were marked, so a token outside them may be of any other."""
    outside = outside_label(data.labels)
    if outside not in data.labels:
        cause = "--complete-types needs entity tags with a label such as O, or --unknown-label"
        raise DataError(cause, data.path)
    return replace(data, unknown=(data.gold == data.labels.index(outside)) | ~data.is_known)


def open_labels(data: Dataset, complete_types: Sequence[str]) -> Flags | None:
    """Flag the labels that cost nothing where the data is silent, if it ever is."""
    if data.gold.ndim == 2:
        return unmarked_labels(data.labels, complete_types, data.path)
    if data.unknown is not None:
        return allowed_labels(data.labels, complete_types, data.path)
    return None


def unmarked_labels(labels: Sequence[str], complete: Sequence[str], path: str | None) -> Flags:
    """Of multi-label data, whose sets tell only of the complete labels if any are named."""
    for label in (x for x in complete if x not in labels):
        raise DataError(f"--complete-types names {label!r}, which is no label", path)
    return ~np.isin(labels, complete or labels)


def allowed_labels(labels: Sequence[str], complete_types: Sequence[str], path: str | None) -> Flags:
    """Types that were marked everywhere cannot hide under an unknown label."""
    kinds = [split_tag(label)[1] or label for label in labels]
    for kind in complete_types:
        if kind not in kinds:
            raise DataError(f"--complete-types names {kind!r}, but no label has that type", path)
    allowed = np.array([kind not in complete_types for kind in kinds])
    if not allowed.any():
        raise DataError("--complete-types leaves no label for the unknown tokens", path)
    return allowed
