"""Measures on held-out examples how many entities a tagger covers, as it leans away from O."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Flags
from ..data.steering import Steering
from ..evaluation.metrics import Tags
from ..inference.entity_labels import EntityLabels
from ..models.linear import LinearModel
from ..models.recall import RecallCurve

_COSTS = (0, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 5)  # in margins
_LEAST_ENTITIES = 10
_MOST_TOKENS = 100_000  # of all folds
_LEAST_PRECISION = 0.1  # Below it, a text is covered only by marking most of it.


class _Fold:
    """A model, and examples that it has not seen."""

    def __init__(self, model: LinearModel, held_out: Dataset, allowed: Flags | None) -> None:
        self._model = model
        self._data = held_out
        self._labels = EntityLabels.of(model)
        self._must_be_covered = _has_letter_or_digit(held_out)

        # Where tokens are unlabelled, the types that they may have are neither sought nor judged.
        self.open_types: set[str] = set()
        if allowed is not None:
            kinds = zip(self._labels.types, allowed.tolist(), strict=True)
            self.open_types = {kind for kind, is_open in kinds if kind and is_open}

    def counts(self, cost: float) -> tuple[int, int, int, int]:
        """Return the number of entities that are gold, covered, correct and predicted."""
        data = self._data
        answers = self._model.predict(replace(data, steering=Steering(self._labels.leanings(cost))))
        tags = Tags.of(data.labels, data.gold, self._model.labels, answers, data.bounds)
        correct, found, gold = tags.entities()

        size = data.n_tokens + 1
        steps = np.bincount(found.firsts, minlength=size)
        steps -= np.bincount(found.lasts + 1, minlength=size)
        is_left = self._must_be_covered & (np.cumsum(steps[:-1]) == 0)
        n_left = np.append(0, np.cumsum(is_left))
        is_covered = n_left[gold.lasts + 1] == n_left[gold.firsts]

        is_judged = np.array([kind not in self.open_types for kind in tags.types], bool)
        is_sought = is_judged[gold.types]
        return (
            int(is_sought.sum()),
            int((is_sought & is_covered).sum()),
            int(is_judged[correct.types].sum()),
            int(is_judged[found.types].sum()),
        )


def _has_letter_or_digit(data: Dataset) -> Flags:
    if data.words is None:
        return np.ones(data.n_tokens, bool)
    used, ids = np.unique(data.words.ids, return_inverse=True)
    words = data.words.vocabulary.listed(used)
    return np.array([any(map(str.isalnum, word)) for word in words], bool)[ids]


def recall_curve(
    trials: Sequence[tuple[LinearModel, Dataset]], allowed: Flags | None
) -> RecallCurve | None:
    """Return the curve of some taggers of entities, each with the examples held out from it.

    allowed flags the labels that the examples' unknown tokens may have.
    """
    if not trials:
        return None
    step = sum(data.n_tokens for _, data in trials) // _MOST_TOKENS + 1
    folds = [
        _Fold(model, data.take(np.arange(0, len(data), step)) if step > 1 else data, allowed)
        for model, data in trials
    ]

    rows: list[list[int]] = []
    for cost in _COSTS:
        counts = np.sum([fold.counts(cost) for fold in folds], axis=0).tolist()
        n_gold, n_covered, n_correct, n_predicted = counts
        if n_gold < _LEAST_ENTITIES:
            return None
        if rows and n_correct < _LEAST_PRECISION * n_predicted:
            break
        rows.append([n_covered, n_correct, n_predicted])
        if n_covered == n_gold:
            break

    covered, correct, predicted = zip(*rows, strict=True)
    costs = list(map(float, _COSTS[: len(rows)]))
    return RecallCurve(n_gold, costs, covered, correct, predicted, sorted(folds[0].open_types))
