"""What the joint and nested structures share: an answer is a set of typed spans.

A joint model's class counts as a span over its whole text.
"""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from ...data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ...data.tags.schemes import Entities
from ...models.base import BaseModel
from ...models.linear import LinearModel
from ...system.errors import OptionError
from ..confidence import calibrated
from ..options import TaggingOptions
from ..predictions import Decisions, Wanted
from .base import Decoder


class Marked(NamedTuple):
    """The spans that some targets mark, in the order of their first tokens."""

    entities: Entities
    names: Sequence[str]  # of the types

    def listed(self) -> list[tuple[int, int, str]]:
        """Return each span's first token, last token and type."""
        firsts, lasts, types = (column.tolist() for column in self.entities)
        return list(zip(firsts, lasts, map(self.names.__getitem__, types), strict=True))


class Found(NamedTuple):
    """A model's best answers. Margins are in units of score, and zeros unless asked for."""

    targets: Ids
    marked: Marked
    margins: Reals  # by span: how much worse the best answer without it is
    predictors: Reals  # [span, 3], for a Calibration
    offset_names: Sequence[str]  # by type: the name of its offset there


class SpanDecoder(Decoder):
    TAKES_REJECT: ClassVar[bool] = False

    def __init__(self, model: BaseModel, options: TaggingOptions, wanted: Wanted) -> None:
        assert isinstance(model, LinearModel)
        super().__init__(model, options, wanted)
        self._linear = model
        is_given = {
            "--nbest": options.n_best,
            "--pin": options.pin,
            "--b": options.beam,
            "--decision-values": options.decision_values,
            "--constrain": options.constrain and model.limits is None,
            "--no-constrain": options.constrain is False,
            "--reject": options.reject and not self.TAKES_REJECT,
            f"--output-format {options.output_format}": (
                options.output_format in ("conllu", "csv")
            ),
        }
        for flag in is_given:
            if is_given[flag]:
                raise OptionError(f"{flag} does not apply to a {model.schema.structure} model")

    @staticmethod
    def fits_columns(options: TaggingOptions) -> bool:
        # These options ask for columns, and are better refused by their own names.
        return bool(options.n_best or options.decision_values)

    @staticmethod
    def marked(targets: Ids, labels: Sequence[str], bounds: Offsets) -> Marked:
        """Return the spans that gold or predicted targets mark."""
        raise NotImplementedError

    @staticmethod
    def with_only(targets: Ids, labels: Sequence[str], bounds: Offsets, kept: Flags) -> Ids:
        """Return targets that mark only some of their spans. Another class replaces one."""
        raise NotImplementedError

    @classmethod
    def found(
        cls, model: LinearModel, data: Dataset, with_margins: bool, threads: int = 1
    ) -> Found:
        """Return the model's best answers."""
        raise NotImplementedError

    @classmethod
    def token_margins(cls, model: LinearModel, data: Dataset) -> Reals:
        """Return margins by token, of which a sequence's least tells how sure its answer is."""
        raise NotImplementedError

    def _some_decisions(self, found: Found, chosen: np.ndarray, names: Sequence[str]) -> Decisions:
        """Return some of the spans as decisions, with these names for all of the types."""
        model = self._linear
        entities = Entities(*(column[chosen] for column in found.marked.entities))
        margins = found.margins[chosen] if self._options.margins else None
        confidences = None
        if self._needs_margins and model.calibration:
            x = found.predictors[chosen]
            confidences = calibrated(model.calibration, x, found.offset_names, entities.types)
        return Decisions(names, *entities, np.ones(len(entities.types), bool), margins, confidences)
