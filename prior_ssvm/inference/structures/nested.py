"""A nested model's predictions: entities, of which one may lie inside another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..._native.decisions import predictors_of
from ...data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ...data.structures.nested import (
    OUTSIDE,
    ROLES,
    columns_of,
    labels_of,
    layers_of,
    spans_of,
    types_of,
    with_depths,
)
from ...data.tags.schemes import Entities
from ...models import nested
from ...models.linear import LinearModel
from ..parts import decoded_parts
from ..predictions import Decisions, Explanation, Predictions
from ..term_explanations import Term, TermExplainer
from .base import Batch
from .spans import Found, Marked, SpanDecoder

Span = tuple[int, int, int, int]  # first token, last token, type, depth


def _entities(spans: Ids) -> Entities:
    firsts, lasts, types, _ = spans.T
    return Entities(firsts.astype(np.int64), lasts.astype(np.int64), types.copy())


class NestedDecoder(SpanDecoder):
    @staticmethod
    def marked(targets: Ids, labels: Sequence[str], bounds: Offsets) -> Marked:
        return Marked(_entities(spans_of(targets, labels)), types_of(labels))

    @staticmethod
    def with_only(targets: Ids, labels: Sequence[str], bounds: Offsets, kept: Flags) -> Ids:
        spans = with_depths(*spans_of(targets, labels)[kept, :3].T)
        return layers_of(spans, labels, len(targets))

    @classmethod
    def found(
        cls, model: LinearModel, data: Dataset, with_margins: bool, threads: int = 1
    ) -> Found:
        def decode(tokens: slice, part: Dataset, _threads: int) -> tuple[Ids, Reals]:
            own, margins = nested.best_spans(*model.decoder_input(part), model.labels, with_margins)
            own[:, :2] += tokens.start or 0
            return own, margins

        parts = decoded_parts(model, data, decode, threads)
        spans, margins = map(np.concatenate, zip(*parts, strict=True))
        targets = layers_of(spans, model.labels, data.n_tokens)
        marked = Marked(_entities(spans), types_of(model.labels))
        x = predictors_of(model.unit, margins, margins)
        return Found(targets, marked, margins, x, marked.names)

    def decode(self, batch: Batch) -> Predictions:
        model = self._linear
        found = self.found(model, batch.data, self._needs_margins, batch.threads)
        predictions = Predictions(model.labels, batch.data.bounds, found.targets)
        every_span = np.arange(len(found.margins))
        predictions.spans = self._some_decisions(found, every_span, found.marked.names)
        if self._options.least_sure:
            predictions.margins = self.token_margins(model, batch.data)
        return predictions

    @classmethod
    def token_margins(cls, model: LinearModel, data: Dataset) -> Reals:
        """Give each span's margin to its first token.

        A sequence's first token also takes that of the best span that was not found.
        """
        found = cls.found(model, data, True)

        def shortfalls(_tokens: slice, part: Dataset, _threads: int) -> Reals:
            return nested.search(*model.decoder_input(part), model.labels).shortfalls()

        margins = np.full(data.n_tokens, np.inf)
        margins[data.bounds[:-1]] = np.concatenate(decoded_parts(model, data, shortfalls, 1))
        np.minimum.at(margins, found.marked.entities.firsts, found.margins)
        return margins

    def mark(self, predictions: Predictions, spans: Decisions, is_changed: Flags) -> None:
        predictions.names = labels_of(spans.names)
        names = types_of(predictions.names)
        places = np.array(list(map(names.index, spans.names)), np.int32)
        predictions.spans = replace(spans, names=names, types=places[spans.types])

        rows = with_depths(*predictions.spans.entities)
        predictions.labels = layers_of(rows, predictions.names, len(predictions.labels))

    def sure_labels(self, predictions: Predictions) -> np.ndarray:
        assert predictions.spans is not None
        spans = with_depths(*predictions.spans.only_kept().entities)
        return layers_of(spans, predictions.names, len(predictions.labels))

    def explain(self, batch: Batch, predictions: Predictions, some: Decisions) -> list[Explanation]:
        """Explain each span against the best set of spans that lacks it."""
        model = self._linear
        explainer = TermExplainer(model, self._options, batch.data, batch.lines)
        search = nested.search(*model.decoder_input(batch.data), model.labels)
        bounds = batch.data.bounds
        columns = columns_of(model.labels).tolist()
        outside = model.labels.index(OUTSIDE)

        def terms(spans: set[Span], start: int, sign: int) -> Iterator[Term]:
            for first, last, k, level in sorted(spans):
                tokens = range(start + first, start + last + 1)
                yield from _terms(tokens, columns[k], level, outside, sign)

        explanations = []
        for first, last, k in zip(*(column.tolist() for column in some.entities), strict=True):
            i = int(bounds.searchsorted(first, "right")) - 1
            start = int(bounds[i])
            own = set(map(tuple, search.best_without(i, 0, 0, -1).tolist()))
            rival = set(map(tuple, search.best_without(i, first - start, last - start, k).tolist()))

            difference = [*terms(own - rival, start, 1), *terms(rival - own, start, -1)]
            changes = {
                "loses": self._listed(own, rival, explainer.words[start:]),
                "gains": self._listed(rival, own, explainer.words[start:]),
            }
            explanations.append(explainer.explanation(changes, difference))
        return explanations

    def _listed(self, spans: set[Span], others: set[Span], words: list[str]) -> list[Explanation]:
        """Describe the spans that the others lack, at whatever depth."""
        names = types_of(self._model.labels)
        own = {span[:3] for span in spans} - {span[:3] for span in others}
        return [
            {"token": first, "words": " ".join(words[first : last + 1]), "label": names[k]}
            for first, last, k in sorted(own)
        ]


def _terms(
    tokens: range, columns: list[int], level: int, outside: int, sign: int
) -> Iterator[Term]:
    """Yield a span's part of Ψ, as csrc/nested defines it."""
    column = dict(zip(ROLES, columns, strict=True))
    for prefix in ["", "inner-"] if level else [""]:
        yield Term(tokens[0], column[f"{prefix}first"], sign)
        yield Term(tokens[-1], column[f"{prefix}last"], sign)
        if len(tokens) == 1:
            yield Term(tokens[0], column[f"{prefix}only"], sign)
        for token in tokens[1:-1]:
            yield Term(token, column[f"{prefix}inside"], sign * nested.INSIDE_SHARE)
    if not level:
        yield from (Term(token, outside, -sign) for token in tokens)


DECODER = NestedDecoder
