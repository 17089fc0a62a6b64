"""All that differs among the structures when a model predicts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ...data.examples import Matches
from ...data.tags.schemes import Entities
from ...models.base import BaseModel
from ..confidence import confidences, least_margins
from ..options import TaggingOptions
from ..predictions import Decisions, Explanation, Predictions, Wanted

if TYPE_CHECKING:
    from ...data.tokeniser import Passages
    from ..rejection import Rejecter


class Batch(NamedTuple):
    """Examples with their features, and with no gold labels."""

    data: Dataset
    pins: Ids | None = None  # by token: a label that it must have, or paths.FREE
    lines: Offsets | None = None  # by token, for messages
    threads: int = 1
    passages: "Passages | None" = None  # its texts, for rules and --recall
    matches: Matches | None = None

    def line_of(self, token: int) -> int | None:
        return None if self.lines is None else int(self.lines[token])


class Decoder:
    """Its constructor refuses the options that the structure cannot serve. Threads may share it."""

    def __init__(self, model: BaseModel, options: TaggingOptions, wanted: Wanted) -> None:
        self._model = model
        self._options = options
        self._wanted = wanted

    @staticmethod
    def fits_columns(options: TaggingOptions) -> bool:
        """Tell whether a line for each token can hold the answers. If not, they are JSON."""
        return True

    def decode(self, batch: Batch) -> Predictions:
        """Return the best answers, with every decision kept."""
        raise NotImplementedError

    def explain(self, batch: Batch, predictions: Predictions, some: Decisions) -> list[Explanation]:
        """Return an explanation for each of some of the classes, or of the spans."""
        raise NotImplementedError

    def near_misses(self, batch: Batch, predictions: Predictions) -> Decisions | None:
        """Return the likely entities that were not found, with explanations, if it can tell."""
        return None

    def mark(self, predictions: Predictions, spans: Decisions, is_changed: Flags) -> None:
        """Give the predictions other spans, and labels for them in sequences that have changed."""
        raise NotImplementedError

    def rejecter(self, share: float) -> "Rejecter":
        """Return what tells the examples that belong to no class."""
        from ..rejection import Rejecter

        return Rejecter(self._model, share)

    def sure_labels(self, predictions: Predictions) -> np.ndarray:
        """Return the labels without the decisions that are not kept."""
        raise NotImplementedError

    @property
    def _needs_margins(self) -> bool:
        options = self._options
        if options.margins or options.least_sure or options.explain:
            return True
        wanted = self._wanted
        return wanted.decisions and wanted.confidences and self._model.calibration is not None

    def _decisions(
        self, found: Entities, names: Sequence[str], margins: Reals | None, bounds: Offsets
    ) -> Decisions:
        """Give decisions their margins and confidences, from the margins of their tokens."""
        kept = np.ones(len(found.types), bool)
        if margins is None:
            return Decisions(names, *found, kept)

        least = least_margins(margins, found) if self._options.margins else None
        sure = None
        if self._model.calibration:
            sure = confidences(self._model, margins, found, names, bounds)
        return Decisions(names, *found, kept, least, sure)
