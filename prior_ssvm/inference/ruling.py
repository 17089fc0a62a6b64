"""Makes a tagger obey rules. It decodes with their matches pinned, and then they become entities.

A match is an entity exactly as it stands, so the model's own entities are cut back around it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ..data.dataset import Flags, Reals
from ..data.examples import Matches
from ..data.rule_matcher import RuleMatcher
from ..data.rules import Rule
from ..data.steering import Steering
from ..data.structures import NESTED
from ..data.tokeniser import Passages
from ..models.linear import LinearModel
from .entity_labels import EntityLabels
from .paths import FREE
from .predictions import Decisions, Predictions
from .structures.base import Batch, Decoder

# In margins, for a label that a match rules out. It is finite, so that some path always remains.
_PENALTY = 10_000


class Ruler:
    """Threads may share it."""

    def __init__(self, model: LinearModel, rules: Sequence[Rule], decoder: Decoder) -> None:
        self.matcher = RuleMatcher(rules)
        self._rules = rules
        self._decoder = decoder
        self._nests = model.schema.structure is NESTED
        self._forbids = np.array([rule.forbids for rule in rules], bool)

        labels = EntityLabels.of(model)
        folded = {kind.casefold(): kind for kind in labels.types if kind}
        self.types = [
            rule.type if rule.type in labels.types else folded.get(rule.type.casefold(), rule.type)
            for rule in rules
        ]
        self._pin_scores = self._scores_by_rule(labels)

    def _scores_by_rule(self, labels: EntityLabels) -> Reals:
        """Return [rule, label]. Where a type has no tags to pin, the model is left free."""
        scores = np.zeros((len(self._rules), len(labels.types)))
        for rule, kind, row in zip(self._rules, self.types, scores, strict=True):
            if rule.forbids:
                row[~labels.is_outside] = -_PENALTY * labels.unit
            elif kind in labels.types and not self._nests:
                row[[own != kind for own in labels.types]] = -_PENALTY * labels.unit
        return scores

    def pinned(self, batch: Batch, path: str | None) -> Batch:
        """Return the batch with its matches pinned, less any on tokens that the user pinned."""
        matches = batch.matches
        if matches is None:
            assert batch.passages is not None
            firsts = batch.passages.firsts[:-1]
            lines = np.arange(1, len(firsts) + 1) if batch.lines is None else batch.lines[firsts]
            matches = self.matcher.matches_in(batch.passages, lines, path)
        if batch.pins is not None:
            matches = matches.take(_count_in(batch.pins != FREE, matches) == 0)
        if not len(matches.rules):
            return batch._replace(matches=matches)

        leanings = np.zeros(self._pin_scores.shape[1])
        steering = Steering(leanings, self._pin_scores, matches.by_token(batch.data.n_tokens))
        return batch._replace(data=replace(batch.data, steering=steering), matches=matches)

    def entity_tokens(self, batch: Batch) -> Flags:
        """Flag the tokens that a rule makes part of an entity."""
        assert batch.matches is not None
        typed = batch.matches.take(~self._forbids[batch.matches.rules])
        return typed.by_token(batch.data.n_tokens) >= 0

    def impose(self, batch: Batch, predictions: Predictions) -> None:
        """Put the matches among the predictions."""
        matches = batch.matches
        assert matches is not None and predictions.spans is not None
        if not len(matches.rules):
            return

        rule_of_token = matches.by_token(batch.data.n_tokens)
        is_matched = rule_of_token >= 0
        spans = self._with_matches(self._cut_back(predictions.spans, batch, is_matched), matches)
        self._decoder.mark(predictions, spans, is_matched)

        if predictions.margins is not None:
            predictions.margins[is_matched] = np.inf
        if predictions.near_misses is not None:
            predictions.near_misses = self._blamed(predictions.near_misses, batch, rule_of_token)

    def _cut_back(self, spans: Decisions, batch: Batch, is_matched: Flags) -> Decisions:
        """Return the parts of the model's entities that lie outside the matches."""
        assert batch.passages is not None and batch.matches is not None
        n_matched = _count_in(is_matched, spans)
        stays = n_matched == 0
        is_partly = ~stays & (n_matched <= spans.lasts - spans.firsts)
        if self._nests:  # A span may hold whole matches.
            continues = np.append(batch.matches.continues(len(is_matched)), False)
            stays |= is_partly & ~continues[spans.firsts] & ~continues[spans.lasts + 1]

        owners: dict[tuple[int, int], int] = {}  # of each piece
        for i in np.flatnonzero(is_partly & ~stays).tolist():
            tokens = range(spans.firsts[i], spans.lasts[i] + 1)
            owners |= dict.fromkeys(_free_runs(tokens, is_matched, batch.passages), i)

        rows = np.column_stack([spans.firsts, spans.lasts, np.arange(len(spans))])[stays]
        if owners:  # Nested spans may leave the same piece.
            rows = np.vstack([rows, [(*piece, i) for piece, i in owners.items()]])
            rows = rows[np.unique(rows[:, :2], axis=0, return_index=True)[1]]
        return replace(spans.take(rows[:, 2]), firsts=rows[:, 0], lasts=rows[:, 1])

    def _with_matches(self, spans: Decisions, matches: Matches) -> Decisions:
        """Add the matches as entities that are certain, and put all in order."""
        matches = matches.take(~self._forbids[matches.rules])
        count = len(matches.rules)
        named = (kind for kind, x in zip(self.types, self._rules, strict=True) if not x.forbids)
        place = {kind: k for k, kind in enumerate(dict.fromkeys([*spans.names, *named]))}
        types = np.array([place.get(kind, -1) for kind in self.types], np.int32)

        def extended(values: Reals | None, value: float) -> Reals | None:
            return None if values is None else np.append(values, np.full(count, value))

        explanations = None
        if spans.explanations is not None:
            reasons = ({"rule": self._rules[i].expression} for i in matches.rules.tolist())
            explanations = [*spans.explanations, *reasons]

        both = Decisions(
            list(place),
            np.append(spans.firsts, matches.firsts),
            np.append(spans.lasts, matches.lasts),
            np.append(spans.types, types[matches.rules]),
            np.append(spans.kept, np.ones(count, bool)),
            extended(spans.margins, np.inf),
            extended(spans.confidences, 1.0),
            explanations,
            is_ruled=np.arange(len(spans) + count) >= len(spans),
        )
        return both.take(np.lexsort((-both.lasts, both.firsts)))

    def _blamed(self, misses: Decisions, batch: Batch, rule_of_token: np.ndarray) -> Decisions:
        """Drop the near misses that a rule found, and name any rule that forbade one."""
        misses = misses.take(np.flatnonzero(_count_in(self.entity_tokens(batch), misses) == 0))
        explanations = list(misses.explanations or ())
        for i, (first, last) in enumerate(zip(misses.firsts, misses.lasts, strict=True)):
            rule = rule_of_token[first : last + 1].max()
            if rule >= 0:
                explanations[i] = {"rule": self._rules[rule].expression}
        return replace(misses, explanations=explanations)


def _count_in(flags: Flags, runs: Decisions | Matches) -> np.ndarray:
    """Count the flagged tokens of each run."""
    totals = np.append(0, np.cumsum(flags))
    return totals[runs.lasts + 1] - totals[runs.firsts]


def _free_runs(tokens: range, is_matched: Flags, passages: Passages) -> Iterator[tuple[int, int]]:
    """Yield the first and last token of each run with no match, less the signs at its edges."""
    for is_taken, run in groupby(tokens, is_matched.__getitem__):
        words = [token for token in run if any(map(str.isalnum, passages.word(token)))]
        if words and not is_taken:
            yield words[0], words[-1]
