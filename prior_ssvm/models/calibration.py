"""The map from a decision's margins to the probability that it is right."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.sections import Sections, matrix_section, number_within, settings_section
from ..system.errors import DataError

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

    def section(self, prefix: str) -> bytes:
        name, n = f"{prefix}calibration", len(self.offsets)
        settings = settings_section(name, self._asdict() | {"offsets": None})
        rows = np.arange(n + 1), np.zeros(n, np.int32), np.array([*self.offsets.values()], float)
        offsets = matrix_section(f"{name}.offsets", Names(self.offsets), Names([_COLUMN]), *rows)
        return b"".join([settings, *(offsets if n else ())])

    @classmethod
    def read(cls, sections: Sections, prefix: str) -> "Calibration | None":
        if (name := f"{prefix}calibration") not in sections:
            return None
        settings, offsets = sections.settings(name), {}
        intercept, margin, context = (
            settings.required(key, number_within(float, -_LARGEST, _LARGEST))
            for key in cls._fields[:3]
        )
        decisions = settings.required("decisions", number_within(int, 0, 1e18))
        settings.finish()
        if f"{name}.offsets" in sections:
            types = Names()
            rows, _, values = sections.matrix(f"{name}.offsets", types, True, Names([_COLUMN]))
            if not (np.abs(values) <= _LARGEST).all():
                raise DataError(f"a number in [{name}.offsets] is out of range", sections.path)
            offsets = dict(zip(map(types.__getitem__, rows.tolist()), values.tolist(), strict=True))
        return cls(intercept, margin, context, decisions, offsets)
