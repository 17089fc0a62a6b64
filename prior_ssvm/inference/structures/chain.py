"""A tagger's predictions: a label for each token, and the entities that the labels mark."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...data.dataset import Flags
from ...data.tags.schemes import Tagset
from ...models.base import BaseModel
from ...system.errors import DataError, OptionError
from ..confidence import decisions
from ..options import TaggingOptions
from ..paths import best_labels, best_paths, too_many_labels
from ..predictions import NO_LABEL, Decisions, Explanation, Paths, Predictions, Wanted
from .base import Batch, Decoder

if TYPE_CHECKING:
    from ..explanation import Explainer


class ChainDecoder(Decoder):
    def __init__(self, model: BaseModel, options: TaggingOptions, wanted: Wanted) -> None:
        super().__init__(model, options, wanted)
        self._check_options()
        self._explainer: Explainer | None = None
        if options.explain:
            from .. import explanation

            self._explainer = explanation.Explainer(model, options)

    def _check_options(self) -> None:
        if self._options.decision_values:
            raise OptionError("--decision-values needs a model of two classes, or of sets")
        if self._options.reject:
            raise OptionError("--reject is for a linear classifier")

    def decode(self, batch: Batch) -> Predictions:
        predictions = self._labels(batch)
        if self._wanted.decisions:
            predictions.spans = self._marked(predictions)
        return predictions

    def _labels(self, batch: Batch) -> Predictions:
        """Use plain Viterbi, unless the options need the slower search."""
        model = self._model
        options = self._options
        data = batch.data
        if not self._needs_search(batch):
            labels = best_labels(model, data, batch.threads, options.constrain, options.beam)
            return Predictions(model.labels, data.bounds, labels)

        paths = self._search(batch)
        return Predictions(
            model.labels,
            data.bounds,
            np.ascontiguousarray(paths.labels[:, 0]),
            margins=paths.margins,
            paths=paths if options.n_best else None,
        )

    def _needs_search(self, batch: Batch) -> bool:
        return bool(self._needs_margins or self._options.n_best or batch.pins is not None)

    def _search(self, batch: Batch) -> Paths:
        options = self._options
        data = batch.data
        n_best = options.n_best or 1
        if cause := too_many_labels(data, n_best):
            longest = np.diff(data.bounds).argmax()
            raise DataError(cause, data.path, batch.line_of(data.bounds[longest]))

        margins = self._needs_margins
        paths = best_paths(
            self._model, data, n_best, margins, options.constrain, batch.pins, options.beam
        )
        (stuck,) = (paths.labels[:, 0] == NO_LABEL).nonzero()
        if len(stuck):
            cause = "no labelling of this sequence keeps both its pins and the tag scheme"
            raise DataError(cause, data.path, batch.line_of(int(stuck[0])))
        return paths

    def _marked(self, predictions: Predictions) -> Decisions:
        model = self._model
        found, names = decisions(model.labels, model.scheme, predictions.labels, predictions.bounds)
        return self._decisions(found, names, predictions.margins, predictions.bounds)

    def explain(self, batch: Batch, predictions: Predictions, some: Decisions) -> list[Explanation]:
        assert self._explainer and predictions.margins is not None
        return self._explainer.of_paths(
            batch.data,
            predictions.labels,
            predictions.margins,
            some.entities,
            batch.pins,
            batch.lines,
        )

    def near_misses(self, batch: Batch, predictions: Predictions) -> Decisions | None:
        assert self._explainer
        if not self._model.scheme:
            return None
        return self._explainer.of_near_misses(batch.data, predictions, batch.pins)

    def mark(self, predictions: Predictions, spans: Decisions, is_changed: Flags) -> None:
        from ..retagging import retagged

        model = self._model
        assert model.scheme
        style = model.scheme, self._tagset.spelling
        predictions.names, predictions.labels = retagged(
            model.labels, predictions.labels, predictions.bounds, spans, is_changed, style
        )
        predictions.spans = spans

    def sure_labels(self, predictions: Predictions) -> np.ndarray:
        (found,) = predictions.decisions
        tokens, owners = found.tokens()
        labels = predictions.labels.copy()
        labels[tokens[~found.kept[owners]]] = self._outside
        return labels

    @cached_property
    def _tagset(self) -> Tagset:
        return Tagset(self._model.labels)

    @cached_property
    def _outside(self) -> int:
        """Return the label of a token that lies in no entity, or NO_LABEL if there is none."""
        if not self._model.scheme:
            return NO_LABEL
        outside = np.flatnonzero(self._tagset.type_of < 0)
        return int(outside[0]) if len(outside) else NO_LABEL


DECODER = ChainDecoder
