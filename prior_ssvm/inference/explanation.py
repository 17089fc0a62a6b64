"""Why a decision beat its runner-up.

A score is a sum of weights, so the difference of two is a sum over the tokens where they differ.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset, Ids, Offsets, Reals, gather
from ..data.tags.schemes import Entities
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.prior_weights import recorded_w0
from ..models.weights import Weights
from ..system.errors import DataError
from .options import TaggingOptions
from .paths import FREE
from .predictions import NO_LABEL, Decisions, Explanation, Predictions
from .runners_up import RunnerUpFinder

LONGEST_SEQUENCE = 1000  # each decision costs a search of its whole sequence
LISTED_PARTS = 20

# (word, feature) -> (its part of the difference, the priors' part of that)
_Parts = dict[tuple[str | None, str], Reals]


class _Input(NamedTuple):
    data: Dataset  # numbered by the model's features
    named: Dataset  # the same, by the table that spells them out
    words: list[str] | None  # of a tagger's tokens


class _Contest(NamedTuple):
    """Two labellings of the sequence that starts at the token `first`."""

    first: int
    own: Ids
    rival: Ids
    difference: float

    def changed_tokens(self) -> list[int]:
        return np.flatnonzero(self.own != self.rival).tolist()


class Explainer:
    def __init__(self, model: BaseModel, options: TaggingOptions) -> None:
        assert isinstance(model, LinearModel)
        self._model = model
        self._finder = RunnerUpFinder(model, options)
        self._shows_priors = bool(options.priors)
        if options.priors:
            w0 = recorded_w0(model, options.priors)
        else:
            w0 = Weights.zeros(len(model.features), len(model.labels), False)
        self.tables = (model.weights, w0)

    def of_paths(
        self,
        data: Dataset,
        labels: Ids,
        margins: Reals,
        found: Entities,
        pins: Ids | None = None,
        lines: Offsets | None = None,
    ) -> list[Explanation]:
        """Explain each entity, tag or class against the best labelling that lacks it."""
        check_lengths(data, lines)
        if not len(found.firsts):
            return []

        given = self._input(data)
        if pins is None:
            pins = np.full(data.n_tokens, FREE, np.int32)
        best_scores = self._finder.best_scores(given.data, pins)
        rivals = self._finder.find(given.data, labels, margins, found, pins)

        explanations: list[Explanation] = []
        sequences = data.bounds.searchsorted(found.firsts, "right") - 1
        for decision, sequence in enumerate(sequences.tolist()):
            rival = rivals.get(decision)
            if rival is None:
                explanations.append({"runner_up": None, "difference": None, "features": []})
                continue
            first, end = data.bounds[sequence : sequence + 2].tolist()
            difference = float(best_scores[sequence] - rival.score)
            contest = _Contest(first, labels[first:end], rival.labels, difference)
            explanations.append(self._explanation(given, contest))
        return explanations

    def of_near_misses(
        self, data: Dataset, predictions: Predictions, pins: Ids | None
    ) -> Decisions:
        """Explain the answer against each entity that it would gain by leaning away from O."""
        given = self._input(data)
        if pins is None:
            pins = np.full(data.n_tokens, FREE, np.int32)
        misses, rivals = self._finder.near_misses(given.data, predictions, pins)
        best_scores = self._finder.best_scores(given.data, pins)

        explanations: list[Explanation] = []
        sequences = data.bounds.searchsorted(misses.firsts, "right") - 1
        for sequence, rival in zip(sequences.tolist(), rivals, strict=True):
            first, end = data.bounds[sequence : sequence + 2].tolist()
            difference = float(best_scores[sequence] - rival.score)
            contest = _Contest(first, predictions.labels[first:end], rival.labels, difference)
            explanations.append(self._explanation(given, contest))
        return replace(misses, explanations=explanations)

    def of_sets(self, data: Dataset, found: Entities, leads: Reals) -> list[Explanation]:
        """Explain each label of a set against its absence, which scores `leads` less."""
        given = self._input(data)
        absent = np.array([NO_LABEL], np.int32)
        rows = zip(found.firsts.tolist(), found.types[:, None], leads.tolist(), strict=True)
        return [
            self._explanation(given, _Contest(example, label, absent, lead))
            for example, label, lead in rows
        ]

    def _input(self, data: Dataset) -> _Input:
        words = None
        if data.words and data.schema.input == "columns":
            words = data.words.texts()
        return _Input(data.numbered_by(self._model.features), data, words)

    def _explanation(self, given: _Input, contest: _Contest) -> Explanation:
        model = self._model
        parts: _Parts = defaultdict(lambda: np.zeros(2))
        for t in contest.changed_tokens():
            self._add_features(parts, given, contest, t)
        self._add_transitions(parts, contest)
        parts[None, "<recall and rules>"] += (_steered(given.data, contest), 0)

        if model.weights.history or model.KIND == "stacked":  # It has further weights.
            rest = contest.difference - sum(part[0] for part in parts.values())
            name = "<source's labels>" if model.KIND == "stacked" else "<longer contexts>"
            parts[None, name] += (rest, 0)
        parts[None, "<threshold>"] -= (model.threshold * model.unit, 0)

        return self.described(self._runner_up(given, contest), contest.difference, parts)

    def described(self, runner_up: Any, difference: float, parts: _Parts) -> Explanation:
        """Return the explanation of a lead, with the largest of its parts."""
        return {
            "runner_up": runner_up,
            "difference": _rounded(difference),
            "features": [self._listing(*key, part) for key, part in _largest(parts)],
        }

    def _add_features(self, parts: _Parts, given: _Input, contest: _Contest, t: int) -> None:
        data = given.data
        token = contest.first + t
        word = given.words[token] if given.words else None
        n_features = len(self._model.features)

        def shares(ids: Ids, values: Reals) -> Reals:
            differences = [gains(x, ids, contest.own[t], contest.rival[t]) for x in self.tables]
            return np.column_stack(differences) * values[:, None]

        row = np.arange(data.starts[token], data.starts[token + 1])
        row = row[data.ids[row] < n_features]
        values = np.ones(len(row)) if data.values is None else data.values[row]
        names = [given.named.features[i] for i in given.named.ids[row].tolist()]
        for name, part in zip(names, shares(data.ids[row], values), strict=True):
            parts[word, name] += part

        for block in data.dense:
            for ids, offset, scale in zip(block.ids, block.offsets, block.scales, strict=True):
                if 0 <= t + offset < len(contest.own):
                    is_known = ids < n_features
                    values = scale * block.rows[token + offset][is_known].astype(float)
                    parts[word, "<dense features>"] += shares(ids[is_known], values).sum(axis=0)

    def _add_transitions(self, parts: _Parts, contest: _Contest) -> None:
        names = self._model.labels

        def add(a: int, b: int, sign: int) -> None:
            weights = [0 if x.transitions is None else x.transitions[a, b] for x in self.tables]
            parts[None, f"<{names[a]} then {names[b]}>"] += np.multiply(sign, weights)

        own_pairs = pairwise(contest.own.tolist())
        rival_pairs = pairwise(contest.rival.tolist())
        for own, rival in zip(own_pairs, rival_pairs, strict=True):
            if own != rival:
                add(*own, 1)
                add(*rival, -1)

    def _runner_up(self, given: _Input, contest: _Contest) -> list[dict[str, Any]] | str | None:
        """Return the second class, or the tokens that a sequence's runner-up labels otherwise."""
        names = self._model.labels
        if not given.data.schema.structure.is_sequence:
            return None if contest.rival[0] == NO_LABEL else names[contest.rival[0]]

        changes = []
        for t in contest.changed_tokens():
            change: dict[str, Any] = {"token": t}
            if given.words:
                change["word"] = given.words[contest.first + t]
            change["label"] = names[contest.rival[t]]
            change["instead_of"] = names[contest.own[t]]
            changes.append(change)
        return changes

    def _listing(self, word: str | None, feature: str, part: Reals) -> dict[str, Any]:
        fields: dict[str, Any] = {} if word is None else {"word": word}
        fields["feature"] = feature
        fields["weight"] = _rounded(part[0])
        if self._shows_priors:
            fields["prior"] = _rounded(part[1])
        return fields


