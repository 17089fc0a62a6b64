"""A tagging or classifying transformer as the prior: its body is the encoder, its head is w0."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, label_order
from ..data.schema import BIAS
from ..data.structures import MULTILABEL
from ..data.tags.schemes import SCHEMES, marks_entities, scheme_of, split_tag
from ..data.tags.spelling import outside_label
from ..features.checkpoint import Checkpoint, find_checkpoint, is_path
from ..models.base import BaseModel
from ..models.files import load_model
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..problems.task import two_digits
from ..system.errors import DataError, warn
from .relabelling import LabelMap, rename_model, renamed, shares_by_use

if TYPE_CHECKING:
    from ..features.encoder import Encoder

_UNNAMED = re.compile(r"(LABEL_)?\d+", re.IGNORECASE)


def load_prior(name: str, threads: int = 1) -> BaseModel | Checkpoint:
    """A file wins over a name on the Hub, and what looks like a path is never looked up there."""
    if os.path.isdir(name) or ("/" in name and not os.path.lexists(name) and not is_path(name)):
        return find_checkpoint(name)
    return load_model(name, True, threads)


def require_head(prior: Checkpoint, labels: tuple[str, ...], target: Dataset) -> None:
    kind, structure = prior.head_input, target.schema.structure
    gives_sets = prior.json("config.json").get("problem_type") == "multi_label_classification"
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
    elif structure is MULTILABEL and not gives_sets:
        cause = "it gives each text one class, so it is no prior for sets of labels"
    elif structure is not MULTILABEL and len(labels) < 2:
        cause = "its head gives one number, and not a score for each class"
    else:
        return
    raise DataError(f"{cause}; give it as --encoder", prior.name)


def _as_it_stands(encoder: "Encoder", target: Dataset, transitions: bool) -> LinearModel:
    """Its scores are the head's logits, scaled so that the median lead is our margin."""
    head, projection = encoder.network().labels, dict(encoder.blocks)["head"]
    ids, structure = target.features.ids_of(Names(projection.names())), target.schema.structure
    block = next(each for each in target.dense if np.array_equal(each.ids[0], ids))
    spreads, centres = np.array(projection.spreads), np.array(projection.centres)
    logits = np.sort(block.rows * spreads + centres, axis=1)
    leads = np.abs(logits).min(axis=1) if structure is MULTILABEL else logits[:, -1] - logits[:, -2]
    factor = structure.loss / max(float(np.median(leads)), 0.1)
    labels = label_order(head)
    weights = Weights.from_entries(
        (len(target.features), len(labels)),
        np.append(ids, np.full(len(ids), target.features.get(BIAS))),
        np.tile([labels.index(label) for label in head], 2),
        np.append(spreads, centres) * two_digits(factor),
        np.zeros((len(labels), len(labels))) if transitions and structure.is_sequence else None,
    )
    return LinearModel(
        schema=target.schema,
        labels=labels,
        features=target.features,
        origin={"path": encoder.name, "digest": encoder.digest},
        weights=weights,
        loss_scale=structure.loss,
    )


def _scheme(labels: Sequence[str], target: Dataset) -> str | None:
    """The one with the fewest prefixes that has all of the head's."""
    if not marks_entities(labels):
        outside = outside_label([x for x in labels if not _UNNAMED.fullmatch(x)])
        return "io" if outside == "O" or (outside and scheme_of(target)) else None
    used = {split_tag(label)[0] for label in labels} - {""}
    fitting = (name for name, prefixes in SCHEMES.items() if used <= set(prefixes))
    return min(fitting, key=lambda name: len(set(SCHEMES[name])), default=None)


def _by_predictions(counts: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    """For each row of counts[predicted, gold], a gold label: a free one of its own where the most
    tokens then agree, and otherwise its commonest."""
    from scipy.optimize import linear_sum_assignment

    places = (counts + counts.sum(axis=0) / (counts.sum() + 1)).argmax(axis=1)
    rows, columns = linear_sum_assignment(counts * is_free, maximize=True)
    paired = (counts * is_free)[rows, columns] > 0
    places[rows[paired]] = columns[paired]
    return places


def _matched(
    head: LinearModel, label_map: LabelMap, target: Dataset, unknown: str | None
) -> dict[str, str]:
    """The target's names for those of the head's labels whose own names say nothing of them."""
    names, theirs = renamed(head.labels, label_map), [x for x in target.labels if x != unknown]
    unmatched = [x for x in head.labels if x not in label_map and x not in theirs]
    unnamed = [x for x in unmatched if _UNNAMED.fullmatch(x)]
    if not unnamed and head.schema.structure.is_sequence and _scheme(names, target):
        return {}
    spelt = {label.casefold(): label for label in theirs}
    found = {x: spelt[x.casefold()] for x in unmatched if x.casefold() in spelt}
    if not theirs or head.schema.structure is MULTILABEL:
        if unnamed and (head.schema.structure.is_sequence or theirs):
            cause = f"its labels have no names ({unnamed[0]}, ...); give them some with --label-map"
            raise DataError(f"{cause}, or in its config.json's id2label", head.path)
        return found
    counts = np.zeros((len(head.labels), len(theirs) + 1), int)
    np.add.at(counts, (head.predict(target), target.labelled_by(theirs).gold), 1)
    counts = counts[:, :-1]  # tokens that nobody labelled
    # Texts of new classes draw few of the head's answers, where the same classes draw most.
    is_foreign = len(unmatched) == len(names) and not found and len(theirs) > 1
    is_foreign &= head.schema.structure.is_sequence or counts.any(axis=1).mean() >= 0.5
    if guessed := [x for x in (unmatched if is_foreign else unnamed) if x not in found]:
        is_free = ~np.isin(theirs, [*names, *found.values()])
        places = _by_predictions(counts[[head.labels.index(x) for x in guessed]], is_free)
        found |= {x: theirs[place] for x, place in zip(guessed, places, strict=True)}
        pairs = ",".join(f"{x}={found[x]}" for x in guessed[:40]) + ",..." * (len(guessed) > 40)
        cause = "its labels are matched to the target's by what it predicts there, as with"
        warn(f"{cause} --label-map {pairs}", head.path)
    return found


def head_as_model(
    encoder: "Encoder", target: Dataset, transitions: bool, label_map: LabelMap, unknown: str | None
) -> LinearModel:
    """The target has the encoder's features and the constant one, and may lack labels.

    The result is still to be renamed by label_map. Any transitions are zero.
    """
    head = _as_it_stands(encoder, target, transitions)
    if target.targets is not None:
        names = renamed(target.labels, {x: y for x, y in label_map.items() if x not in head.labels})
        target = target.labelled_by(label_order(list(set(names))), names)
    if matched := _matched(head, label_map, target, unknown):
        names = renamed(head.labels, matched)
        head = rename_model(head, names, shares_by_use(head, names, target, 1))
    if not target.schema.structure.is_sequence:
        return head
    scheme = scheme_of(target) if matched else _scheme(renamed(head.labels, label_map), target)
    return replace(head, scheme=scheme)
