"""Our models from other programs' weights."""

import numpy as np

from ..._native.names import Names
from ...data.dataset import Offsets, Reals, label_order
from ...data.schema import BIAS, Schema
from ..linear import LinearModel
from ..weights import DEFAULT_LOSS, Weights

MARGIN = DEFAULT_LOSS["multiclass"]  # a margin of 1 in the other programs


def linear_model(
    program: str,
    structure: str,
    labels: list[str],
    entries: tuple[Offsets, Offsets, Reals],
    transitions: Reals | None = None,
    loss_scale: float | None = None,
) -> LinearModel:
    """entries are (feature index, place in labels, weight). Index −1 is the bias."""
    indices, rows = np.unique(entries[0], return_inverse=True)
    features = Names(BIAS if index < 0 else str(index) for index in indices.tolist())
    ordered = label_order(labels)
    place = {label: i for i, label in enumerate(ordered)}
    columns = np.array([place[label] for label in labels])[entries[1]]
    return LinearModel(
        schema=Schema("indices", structure, bias=features.get(BIAS) >= 0),
        labels=ordered,
        features=features,
        weights=Weights.from_entries(
            (len(indices), len(labels)), rows, columns, entries[2], transitions
        ),
        loss_scale=loss_scale or DEFAULT_LOSS[structure],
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
    return linear_model(program, "multiclass", labels, entries)


def numbered_labels(n_labels: int) -> list[str]:
    return [str(label) for label in range(1, n_labels + 1)]
