"""Targets in which some tokens have no label, only a set of allowed ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Flags, label_order
from ..data.structures import MULTILABEL, SpanStructure
from ..data.tags.schemes import Tagset, marks_entities, split_tag
from ..data.tags.spelling import outside_label
from ..system.errors import DataError


def type_names(labels: Sequence[str], scheme: str | None) -> list[str | None]:
    """Return each label's entity type, or None for O. With no scheme, each is its own type."""
    if scheme is None:
        return list(labels)
    tagset = Tagset(labels)
    return [tagset.types[k] if k >= 0 else None for k in tagset.type_of.tolist()]


def mark_unknown(data: Dataset, unknown_label: str) -> Dataset:
    """Flag the tokens with that label as unknown, and give them a real label in its place."""
    if unknown_label not in data.labels:
        return data
    given = [label for label in data.labels if label != unknown_label]
    if not given:
        cause = f"every label is {unknown_label!r}, so there is nothing to learn"
        raise DataError(cause, data.path)

    placeholder = given[0]
    if marks_entities(given) or data.schema.scheme == "io":
        placeholder = outside_label(given) or "O"
    renamed = [placeholder if label == unknown_label else label for label in data.labels]
    marked = replace(data, unknown=data.gold == data.labels.index(unknown_label))
    return marked.labelled_by(label_order(list(set(renamed))), renamed)


def mark_outside_unknown(data: Dataset) -> Dataset:
    """Flag the tokens outside entities as unknown, since they may be of a type nobody marked."""
    outside = outside_label(data.labels)
    if outside not in data.labels:
        cause = "--complete-types needs entity tags with a label such as O, or --unknown-label"
        raise DataError(cause, data.path)
    return replace(data, unknown=(data.gold == data.labels.index(outside)) | ~data.is_known)


def open_labels(data: Dataset, complete_types: Sequence[str]) -> Flags | None:
    """Flag the labels that cost nothing where the data is silent, if it ever is.

    A complete type was marked everywhere, so it cannot hide under an unknown label. Sets are
    silent about every other label, and by default about none.
    """
    if data.schema.structure is MULTILABEL:
        kinds = list(data.labels)
        complete_types = complete_types or data.labels
    elif data.unknown is not None and isinstance(data.schema.structure, SpanStructure):
        kinds = [name or "" for name in data.schema.structure.type_names(data.labels)]
    elif data.unknown is not None:
        kinds = [split_tag(label)[1] or label for label in data.labels]
    else:
        return None

    for kind in complete_types:
        if kind not in kinds:
            raise DataError(
                f"--complete-types names {kind!r}, which is no label or type", data.path
            )
    allowed = ~np.isin(kinds, list(complete_types))
    if data.unknown is not None and not allowed.any():
        raise DataError("--complete-types leaves no label for the unknown tokens", data.path)
    return allowed
