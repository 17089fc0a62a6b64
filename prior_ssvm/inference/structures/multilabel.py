"""A multi-label model's predictions: every label that scores above the threshold."""

import numpy as np

from ...models.base import BaseModel
from ...system.errors import OptionError
from ..confidence import decisions
from ..options import TaggingOptions
from ..predictions import Decisions, Explanation, Predictions, Wanted
from .base import Batch, Decoder


class MultilabelDecoder(Decoder):
    def __init__(self, model: BaseModel, options: TaggingOptions, wanted: Wanted) -> None:
        # A label's margin is its score, and its explanation starts from that.
        super().__init__(model, options, wanted._replace(scores=wanted.scores or options.explain))
        if options.n_best or options.pin or options.constrain:
            raise OptionError("a multi-label model has no paths to rank, pin or constrain")
        if options.explain:
            from ..explanation import Explainer

            self._explainer = Explainer(model, options)

    @staticmethod
    def fits_columns(options: TaggingOptions) -> bool:
        return not options.margins

    def decode(self, batch: Batch) -> Predictions:
        model = self._model
        bounds = batch.data.bounds
        scores = model.scores(batch.data, batch.threads)
        predictions = Predictions(model.labels, bounds, scores > 0, gives_sets=True)
        if self._wanted.scores:
            predictions.scores = scores

        margins = None
        if self._needs_margins:
            margins = np.abs(scores)
            predictions.margins = margins.min(axis=1)
        if self._wanted.decisions:
            found, names = decisions(model.labels, None, predictions.labels, bounds)
            predictions.classes = self._decisions(found, names, margins, bounds)
        return predictions

    def explain(self, batch: Batch, predictions: Predictions, some: Decisions) -> list[Explanation]:
        assert predictions.scores is not None
        leads = predictions.scores[some.firsts, some.types]
        return self._explainer.of_sets(batch.data, some.entities, leads)

    def sure_labels(self, predictions: Predictions) -> np.ndarray:
        (classes,) = predictions.decisions
        labels = predictions.labels.copy()
        labels[classes.firsts, classes.types] = classes.kept
        return labels


DECODER = MultilabelDecoder
