"""Why a decision beat its runner-up: the best labelling of the sequence that lacks it.

A score is a sum of weights, so the difference of two is a sum over the tokens where they differ.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..data.dataset import Dataset, Ids, Offsets, Reals, gather
from ..data.tags.schemes import Entities, Tagset
from ..models.linear import LinearModel
from ..models.prior_weights import recorded_w0
from ..models.weights import Weights
from ..system.errors import DataError
from .options import TaggingOptions
from .paths import FREE, best_paths, forbidding

LONGEST_SEQUENCE = 1000  # each decision costs a search of its whole sequence
LISTED_PARTS = 20
_BATCH = 20_000  # tokens to search at a time
_ABSENT = np.array([-1], np.int32)


def _gains(weights: Weights, ids: Ids, label: int, rival: int) -> Reals:
    """For each feature, its weight for the label less that for the rival."""
    starts, places = gather(weights.starts, ids)
    columns, owners = weights.labels[places], np.repeat(np.arange(len(ids)), np.diff(starts))
    signs = (columns == label) * 1.0 - (columns == rival)
    return np.bincount(owners, weights.values[places] * signs, len(ids)).astype(float)


class Explainer:
    def __init__(self, model: LinearModel, options: TaggingOptions) -> None:
        self._model, self._options = model, options
        zeros = Weights.zeros(len(model.features), len(model.labels), False)
        w0 = recorded_w0(model, options.priors) if options.priors else zeros
        self._tables = model.weights, w0
        self._tagset = Tagset(model.labels) if model.scheme else None

    def explain(
        self,
        data: Dataset,
        labels: Ids,
        margins: Reals,
        found: Entities,
        pins: Ids | None = None,
        lines: Offsets | None = None,
    ) -> list[dict[str, Any]]:
        """An object for each decision."""
        lengths = np.diff(data.bounds)
        if lengths.max(initial=0) > LONGEST_SEQUENCE:
            line = None if lines is None else int(lines[data.bounds[lengths.argmax()]])
            cause = (
                f"--explain takes sequences of up to {LONGEST_SEQUENCE:,} tokens; split this one"
            )
            raise DataError(cause, data.path, line)
        if not len(found.firsts):
            return []
        model, options = self._model, self._options
        data = data.numbered_by(model.features)
        if labels.ndim == 2:  # a label of a set has no rival but its absence
            leads = margins[found.firsts, found.types].tolist()
            triples = zip(found.firsts.tolist(), found.types[:, None], leads, strict=True)
            return [self._account(data, None, i, k, _ABSENT, lead) for i, k, lead in triples]
        pins = np.full(data.n_tokens, FREE, np.int32) if pins is None else pins
        tops = best_paths(model, data, 1, False, options.constrain, pins, options.beam).scores[:, 0]
        examples = np.searchsorted(data.bounds, found.firsts, "right") - 1
        rivals = self._runners_up(data, labels, margins, found, examples, pins)
        words = data.words.texts() if data.words and data.schema.input == "columns" else None
        explained: list[dict[str, Any]] = []
        for decision, example in enumerate(examples.tolist()):
            if decision not in rivals:
                explained.append({"runner_up": None, "difference": None, "features": []})
                continue
            score, rival = rivals[decision]
            first, end = data.bounds[example : example + 2].tolist()
            difference = float(tops[example] - score)
            explained.append(
                self._account(data, words, first, labels[first:end], rival, difference)
            )
        return explained

    def _changes(
        self, labels: Ids, margins: Reals, first: int, last: int, span: range
    ) -> Iterator[tuple[int, int]]:
        """(token, pin) for each way to lose a decision: another label, or a longer span."""
        weakest = first + int(margins[first : last + 1].argmin())
        yield weakest, int(forbidding(labels[weakest]))
        if self._tagset:
            types = self._tagset.type_of
            for token in (first - 1, last + 1):
                if token in span:
                    same = np.flatnonzero(types == types[labels[first]]).tolist()
                    yield from ((token, label) for label in same if label != labels[token])

    def _runners_up(
        self,
        data: Dataset,
        labels: Ids,
        margins: Reals,
        found: Entities,
        examples: Offsets,
        pins: Ids,
    ) -> dict[int, tuple[float, Ids]]:
        """The score and labels of each decision's runner-up, if it has one."""
        bounds, best = data.bounds.tolist(), dict[int, tuple[bool, float, Ids]]()
        columns = (column.tolist() for column in (found.firsts, found.lasts, examples))
        trials = np.array(
            [
                (decision, example, token - bounds[example], pin)
                for decision, (first, last, example) in enumerate(zip(*columns, strict=True))
                for token, pin in self._changes(
                    labels, margins, first, last, range(*bounds[example : example + 2])
                )
                if pins[token] == FREE
            ],
            np.int64,
        ).reshape(-1, 4)
        batches = np.cumsum(np.diff(data.bounds)[trials[:, 1]]) // _BATCH
        for batch in filter(len, np.split(trials, np.flatnonzero(np.diff(batches)) + 1)):
            owners, copied, places, changed = batch.T
            starts, tokens = gather(data.bounds, copied)
            own = pins[tokens]
            own[starts[:-1] + places] = changed
            constrain, beam = self._options.constrain, self._options.beam
            paths = best_paths(self._model, data.take(copied), 1, False, constrain, own, beam)
            rivals, shifts = paths.labels.ravel(), starts[:-1] - data.bounds[copied]
            moved = (found.firsts[owners] + shifts, found.lasts[owners] + shifts)
            lost = self._lacks(rivals, starts, Entities(*moved, found.types[owners]))
            for i, (owner, score) in enumerate(
                zip(owners.tolist(), paths.scores[:, 0], strict=True)
            ):
                if score > -np.inf and (owner not in best or (lost[i], score) > best[owner][:2]):
                    best[owner] = lost[i], score, rivals[starts[i] : starts[i + 1]].copy()
        return {owner: (score, rival) for owner, (_, score, rival) in best.items()}

    def _lacks(self, labels: Ids, bounds: Offsets, entities: Entities) -> list[bool]:
        if self._tagset is None:
            return [True] * len(entities.firsts)
        present = set(zip(*self._tagset.entities(labels, bounds), strict=True))
        return [entity not in present for entity in zip(*entities, strict=True)]

    def _parts(
        self, data: Dataset, words: list[str] | None, first: int, own: Ids, rival: Ids
    ) -> dict[tuple[str | None, str], Reals]:
        """(word, feature) -> (its part of the difference, the priors' part of that)."""
        model, names = self._model, self._model.labels
        parts: dict[tuple[str | None, str], Reals] = defaultdict(lambda: np.zeros(2))

        def split(ids: Ids, values: Reals, t: int) -> Reals:
            gains = [_gains(table, ids, own[t], rival[t]) for table in self._tables]
            return np.column_stack(gains) * np.c_[values]

        for t in np.flatnonzero(own != rival).tolist():
            word, row = words[first + t] if words else None, slice(*data.starts[first + t :][:2])
            ids = data.ids[row]
            known = ids < len(model.features)
            features = [model.features[i] for i in ids[known].tolist()]
            values = np.ones(len(features)) if data.values is None else data.values[row][known]
            for feature, part in zip(features, split(ids[known], values, t), strict=True):
                parts[word, feature] += part
            for block in data.dense:
                for ids, offset, scale in zip(block.ids, block.offsets, block.scales, strict=True):
                    if 0 <= t + offset < len(own):
                        known = ids < len(model.features)
                        values = scale * block.rows[first + t + offset][known].astype(float)
                        parts[word, "<dense features>"] += split(ids[known], values, t).sum(axis=0)
        for pairs in zip(pairwise(own.tolist()), pairwise(rival.tolist()), strict=True):
            for (a, b), sign in zip(pairs, (1, -1), strict=True):
                if pairs[0] != pairs[1]:
                    edges = [
                        0 if w.transitions is None else w.transitions[a, b] for w in self._tables
                    ]
                    parts[None, f"<{names[a]} then {names[b]}>"] += np.multiply(sign, edges)
        return parts

    def _account(
        self,
        data: Dataset,
        words: list[str] | None,
        first: int,
        own: Ids,
        rival: Ids,
        difference: float,
    ) -> dict[str, Any]:
        names, parts = self._model.labels, self._parts(data, words, first, own, rival)
        if self._model.weights.history or self._model.KIND == "stacked":  # it has further weights
            rest = difference - sum(part[0] for part in parts.values())
            name = "<source's labels>" if self._model.KIND == "stacked" else "<longer contexts>"
            parts[None, name] += (rest, 0)
        parts[None, "<threshold>"] -= (self._model.threshold * self._model.unit, 0)
        ranked = sorted(
            (pair for pair in parts.items() if pair[1].any()), key=lambda p: -abs(p[1][0])
        )
        listed, others = ranked[:LISTED_PARTS], [part for _, part in ranked[LISTED_PARTS:]]
        listed.sort(key=lambda pair: -pair[1][0])
        if others:
            listed.append(((None, f"<{len(others)} more>"), np.sum(others, axis=0)))

        def written(word: str | None, feature: str, part: Reals) -> dict[str, Any]:
            weight, prior = (float(f"{value:.9g}") for value in part)
            fields = {"word": word, "feature": feature, "weight": weight}
            fields["prior"] = prior if self._options.priors else None
            return {key: value for key, value in fields.items() if value is not None}

        runner_up: Any = None if rival is _ABSENT else names[rival[0]]
        if data.schema.structure.is_sequence:
            runner_up = [
                {"token": t}
                | ({"word": words[first + t]} if words else {})
                | {"label": names[rival[t]], "instead_of": names[own[t]]}
                for t in np.flatnonzero(own != rival).tolist()
            ]
        features = [written(*key, part) for key, part in listed]
        return {
            "runner_up": runner_up,
            "difference": float(f"{difference:.9g}"),
            "features": features,
        }
