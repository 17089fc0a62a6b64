"""The map from a decision's margins to the probability that it is right."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.sections import Sections, column_section, number_within, settings_section
from ..system.errors import DataError
from .findings import Findings

_COLUMN = "offset"
_LARGEST = 1e6


class Calibration(NamedTuple):
    """Log odds = intercept + margin·√m + context·√n + the offset of the type or class.

    m is the least margin of the decision's own tokens, and n that of those and their two
    neighbours, both in units of the loss.
    """

    intercept: float
    margin: float
    context: float
    decisions: int  # the held-out ones that it was fitted to
    offsets: Mapping[str, float]  # 0 if not listed
    held_out: Findings | None = None  # with these confidences, in held-out training text

    def section(self, prefix: str) -> bytes:
        """Return [calibration], and the sections of any offsets and held-out findings."""
        name = f"{prefix}calibration"
        text = settings_section(name, self._asdict() | {"offsets": None, "held_out": None})
        if self.held_out:
            text += self.held_out.section(f"{prefix}held-out")
        if self.offsets:
            text += column_section(f"{name}.offsets", _COLUMN, self.offsets)
        return text

    @classmethod
    def read(cls, sections: Sections, prefix: str) -> "Calibration | None":
        name = f"{prefix}calibration"
        if name not in sections:
            return None

        settings = sections.settings(name)
        coefficient = number_within(float, -_LARGEST, _LARGEST)
        intercept = settings.required("intercept", coefficient)
        margin = settings.required("margin", coefficient)
        context = settings.required("context", coefficient)
        decisions = settings.required("decisions", number_within(int, 0, 1e18))
        settings.finish()

        offsets = _read_offsets(sections, f"{name}.offsets")
        held_out = Findings.read(sections, f"{prefix}held-out")
        return cls(intercept, margin, context, decisions, offsets, held_out)


def _read_offsets(sections: Sections, name: str) -> dict[str, float]:
    if name not in sections:
        return {}

    types = Names()
    rows, _, values = sections.matrix(name, types, True, Names([_COLUMN]))
    if not (np.abs(values) <= _LARGEST).all():
        raise DataError(f"a number in [{name}] is out of range", sections.path)
    return {types[row]: value for row, value in zip(rows.tolist(), values.tolist(), strict=True)}
