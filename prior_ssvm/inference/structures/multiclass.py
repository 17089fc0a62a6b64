"""A classifier's predictions. Each example is decoded as a sequence of one token."""

import numpy as np

from ...system.errors import OptionError
from ..predictions import Predictions
from .base import Batch
from .chain import ChainDecoder


class MulticlassDecoder(ChainDecoder):
    def _check_options(self) -> None:
        if self._options.decision_values and len(self._model.labels) != 2:
            raise OptionError("--decision-values needs a model of two classes, or of sets")

    def decode(self, batch: Batch) -> Predictions:
        predictions = self._labels(batch)
        if self._wanted.scores and predictions.scores is None:
            predictions.scores = self._model.scores(batch.data, batch.threads)

        if not self._wanted.decisions:
            return predictions
        if self._model.schema.input == "columns":  # It labels words, each by itself.
            predictions.spans = self._marked(predictions)
        else:
            predictions.classes = self._marked(predictions)
        return predictions

    def _labels(self, batch: Batch) -> Predictions:
        """Read the labels off the classes' scores where those are needed anyway."""
        model = self._model
        if model.KIND == "kernel":  # It has no weights to search, and its margins are in votes.
            by_scores = not self._options.n_best and batch.pins is None
        else:
            by_scores = self._wanted.scores and not self._needs_search(batch)
        if self._options.constrain or not by_scores:
            return super()._labels(batch)

        labels, scores = model.classify(batch.data, batch.threads)
        predictions = Predictions(model.labels, batch.data.bounds, labels)
        if self._wanted.scores:
            predictions.scores = scores
        if self._needs_margins:
            ranked = np.sort(scores, axis=1)
            predictions.margins = ranked[:, -1] - ranked[:, -2]
        return predictions


DECODER = MulticlassDecoder
