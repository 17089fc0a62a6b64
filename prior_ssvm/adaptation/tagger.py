"""A transformer tagger as the prior. Its body is the encoder, and its head is w0."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, label_order
from ..data.schema import BIAS, Schema
from ..data.structures import CHAIN
from ..data.tags.schemes import SCHEMES, marks_entities, split_tag
from ..models.base import BaseModel
from ..models.files import load_model
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..problems.task import two_digits
from ..system.errors import DataError

if TYPE_CHECKING:
    from ..features.checkpoint import Checkpoint
    from ..features.encoder import Encoder

_MARGIN = 1.0  # by which the head's best label leads, at the median token


@dataclass(frozen=True, eq=False, kw_only=True)
class Tagger(BaseModel):
    """Stands in for the prior until the target has been read. It asks nothing of the input."""

    KIND = "transformer"

    checkpoint: "Checkpoint"


def load_prior(name: str, threads: int = 1) -> BaseModel:
    """A file wins over a name on the Hub, and what looks like a path is never looked up there."""
    if os.path.isdir(name) or ("/" in name and not os.path.lexists(name)):
        from ..features.checkpoint import find_checkpoint, is_path

        if os.path.isdir(name) or not is_path(name):
            return Tagger(
                schema=Schema("columns", CHAIN),
                labels=(),
                features=Names(),
                origin={"path": name},
                checkpoint=find_checkpoint(name),
            )
    return load_model(name, True, threads)


def require_head(tagger: Tagger, labels: tuple[str, ...], target: Dataset) -> None:
    if not labels:
        cause = "it has no head for tagging tokens, so it cannot be a prior; give it as --encoder"
        raise DataError(cause, tagger.path)
    if len(set(labels)) < len(labels):
        raise DataError("its config.json gives two labels one name", tagger.path)
    if (target.schema.input, target.schema.structure) != ("columns", CHAIN):
        cause = "a tagger is a prior only for sequences of words; give it as --encoder"
        raise DataError(cause, tagger.path)


def _scheme(labels: tuple[str, ...]) -> str | None:
    """The one with the fewest prefixes that has all of the head's."""
    if not marks_entities(labels):
        return None
    used = {split_tag(label)[0] for label in labels} - {""}
    fitting = (name for name, prefixes in SCHEMES.items() if used <= set(prefixes))
    return min(fitting, key=lambda name: len(set(SCHEMES[name])), default=None)


def head_as_model(
    tagger: Tagger, encoder: "Encoder", target: Dataset, transitions: bool
) -> LinearModel:
    """Its scores are the head's logits, times one factor that brings them to our margin.

    The target has the encoder's features, and the constant one. Any transitions are zero.
    """
    head, projection = encoder.transformer().labels, dict(encoder.blocks)["head"]
    ids = target.features.ids_of(Names(projection.names()))
    block = next(each for each in target.dense if np.array_equal(each.ids[0], ids))
    spreads, centres = np.array(projection.spreads), np.array(projection.centres)
    logits = np.sort(block.rows * spreads + centres, axis=1)
    lead = float(np.median(logits[:, -1] - logits[:, -2])) if len(head) > 1 else 0
    labels = label_order(head)
    places = np.array([labels.index(label) for label in head])
    weights = Weights.from_entries(
        (len(target.features), len(labels)),
        np.append(ids, np.full(len(ids), target.features.get(BIAS))),
        np.tile(places, 2),
        np.append(spreads, centres) * two_digits(_MARGIN / max(lead, 0.1)),
        np.zeros((len(labels), len(labels))) if transitions else None,
    )
    return LinearModel(
        schema=target.schema,
        labels=labels,
        features=target.features,
        scheme=_scheme(labels),
        origin=tagger.origin | {"digest": encoder.digest},
        weights=weights,
        loss_scale=1.0,
    )
