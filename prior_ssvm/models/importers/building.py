"""Our models from other programs' weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._native.names import Names
from ...data.dataset import Offsets, Reals, label_order
from ...data.schema import BIAS, Schema
from ...data.structures import MULTICLASS, Structure
from ..linear import LinearModel
from ..weights import History, Weights

MARGIN = MULTICLASS.loss  # a margin of 1 in the other programs


def linear_model(
    program: str,
    structure: Structure,
    labels: list[str],
    entries: tuple[Offsets, Offsets, Reals],
    runs: Sequence[Reals] = (),
    has_pairs: bool = False,
    loss_scale: float | None = None,
) -> LinearModel:
    """entries are (feature index, place in labels, weight). Index −1 is the bias.

    A chain's labels must be in order. runs are its transitions by order, from 1, and the places of
    its pairs of labels follow those of the labels.
    """
    indices, rows = np.unique(entries[0], return_inverse=True)
    features = Names(BIAS if index < 0 else str(index) for index in indices.tolist())
    ordered = label_order(labels)
    place = {label: i for i, label in enumerate(ordered)}
    k, single = len(labels), entries[1] < len(labels)
    columns = np.array([place[label] for label in labels])[entries[1][single]]
    weights = Weights.from_entries(
        (len(indices), k), rows[single], columns, entries[2][single], runs[0] if runs else None
    )
    if has_pairs or runs[1:]:
        paired = rows[~single], entries[1][~single] - k, entries[2][~single]
        pairs = Weights.from_entries((len(indices), k * k), *paired) if has_pairs else None
        weights = replace(weights, history=History(tuple(runs[1:]), pairs, has_pairs))
    return LinearModel(
        schema=Schema("indices", structure, bias=features.get(BIAS) >= 0),
        labels=ordered,
        features=features,
        weights=weights,
        loss_scale=loss_scale or structure.loss,
        record={"imported-from": program},
    )


def two_class_model(
    program: str, labels: list[str], indices: Offsets, values: Reals, bias: float
) -> LinearModel:
    """values·x + bias > 0 means labels[0]. A margin of 1 becomes columns ±50 at a loss of 100."""
    if bias:
        indices, values = np.append(indices, -1), np.append(values, bias)
    half = values * (MARGIN / 2)
    entries = np.tile(indices, 2), np.repeat([0, 1], len(half)), np.concatenate([half, -half])
    return with_precedence(linear_model(program, MULTICLASS, labels, entries), labels[::-1])


def with_precedence(model: LinearModel, labels: list[str]) -> LinearModel:
    """Of classes that tie, the program answers the one that comes first in labels."""
    return model if tuple(labels) == model.labels else replace(model, precedence=tuple(labels))


def numbered_labels(n_labels: int) -> list[str]:
    return [str(label) for label in range(1, n_labels + 1)]
