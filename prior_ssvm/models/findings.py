"""How many entities or classes a model found in some text, and how sure it was of them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._native.names import Names
from ..data.sections import Sections, column_section, number_within, settings_section
from ..system.errors import DataError

_COLUMN = "count"
_MOST = 1e18


class Findings(NamedTuple):
    tokens: int  # A text that is classified as a whole is one.
    counts: Mapping[str, int]  # of each type or class that was found
    confidence: float  # the mean; 0 if nothing was found

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def rate(self) -> float:
        return self.total / max(1, self.tokens)

    def plus(self, other: "Findings") -> "Findings":
        """Return the findings in both texts together."""
        counts = Counter(self.counts)
        counts.update(other.counts)
        confidences = self.confidence * self.total + other.confidence * other.total
        return Findings(self.tokens + other.tokens, counts, confidences / max(1, counts.total()))

    def as_dict(self) -> dict[str, Any]:
        return {
            "tokens": self.tokens,
            "rate": round(self.rate, 6),
            "rates": {x: round(self.counts[x] / self.tokens, 6) for x in sorted(self.counts)},
            "confidence": round(self.confidence, 4) if self.counts else None,
        }

    def section(self, name: str) -> bytes:
        """Return a section of that name, and another of the counts."""
        settings = {"tokens": self.tokens, "confidence": round(self.confidence, 4)}
        counts = column_section(f"{name}.counts", _COLUMN, dict(sorted(self.counts.items())))
        return settings_section(name, settings) + counts

    @classmethod
    def read(cls, sections: Sections, name: str) -> "Findings | None":
        if name not in sections:
            return None

        settings = sections.settings(name)
        tokens = settings.required("tokens", number_within(int, 1, _MOST))
        confidence = settings.required("confidence", number_within(float, 0, 1))
        settings.finish()

        types = Names()
        rows, _, values = sections.matrix(f"{name}.counts", types, True, Names([_COLUMN]))
        if not ((values >= 1) & (values <= _MOST)).all():
            raise DataError(f"a number in [{name}.counts] is out of range", sections.path)
        pairs = zip(rows.tolist(), values.tolist(), strict=True)
        return cls(tokens, {types[row]: int(count) for row, count in pairs}, confidence)


NO_FINDINGS = Findings(0, {}, 0.0)
