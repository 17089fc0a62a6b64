"""The map from a decision's margins to the probability that it is right."""

from typing import NamedTuple

from ..data.sections import Sections, number_within, settings_section


class Calibration(NamedTuple):
    """Log odds = intercept + margin·√m + context·√n.

    m is the least margin of the decision's own tokens, and n that of those and their two
    neighbours, both in units of the loss.
    """

    intercept: float
    margin: float
    context: float
    decisions: int  # the held-out ones that it was fitted to

    def section(self, prefix: str) -> bytes:
        return settings_section(f"{prefix}calibration", self._asdict())

    @classmethod
    def read(cls, sections: Sections, prefix: str) -> "Calibration | None":
        if (name := f"{prefix}calibration") not in sections:
            return None
        settings = sections.settings(name)
        intercept, margin, context = (
            settings.required(key, number_within(float, -1e6, 1e6)) for key in cls._fields[:3]
        )
        decisions = settings.required("decisions", number_within(int, 0, 1e18))
        settings.finish()
        return cls(intercept, margin, context, decisions)
