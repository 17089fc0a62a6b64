"""Explains a joint or nested decision from the terms of Ψ in which two answers differ."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset, Ids, Offsets, Reals
from ..models.linear import LinearModel
from ..models.weights import Weights
from .explanation import Explainer, check_lengths, gains
from .options import TaggingOptions
from .predictions import NO_LABEL, Explanation


class Term(NamedTuple):
    """An amount of a token's features paired with a label, unless a further field is set."""

    token: int | None
    label: int
    amount: float
    of_text: bool = False  # the features are those of the text that starts at the token
    linked_class: int | None = None  # they are paired with this class too
    previous: int | None = None  # the term is a transition from this label, and has no token


class TermExplainer:
    def __init__(
        self, model: LinearModel, options: TaggingOptions, data: Dataset, lines: Offsets | None
    ) -> None:
        check_lengths(data, lines)
        self._explainer = Explainer(model, options)
        self._model = model
        self._named = data
        self._data = data.numbered_by(model.features)
        self.words = data.words.texts() if data.words else [""] * data.n_tokens

    @cached_property
    def _texts(self) -> Dataset:
        from ..models.joint import text_rows

        return text_rows(self._data)

    def explanation(self, runner_up: Explanation, terms: Iterable[Term]) -> Explanation:
        """Explain the lead of an answer over a runner-up, which is the sum of these terms."""
        amounts: dict[Term, float] = defaultdict(float)
        for term in terms:
            amounts[term._replace(amount=0)] += term.amount

        parts: dict[tuple[str | None, str], Reals] = defaultdict(lambda: np.zeros(2))
        for term, amount in amounts.items():
            if amount:
                for key, part in self._parts(term):
                    parts[key] += amount * part
        return self._explainer.described(runner_up, sum(x[0] for x in parts.values()), parts)

    def _parts(self, term: Term) -> Iterable[tuple[tuple[str | None, str], Reals]]:
        """Yield each word and feature of a term, with its score and the priors' part of that."""
        labels = self._model.labels
        if term.token is None:
            edges = (table.transitions for table in self._explainer.tables)
            weights = [0.0 if x is None else x[term.previous, term.label] for x in edges]
            yield (
                (None, f"<{labels[term.previous or 0]} then {labels[term.label]}>"),
                np.array(weights),
            )
            return

        data = self._data
        word = None if term.of_text else self.words[term.token]
        row = np.arange(data.starts[term.token], data.starts[term.token + 1])
        row = row[data.ids[row] < len(data.features)]
        values = np.ones(len(row)) if data.values is None else data.values[row]
        scores = self._weights(data.ids[row], term) * values[:, None]
        for feature, score in zip(self._named.ids[row].tolist(), scores, strict=True):
            yield (word, self._named.features[feature]), score

        if term.linked_class is None:
            yield (word, "<dense features>"), self._dense_score(term.token, term)

    def _dense_score(self, token: int, term: Term) -> Reals:
        data = self._data
        example = int(data.bounds.searchsorted(token, "right")) - 1
        if term.of_text:
            data = self._texts
            token = example

        total = np.zeros(2)
        for block in data.dense:
            for ids, offset, scale in zip(block.ids, block.offsets, block.scales, strict=True):
                if data.bounds[example] <= token + offset < data.bounds[example + 1]:
                    is_known = ids < len(data.features)
                    values = scale * block.rows[token + offset][is_known].astype(float)
                    total += values @ self._weights(ids[is_known], term)
        return total

    def _weights(self, ids: Ids, term: Term) -> Reals:
        """Return [feature, (its weight, the priors' part of that)] in the term's column."""

        def column(table: Weights) -> Reals:
            if term.linked_class is None:
                return gains(table, ids, term.label, NO_LABEL)
            if table.history is None or table.history.pairs is None:
                return np.zeros(len(ids))
            pair = term.linked_class * table.n_labels + term.label
            return gains(table.history.pairs, ids, pair, NO_LABEL)

        return np.column_stack([column(table) for table in self._explainer.tables])
