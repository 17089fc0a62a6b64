"""Why a decision beat its runner-up: the best labelling of the sequence that lacks it.

A score is a sum of weights, so the difference of two is a sum over the tokens where they differ.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Ids, Offsets, Reals, gather
from ..data.tags.schemes import Entities, Tagset
from ..models.base import BaseModel
from ..models.files import digest_of
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..system.errors import DataError, warn
from .options import TaggingOptions
from .paths import FREE, best_paths, forbidding

LONGEST_SEQUENCE = 1000  # each decision costs a search of its whole sequence
LISTED_PARTS = 20
_BATCH = 20_000  # tokens to search at a time


class _Share(NamedTuple):
    """Weights that enter a model's times a [own label, model's label] mixture, if there is one."""

    features: Names
    weights: Weights
    mixture: Reals | None = None

    def gains(self, names: Sequence[str], label: int, rival: int) -> Reals:
        """For each feature, its weight for the label less that for the rival."""
        weights, mixture = self.weights, self.mixture
        ids = np.array([self.features.get(name) for name in names], np.int64)
        starts, places = gather(weights.starts, ids[ids >= 0])
        owners = np.repeat(np.flatnonzero(ids >= 0), np.diff(starts))
        columns = weights.labels[places]
        if mixture is None:
            signs = (columns == label) * 1.0 - (columns == rival)
        else:
            signs = mixture[columns, label] - mixture[columns, rival]
        return np.bincount(owners, weights.values[places] * signs, len(names)).astype(float)

    def edge(self, first: int, second: int) -> float:
        edges = self.weights.transitions
        return 0.0 if edges is None else float(edges[first, second])


def _prior_shares(model: LinearModel, priors: Sequence[BaseModel]) -> list[_Share]:
    """w0, as the model's record of its training describes it."""
    record, shares, edges = model.record, [], np.zeros((len(model.labels),) * 2)
    digests = record.get("prior", "").split(",")
    if record.get("method") not in ("prior", "lin-int"):
        raise DataError("the model was not adapted toward a prior's weights", model.path)
    try:
        scale = float(record.get("lambda") or record.get("prior-scale", 1))
        weights = [float(each) for each in record.get("prior-weights", "1").split(",")]
        weight_of = dict(zip(digests, weights, strict=True))
        mixed = {
            new: dict(old) for new, old in json.loads(record.get("prior-labels", "{}")).items()
        }
    except (ValueError, TypeError, AttributeError):
        raise DataError("its record of its priors is damaged", model.path) from None
    if "prior-labels" not in record and "seed-labels" in record:
        warn("it does not record how new labels began, so they show no prior", model.path)
    for prior in priors:
        if not isinstance(prior, LinearModel) or (digest := digest_of(prior)) not in weight_of:
            raise DataError("this is not a prior that the model was adapted from", prior.path)
        starts = [mixed.get(label, {label: 1}) for label in model.labels]
        mixture = np.array([[each.get(old, 0) for each in starts] for old in prior.labels], float)
        factor = scale * weight_of.pop(digest) * model.loss_scale / prior.loss_scale
        if (own := prior.weights.transitions) is not None:
            edges += factor * (mixture.T @ own @ mixture)
        shares.append(_Share(prior.features, prior.weights, factor * mixture))
    if (seeded := model.short_form()) and not weight_of:  # its mixture may have been learned
        learned = np.zeros((len(seeded.columns), len(model.labels)))
        learned[seeded.mixture.features, seeded.mixture.labels] = seeded.mixture.values
        shares = [_Share(model.features, seeded.table, learned)]
    # The transitions of all the priors ride on the first.
    return [
        share._replace(weights=replace(share.weights, transitions=None if n else edges))
        for n, share in enumerate(shares)
    ]


class Explainer:
    def __init__(self, model: LinearModel, options: TaggingOptions) -> None:
        self._model, self._options = model, options
        self._own = _Share(model.features, model.weights)
        self._priors = _prior_shares(model, options.priors) if options.priors else []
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

        def split(features: Sequence[str], values: Any, t: int) -> Reals:
            gains = [
                share.gains(features, own[t], rival[t]) for share in (self._own, *self._priors)
            ]
            return np.column_stack([gains[0], sum(gains[1:], 0 * gains[0])]) * np.c_[values]

        for t in np.flatnonzero(own != rival).tolist():
            word, row = words[first + t] if words else None, slice(*data.starts[first + t :][:2])
            ids = data.ids[row]
            known = ids < len(model.features)
            features = [model.features[i] for i in ids[known].tolist()]
            values = np.ones(len(features)) if data.values is None else data.values[row][known]
            for feature, part in zip(features, split(features, values, t), strict=True):
                parts[word, feature] += part
            for block in data.dense:
                for ids, offset, scale in zip(block.ids, block.offsets, block.scales, strict=True):
                    if 0 <= t + offset < len(own):
                        known = ids < len(model.features)
                        features = [model.features[i] for i in ids[known].tolist()]
                        values = scale * block.rows[first + t + offset][known].astype(float)
                        parts[word, "<dense features>"] += split(features, values, t).sum(axis=0)
        for pairs in zip(pairwise(own.tolist()), pairwise(rival.tolist()), strict=True):
            for (a, b), sign in zip(pairs, (1, -1), strict=True):
                if pairs[0] != pairs[1]:
                    edges = self._own.edge(a, b), sum(share.edge(a, b) for share in self._priors)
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
            fields["prior"] = prior if self._priors else None
            return {key: value for key, value in fields.items() if value is not None}

        runner_up: Any = names[rival[0]]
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