def _steered(data: Dataset, contest: _Contest) -> float:
    """Return the part of a difference that comes from the data's steering."""
    if data.steering is None:
        return 0
    tokens = np.arange(len(contest.own))
    scores = np.zeros((len(tokens), len(data.steering.leanings)))
    data.steering.take(contest.first + tokens).add_to(scores)
    return float((scores[tokens, contest.own] - scores[tokens, contest.rival]).sum())


def check_lengths(data: Dataset, lines: Offsets | None) -> None:
    lengths = np.diff(data.bounds)
    if lengths.max(initial=0) > LONGEST_SEQUENCE:
        line = None if lines is None else int(lines[data.bounds[lengths.argmax()]])
        cause = f"--explain takes sequences of up to {LONGEST_SEQUENCE:,} tokens; split this one"
        raise DataError(cause, data.path, line)


def gains(weights: Weights, ids: Ids, label: int, rival: int) -> Reals:
    """Return each feature's weight for the label, less its weight for the rival."""
    starts, places = gather(weights.starts, ids)
    columns = weights.labels[places]
    signs = (columns == label).astype(float) - (columns == rival)
    owners = np.repeat(np.arange(len(ids)), np.diff(starts))
    return np.bincount(owners, weights.values[places] * signs, len(ids)).astype(float)


def _largest(parts: _Parts) -> list[tuple[tuple[str | None, str], Reals]]:
    """Return the largest parts, the most favourable first, and then the sum of the others."""
    ranked = [(key, part) for key, part in parts.items() if part.any()]
    ranked.sort(key=lambda pair: -abs(pair[1][0]))
    listed = sorted(ranked[:LISTED_PARTS], key=lambda pair: -pair[1][0])
    others = [part for _, part in ranked[LISTED_PARTS:]]
    if others:
        listed.append(((None, f"<{len(others)} more>"), np.sum(others, axis=0)))
    return listed


def _rounded(value: float) -> float:
    return float(f"{value:.9g}")
