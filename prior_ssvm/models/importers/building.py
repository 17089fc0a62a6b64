"""Builds our models from the weights of other programs' SVMs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._native.names import Names
from ...data.dataset import Flags, Offsets, Reals, label_order
from ...data.schema import BIAS, Schema
from ...data.structures import MULTICLASS, Structure
from ..linear import LinearModel
from ..weights import History, Weights

MARGIN = MULTICLASS.loss  # a margin of 1 in the other programs
BIAS_INDEX = -1


class Entries(NamedTuple):
    """Weights, each with the number of its feature and of its label or pair of labels."""

    features: Offsets
    columns: Offsets
    values: Reals

    def where(self, chosen: Flags) -> "Entries":
        return Entries(self.features[chosen], self.columns[chosen], self.values[chosen])


def linear_model(
    program: str,
    structure: Structure,
    labels: list[str],
    entries: Entries,
    runs: Sequence[Reals] = (),
    has_pairs: bool = False,
    loss_scale: float | None = None,
) -> LinearModel:
    """Return a model whose features are the indices of SVM-light data.

    The columns of `entries` are the K labels, and then with `has_pairs` the K² pairs of labels.
    A chain's labels must be in order, and `runs` are its transitions of order 1, 2 and 3.
    """
    indices, rows = np.unique(entries.features, return_inverse=True)
    features = Names(BIAS if index < 0 else str(index) for index in indices.tolist())
    entries = entries._replace(features=rows)

    k = len(labels)
    ordered = label_order(labels)
    places = Names(ordered).ids_of(Names(labels))
    singles = entries.where(entries.columns < k)
    transitions = runs[0] if runs else None
    weights = Weights.from_entries(
        (len(features), k), singles.features, places[singles.columns], singles.values, transitions
    )

    pairs = None
    if has_pairs:
        paired = entries.where(entries.columns >= k)
        shape = (len(features), k * k)
        pairs = Weights.from_entries(shape, paired.features, paired.columns - k, paired.values)
    if has_pairs or len(runs) > 1:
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
    """Return a model that answers labels[0] where values·x + bias > 0.

    A margin of 1 becomes columns of ±50 at a loss of 100.
    """
    if bias:
        indices = np.append(indices, BIAS_INDEX)
        values = np.append(values, bias)

    half = values * (MARGIN / 2)
    entries = Entries(
        features=np.tile(indices, 2),
        columns=np.repeat([0, 1], len(half)),
        values=np.concatenate([half, -half]),
    )
    return with_precedence(linear_model(program, MULTICLASS, labels, entries), labels[::-1])


def with_precedence(model: LinearModel, labels: list[str]) -> LinearModel:
    """Return the model with ties going to the class that comes first in `labels`."""
    if tuple(labels) == model.labels:
        return model
    return replace(model, precedence=tuple(labels))


def numbered_labels(n_labels: int) -> list[str]:
    return [str(label) for label in range(1, n_labels + 1)]
