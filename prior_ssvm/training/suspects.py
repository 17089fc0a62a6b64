"""The training examples whose labels are most firmly disputed by models that never saw them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset, Reals
from ..data.structures import MULTILABEL
from ..inference.paths import FREE, best_paths
from ..models.linear import LinearModel
from ..solvers.control import Control
from ..system.errors import warn
from ..system.json_text import json_text
from .choice import Choice
from .search.folds import make_folds
from .structural import StructuralLearner

_FOLDS = 5
_LEFT_OUT = 0.05  # of the examples, at most, in the second round


def _of_sets(model: LinearModel, data: Dataset, marked: Sequence[str]) -> tuple[np.ndarray, Reals]:
    """The data says nothing of a label that it does not mark."""
    scores = model.scores(data)
    found = np.where(np.isin(model.labels, marked or model.labels), scores > 0, data.gold)
    return found, np.abs(scores * (found != data.gold)).max(axis=1)


def _of_classes(model: LinearModel, data: Dataset) -> tuple[np.ndarray, Reals]:
    """A hard example's class still scores above the others' mean, and a wrong class does not."""
    labels, scores = model.classify(data, 1)
    given = scores[np.arange(len(data)), data.gold]
    return labels, scores.max(axis=1) - given + 2 * (scores.mean(axis=1) - given)


def _of_paths(model: LinearModel, data: Dataset) -> tuple[np.ndarray, Reals]:
    """Given tags may break their scheme, so only the best path is held to it."""
    pins = data.gold if data.unknown is None else np.where(data.unknown, FREE, data.gold)
    best, given = best_paths(model, data), best_paths(model, data, constrain=False, pins=pins)
    labels = best.labels[:, 0]
    return np.where(pins == FREE, data.gold, labels), (best.scores - given.scores)[:, 0]


def _disputes(
    model: LinearModel, data: Dataset, marked: Sequence[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Firmness grows with how much higher the model scores its own answer than the given one."""
    data, names = data.labelled_by(model.labels), np.array(model.labels, object)
    if data.schema.structure is MULTILABEL:
        found, margins = _of_sets(model, data, marked)
    else:
        found, margins = (_of_paths if data.schema.structure.is_sequence else _of_classes)(
            model, data
        )
    words = data.words.texts() if data.words else []
    differs = (found != data.gold).reshape(data.n_tokens, -1).any(axis=1)
    for i in np.unique(np.searchsorted(data.bounds, np.flatnonzero(differs), "right") - 1).tolist():
        first, end = data.bounds[i : i + 2].tolist()
        fields: dict[str, Any] = {"text": " ".join(words[first:end])} if words else {}
        at: Any = first
        if data.schema.structure.is_sequence:
            at = first + np.flatnonzero(differs[first:end])
            fields["places"] = (at - first).tolist()
            fields |= {"words": [words[t] for t in at]} if words else {}
        label, predicted = (np.array(names[each[at]]).tolist() for each in (data.gold, found))
        firmness = round(float(margins[i]) / model.unit, 3)
        yield i, fields | {"label": label, "predicted": predicted, "firmness": firmness}


def find_suspects(learner: StructuralLearner, choice: Choice, control: Control) -> str | None:
    """As JSON lines, the firmest first. Each fold is fitted as the model itself was, and then
    again without the firmest suspects, which would mislead it about the others."""
    data, config, found = learner.target, learner.config, list[tuple[int, dict[str, Any]]]()
    for _ in range(2):
        firmest, found = [i for i, _ in found[: int(_LEFT_OUT * len(data))]], []
        for train, held_out in make_folds(data, config.seed, config.folds or _FOLDS):
            model = learner.fit(choice.candidate, control, train[~np.isin(train, firmest)])[0]
            if control.stop.requested:
                warn("the run was stopped before the suspects were found", data.path)
                return None
            if choice.threshold is not None:
                model = replace(model, threshold=choice.threshold)
            disputes = _disputes(model, data.take(held_out), config.complete_types)
            found += [(held_out[i], x) for i, x in disputes]
        found.sort(key=lambda pair: (-pair[1]["firmness"], pair[0]))
    lines = np.arange(1, len(data) + 1) if data.lines is None else data.lines
    return "".join(json_text({"line": int(lines[i])} | fields) + "\n" for i, fields in found)
