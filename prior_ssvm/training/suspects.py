"""The training examples whose labels are most firmly disputed by models that never saw them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..models.linear import LinearModel
from ..solvers.control import Control
from ..system.errors import warn
from ..system.json_text import json_text
from .choice import Choice
from .search.folds import make_folds
from .structural import StructuralLearner
from .structures import rules_for

_FOLDS = 5
_LEFT_OUT = 0.05  # of the examples, at most, in the second round


class Suspect(NamedTuple):
    example: int
    firmness: float  # how much higher, in margins, a model scores its own answer than the given one
    fields: dict[str, Any]


def find_suspects(learner: StructuralLearner, choice: Choice, control: Control) -> str | None:
    """Return the suspects as JSON lines, the firmest first.

    Each fold is fitted as the model itself was, and then again without the firmest suspects, which
    would mislead it about the others.
    """
    data = learner.target
    suspects = _disputed(learner, choice, control, [])
    firmest = [suspect.example for suspect in suspects[: int(_LEFT_OUT * len(data))]]
    suspects = _disputed(learner, choice, control, firmest)
    if control.stop.requested:
        warn("the run was stopped before the suspects were found", data.path)
        return None

    lines = np.arange(1, len(data) + 1) if data.lines is None else data.lines
    records = [
        {"line": int(lines[example]), **fields, "firmness": firmness}
        for example, firmness, fields in suspects
    ]
    return "".join(json_text(record) + "\n" for record in records)


def _disputed(
    learner: StructuralLearner, choice: Choice, control: Control, left_out: Sequence[int]
) -> list[Suspect]:
    data = learner.target
    config = learner.config
    suspects = []
    for fold in make_folds(data, config.seed, config.folds or _FOLDS):
        if control.stop.requested:
            return []
        train = fold.train[~np.isin(fold.train, left_out)]
        model = learner.fit_part(choice.candidate, control, train)
        if choice.threshold is not None:
            model = replace(model, threshold=choice.threshold)
        for suspect in _disputes(model, data.take(fold.held_out), config.complete_types):
            suspects.append(suspect._replace(example=int(fold.held_out[suspect.example])))
    return sorted(suspects, key=lambda suspect: (-suspect.firmness, suspect.example))


def _disputes(model: LinearModel, data: Dataset, complete: Sequence[str]) -> Iterator[Suspect]:
    data = data.labelled_by(model.labels)
    structure = data.schema.structure
    found, leads = rules_for(data).disputes(model, data, complete)
    differs = (found != data.gold).reshape(data.n_tokens, -1).any(axis=1)
    words = data.words.texts() if data.words else []

    disputed = np.unique(np.searchsorted(data.bounds, np.flatnonzero(differs), "right") - 1)
    for example in disputed.tolist():
        first, end = data.bounds[example : example + 2].tolist()
        tokens = first + np.flatnonzero(differs[first:end])
        given = structure.named(data.gold[tokens], model.labels)
        predicted = structure.named(found[tokens], model.labels)

        fields: dict[str, Any] = {}
        if words:
            fields["text"] = " ".join(words[first:end])
        if structure.is_sequence:
            fields["places"] = (tokens - first).tolist()
            if words:
                fields["words"] = [words[t] for t in tokens]
            fields |= {"label": given, "predicted": predicted}
        else:
            fields |= {"label": given[0], "predicted": predicted[0]}
        yield Suspect(example, round(float(leads[example]) / model.unit, 3), fields)
