"""Compares a joint or nested model's candidates, and gathers the evidence for its confidences."""

from dataclasses import dataclass

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals, gather
from ..data.structures import SPAN_STRUCTURES
from ..inference.structures import span_decoder_of
from ..inference.structures.spans import Marked
from ..models.linear import LinearModel
from .calibration import Evidence
from .scoring import Scorer, f1_of

_MOST_TOKENS = 20_000  # of one fold, as evidence


def marked_in(data: Dataset, targets: Ids, bounds: Offsets) -> Marked:
    """Return the spans of some targets that are numbered by the data's labels."""
    return span_decoder_of(data.schema.structure).marked(targets, data.labels, bounds)


def among(found: Marked, gold: Marked) -> Flags:
    wanted = set(gold.listed())
    return np.array([key in wanted for key in found.listed()], bool)


@dataclass(frozen=True, eq=False)
class SpanScorer(Scorer):
    """Its measure is F1 over the spans, with a class as one more. Open types are not judged."""

    @property
    def name(self) -> str:
        has_classes = self.data.schema.structure.keeps_texts_whole
        return "F1 of classes and entities" if has_classes else "F1"

    def _is_judged(self, marked: Marked) -> Flags:
        open_types: set[str | None] = set()
        if self.allowed is not None:
            names = SPAN_STRUCTURES[self.data.gold.shape[1]].type_names(self.data.labels)
            open_types = {names[k] for k in np.flatnonzero(self.allowed).tolist()}
        return np.array([x not in open_types for x in marked.names], bool)[marked.entities.types]

    def constant_answers(self, like: Ids) -> Ids:
        return SPAN_STRUCTURES[like.shape[1]].emptied(like, self.data.labels)

    def score(self, examples: Offsets, predicted: Ids) -> tuple[float, Reals]:
        bounds, tokens = gather(self.data.bounds, examples)
        gold = marked_in(self.data, self.data.gold[tokens], bounds)
        found = marked_in(self.data, predicted, bounds)

        is_judged = self._is_judged(found)
        firsts = (
            found.entities.firsts[is_judged & among(found, gold)],
            found.entities.firsts[is_judged],
            gold.entities.firsts[self._is_judged(gold)],
        )
        return f1_of(np.diff([np.searchsorted(each, bounds) for each in firsts]).T)

    def evidence(self, model: LinearModel, held_out: Dataset) -> Evidence:
        step = held_out.n_tokens // _MOST_TOKENS + 1
        held_out = held_out.take(np.arange(0, len(held_out), step))
        found = span_decoder_of(held_out.schema.structure).found(model, held_out, True)
        is_right = among(found.marked, marked_in(held_out, held_out.gold, held_out.bounds))

        judged = self._is_judged(found.marked)
        names = Names()
        types = np.array(list(map(names.add, found.offset_names)))[found.marked.entities.types]
        x = found.predictors[judged]
        return Evidence(x, is_right[judged], types[judged], list(names), False)
