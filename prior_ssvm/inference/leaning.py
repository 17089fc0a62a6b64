"""Serves --recall, by leaning away from O as far as held-out text showed to be needed."""

from dataclasses import replace

import numpy as np

from .._native.columns import number_cells
from .._native.decisions import predictors_of
from .._native.names import Names
from ..data.dataset import Flags
from ..data.steering import Steering
from ..data.tokeniser import Passages
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.recall import Promise
from ..system.errors import DataError
from .confidence import calibrated
from .entity_labels import EntityLabels
from .options import TaggingOptions
from .predictions import Decisions, Wanted
from .structures import decoder_of
from .structures.base import Batch

_MENTION_COST = 1.0  # in margins, of leaving out a name that was found elsewhere in its text
_SHORTEST_NAME = 3


def promise_for(model: BaseModel, share: float) -> Promise:
    """Return what it takes to cover that share of the entities, or refuse to promise it."""
    curve = model.recall
    if curve is None:
        cause = "the model has no record of its recall on held-out text, so it can promise none"
        remedy = "train or adapt it again with --calibrate, on enough texts to hold some out"
        raise DataError(cause, model.path, remedy=remedy)

    promise = curve.promise(share)
    if promise is None:
        cause = (
            f"the model cannot promise a recall of {share:g}; the most that it can, from "
            f"{curve.entities:,} held-out entities, is {curve.most:g}"
        )
        raise DataError(cause, model.path, remedy="to raise that, label more text")
    return promise


class Leaner:
    """Threads may share it."""

    def __init__(self, model: LinearModel, options: TaggingOptions) -> None:
        assert options.recall is not None
        self._model = model
        self._labels = EntityLabels.of(model)
        self._leanings = self._labels.leanings(promise_for(model, options.recall).cost)

        plain = TaggingOptions(constrain=options.constrain, beam=options.beam)
        decoder = decoder_of(model.schema.structure)
        self._quick_decoder = decoder(model, plain, Wanted(confidences=False))
        self._full_decoder = decoder(model, plain, Wanted())

    def leant(self, batch: Batch, is_ruled: Flags | None) -> Batch:
        """Return the batch with its leanings. is_ruled flags the tokens of rules' entities."""
        pins = batch.data.steering or Steering(self._leanings)
        steering = pins._replace(leanings=self._leanings)
        batch = batch._replace(data=replace(batch.data, steering=steering))
        if batch.passages is None:
            return batch

        spans = self._quick_decoder.decode(batch).spans
        assert spans is not None
        is_found = np.zeros(batch.data.n_tokens, bool) if is_ruled is None else is_ruled.copy()
        is_found[spans.tokens()[0]] = True

        mentions = _other_mentions(batch.passages, is_found)
        steering = steering.with_pin(mentions, self._labels.leanings(_MENTION_COST))
        return batch._replace(data=replace(batch.data, steering=steering))

    def with_true_confidences(self, spans: Decisions, unleant: Batch) -> Decisions:
        """Take confidences from the answer with no leaning, to which they were calibrated.

        An entity that only the leaning found gets that of a tie, which is the most that it merits.
        """
        calibration = self._model.calibration
        if spans.confidences is None or calibration is None:
            return spans
        plain = self._full_decoder.decode(unleant).spans
        assert plain is not None and plain.confidences is not None
        known = dict(zip(_keys(plain), plain.confidences.tolist(), strict=True))

        ties = np.zeros(len(spans))
        tied = calibrated(calibration, predictors_of(1, ties, ties), spans.names, spans.types)
        confidences = list(map(known.get, _keys(spans), tied.tolist()))
        return replace(spans, confidences=np.array(confidences, float))


def _keys(spans: Decisions) -> list[tuple[int, ...]]:
    return list(zip(*(column.tolist() for column in spans.entities), strict=True))


def _other_mentions(passages: Passages, is_found: Flags) -> Flags:
    """Flag the capitalised words that are in no entity, but in one elsewhere in their text."""
    vocabulary = Names()
    words = number_cells(passages.text, passages.byte_spans, vocabulary)

    names = Names()
    name_of_word = [
        names.add(word.casefold()) if len(word) >= _SHORTEST_NAME and word[0].isupper() else -1
        for word in vocabulary
    ]
    own = np.array(name_of_word, np.int64)[words]
    keys = np.where(own < 0, -1, passages.owners * len(names) + own)
    return ~is_found & (keys >= 0) & np.isin(keys, keys[is_found])
