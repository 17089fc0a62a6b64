"""Finds each decision's runner-up: the best labelling of its sequence that lacks it.

A decision is lost if its weakest token has another label, or if its entity grows by a token. Each
such trial pins one token, and costs a search of the whole sequence.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset, Ids, Offsets, Reals, gather
from ..data.steering import Steering
from ..data.tags.schemes import Entities, Tagset
from ..models.linear import LinearModel
from .entity_labels import EntityLabels
from .options import TaggingOptions
from .paths import FREE, best_paths, forbidding
from .predictions import Decisions, Predictions

_BATCH = 20_000  # tokens to search at a time
_NEAR = 0.75  # the margins, for each of its tokens, by which a likely entity may have lost


class RunnerUp(NamedTuple):
    lacks_decision: bool  # A trial may only respell the same entity. It then ranks last.
    score: float
    labels: Ids  # of the whole sequence


class _Trial(NamedTuple):
    decision: int
    sequence: int
    token: int  # within the sequence
    pin: int


class RunnerUpFinder:
    def __init__(self, model: LinearModel, options: TaggingOptions) -> None:
        self._model = model
        self._options = options
        self._tagset = Tagset(model.labels) if model.scheme else None

    def best_scores(self, data: Dataset, pins: Ids) -> Reals:
        """Return the score of each sequence's best labelling."""
        return self._search(data, pins)[1]

    def find(
        self, data: Dataset, labels: Ids, margins: Reals, found: Entities, pins: Ids
    ) -> dict[int, RunnerUp]:
        """Return the runner-up of each decision that has one."""
        listed = list(self._trials(data.bounds, labels, margins, found, pins))
        trials = np.array(listed, np.int64).reshape(-1, len(_Trial._fields))
        batch_of_trial = np.cumsum(np.diff(data.bounds)[trials[:, 1]]) // _BATCH

        best: dict[int, RunnerUp] = {}
        for batch in np.split(trials, np.flatnonzero(np.diff(batch_of_trial)) + 1):
            for decision, rival in self._outcomes(data, found, pins, batch):
                if decision not in best or rival[:2] > best[decision][:2]:
                    best[decision] = rival
        return best

    def near_misses(
        self, data: Dataset, predictions: Predictions, pins: Ids
    ) -> tuple[Decisions, list[RunnerUp]]:
        """Return the entities that leaning from O would add, and the best labelling with each."""
        assert self._tagset is not None
        leanings = EntityLabels.of(self._model).leanings(_NEAR)
        if data.steering is not None:
            leanings += data.steering.leanings
        eager, _ = self._search(replace(data, steering=Steering(leanings)), pins)

        likely = self._tagset.entities(eager, data.bounds)
        n_marked = np.append(0, np.cumsum(self._tagset.type_of[predictions.labels] >= 0))
        is_new = n_marked[likely.lasts + 1] == n_marked[likely.firsts]
        misses = Decisions(self._tagset.types, *likely, is_new).only_kept()

        rivals = []
        for first, last in zip(misses.firsts.tolist(), misses.lasts.tolist(), strict=True):
            sequence = data.bounds.searchsorted([first], "right") - 1
            start, end = data.bounds[sequence[0] : sequence[0] + 2].tolist()
            own_pins = pins[start:end].copy()
            own_pins[first - start : last + 1 - start] = eager[first : last + 1]
            labels, scores = self._search(data.take(sequence), own_pins)
            rivals.append(RunnerUp(False, scores[0], labels))
        return misses, rivals

    def _trials(
        self, bounds: Offsets, labels: Ids, margins: Reals, found: Entities, pins: Ids
    ) -> Iterator[_Trial]:
        sequences = bounds.searchsorted(found.firsts, "right") - 1
        rows = zip(found.firsts.tolist(), found.lasts.tolist(), sequences.tolist(), strict=True)
        for decision, (first, last, sequence) in enumerate(rows):
            tokens = range(bounds[sequence], bounds[sequence + 1])
            for token, pin in self._changes(labels, margins, first, last, tokens):
                if pins[token] == FREE:
                    yield _Trial(decision, sequence, token - tokens.start, pin)

    def _changes(
        self, labels: Ids, margins: Reals, first: int, last: int, tokens: range
    ) -> Iterator[tuple[int, int]]:
        """Yield a token and its pin, for each way to lose the decision from first to last."""
        weakest = first + int(margins[first : last + 1].argmin())
        yield weakest, int(forbidding(labels[weakest]))
        if self._tagset is None:
            return

        types = self._tagset.type_of
        same_type = np.flatnonzero(types == types[labels[first]]).tolist()
        for token in (first - 1, last + 1):
            if token in tokens:
                yield from ((token, label) for label in same_type if label != labels[token])

    def _outcomes(
        self, data: Dataset, found: Entities, pins: Ids, trials: Offsets
    ) -> Iterator[tuple[int, RunnerUp]]:
        """Search a copy of each trial's sequence, and yield the decisions with their rivals."""
        if not len(trials):
            return
        decisions, sequences, places, changed = trials.T
        bounds, tokens = gather(data.bounds, sequences)
        trial_pins = pins[tokens]
        trial_pins[bounds[:-1] + places] = changed
        rivals, scores = self._search(data.take(sequences), trial_pins)

        shifts = bounds[:-1] - data.bounds[sequences]
        firsts = found.firsts[decisions] + shifts
        lasts = found.lasts[decisions] + shifts
        lacks = self._lacks(rivals, bounds, Entities(firsts, lasts, found.types[decisions]))
        for i, decision in enumerate(decisions.tolist()):
            if scores[i] > -np.inf:
                labels = rivals[bounds[i] : bounds[i + 1]].copy()
                yield decision, RunnerUp(lacks[i], scores[i], labels)

    def _search(self, data: Dataset, pins: Ids) -> tuple[Ids, Reals]:
        options = self._options
        paths = best_paths(self._model, data, 1, False, options.constrain, pins, options.beam)
        return paths.labels.ravel(), paths.scores[:, 0]

    def _lacks(self, labels: Ids, bounds: Offsets, entities: Entities) -> list[bool]:
        if self._tagset is None:
            return [True] * len(entities.firsts)
        present = set(zip(*self._tagset.entities(labels, bounds), strict=True))
        return [entity not in present for entity in zip(*entities, strict=True)]
