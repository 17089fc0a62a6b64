"""A tagging or classifying transformer as the prior: its body is the encoder, its head is w0."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, label_order
from ..data.schema import BIAS
from ..data.structures import MULTILABEL
from ..data.tags.schemes import scheme_of
from ..features.checkpoint import Checkpoint, find_checkpoint, is_path
from ..models.base import BaseModel
from ..models.files import load_model
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..problems.task import two_digits
from ..system.errors import DataError
from .head_labels import head_scheme, matched_labels
from .relabelling import LabelMap, rename_model, renamed, shares_by_use

if TYPE_CHECKING:
    from ..features.encoder import Encoder


def load_prior(name: str, threads: int = 1) -> BaseModel | Checkpoint:
    """Load a model's file, or find a transformer.

    A file wins over a name on the Hub, and what looks like a path is never looked up there.
    """
    may_be_on_hub = "/" in name and not os.path.lexists(name) and not is_path(name)
    if os.path.isdir(name) or may_be_on_hub:
        return find_checkpoint(name)
    return load_model(name, with_digest=True, threads=threads)


def require_head(prior: Checkpoint, labels: tuple[str, ...], target: Dataset) -> None:
    """Refuse a transformer whose head, with those labels, cannot answer the target."""
    kind = prior.head_input
    structure = target.schema.structure
    if len(set(labels)) < len(labels):
        raise DataError("its config.json gives two labels one name", prior.name)

    if not labels:
        cause = "it has no head for tagging tokens or classifying texts, so it cannot be a prior"
    elif prior.is_regression:
        cause = "its head was trained for regression, so its numbers are not the scores of classes"
    elif kind == "columns" and (target.schema.input != kind or not structure.is_sequence):
        cause = "a tagger is a prior only for sequences of words"
    elif target.schema.input != kind:
        cause = "a classifier is a prior only for whole texts, as --format documents reads them"
    elif structure is MULTILABEL and not prior.gives_sets:
        cause = "it gives each text one class, so it is no prior for sets of labels"
    elif structure is not MULTILABEL and len(labels) < 2:
        cause = "its head gives one number, and not a score for each class"
    else:
        return
    raise DataError(f"{cause}; give it as --encoder", prior.name)


def head_as_model(
    encoder: "Encoder", target: Dataset, transitions: bool, label_map: LabelMap, unknown: str | None
) -> LinearModel:
    """Return the encoder's head as a model, which is still to be renamed by `label_map`.

    The target has the encoder's features and the constant one, and may lack labels. Any
    transitions are zero.
    """
    head = _logits_as_model(encoder, target, transitions)
    if target.targets is not None:
        target_map = {old: new for old, new in label_map.items() if old not in head.labels}
        names = renamed(target.labels, target_map)
        target = target.labelled_by(label_order(list(set(names))), names)

    matched = matched_labels(head, label_map, target, unknown)
    if matched:
        names = renamed(head.labels, matched)
        head = rename_model(head, names, shares_by_use(head, names, target, 1))

    if not target.schema.structure.is_sequence:
        return head
    scheme = scheme_of(target) if matched else head_scheme(renamed(head.labels, label_map), target)
    return replace(head, scheme=scheme)


def _logits_as_model(encoder: "Encoder", target: Dataset, transitions: bool) -> LinearModel:
    """Return a model whose scores are the logits, scaled so that the median lead is our margin."""
    structure = target.schema.structure
    head_labels = encoder.network().labels
    projection = dict(encoder.blocks)["head"]
    ids = target.features.ids_of(Names(projection.names()))
    block = next(each for each in target.dense if np.array_equal(each.ids[0], ids))

    # The features are standardised logits, so spreads as weights and centres as biases undo that.
    spreads = np.array(projection.spreads)
    centres = np.array(projection.centres)
    logits = np.sort(block.rows * spreads + centres, axis=1)
    leads = np.abs(logits).min(axis=1) if structure is MULTILABEL else logits[:, -1] - logits[:, -2]
    factor = two_digits(structure.loss / max(float(np.median(leads)), 0.1))

    labels = label_order(head_labels)
    k = len(labels)
    weights = Weights.from_entries(
        shape=(len(target.features), k),
        features=np.append(ids, np.full(len(ids), target.features.get(BIAS))),
        labels=np.tile([labels.index(label) for label in head_labels], 2),
        values=np.append(spreads, centres) * factor,
        transitions=np.zeros((k, k)) if transitions and structure.is_sequence else None,
    )
    return LinearModel(
        schema=target.schema,
        labels=labels,
        features=target.features,
        origin={"path": encoder.name, "digest": encoder.digest},
        weights=weights,
        loss_scale=structure.loss,
    )
