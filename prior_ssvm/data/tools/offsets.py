"""The units in which programs count a span's offsets. Ours are code points."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

CODE_POINTS, UTF_16 = "code points", "UTF-16 units"
# A browser, or a read in text mode, may have changed the line ends since they were counted.
_AS_ONE, _AS_TWO = ", with CR LF as one", ", with each line end as two"
_UNITS = [unit + ends for ends in ("", _AS_ONE, _AS_TWO) for unit in (CODE_POINTS, UTF_16)]
_UNEVEN = re.compile("[\U00010000-\U0010ffff]|\r?\n")
# Scripts without spaces show no words, and so give no evidence.
_WITHIN_WORD = re.compile(r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}")


class GivenSpan(NamedTuple):
    start: int
    end: int
    label: str
    quoted: str | None  # the text that it says it covers

    def misquotes(self, text: str) -> bool:
        """Label Studio spells out the line breaks in what it quotes."""
        if self.quoted is None:
            return False
        own, covered = (x.replace("\\n", " ") for x in (self.quoted, text[self.start : self.end]))
        return own.split() != covered.split()


def offsets_in(text: str, unit: str) -> Sequence[int]:
    """The offset in that unit of each place between code points."""
    if unit == CODE_POINTS or not _UNEVEN.search(text):
        return range(len(text) + 1)
    widths = [1] * len(text)
    more = {"\r\n": -(_AS_ONE in unit), "\n": _AS_TWO in unit}
    for found in _UNEVEN.finditer(text):
        widths[found.start()] += more.get(found[0], UTF_16 in unit)
    return [0, *accumulate(widths)]


def _converted(text: str, spans: list[GivenSpan], unit: str) -> list[GivenSpan]:
    """What lies outside the text stays outside it."""
    offsets = offsets_in(text, unit)

    def place(offset: int) -> int:
        if offset > offsets[-1]:
            return max(offset, len(offsets))
        return bisect_left(offsets, offset) if offset > 0 else offset

    return [span._replace(start=place(span.start), end=place(span.end)) for span in spans]


def _misfits(text: str, spans: list[GivenSpan]) -> int:
    """Edges that cut a word or take in a space. A span that cannot be right at all counts 3."""
    count = 0
    for span in spans:
        if not 0 <= span.start < span.end <= len(text) or span.misquotes(text):
            count += 3
        elif span.quoted is None:
            count += sum(bool(_WITHIN_WORD.match(text, x - 1)) for x in span[:2] if x)
            count += text[span.start].isspace() + text[span.end - 1].isspace()
    return count


class UnitFinder:
    """Keeps to the expected unit unless another fits a file's spans far better."""

    def __init__(self, expected: str) -> None:
        self._expected, self._totals = expected, Counter[str]()

    def in_code_points(
        self, texts: list[str], spans: list[list[GivenSpan]]
    ) -> list[tuple[list[GivenSpan], str]]:
        """Each text's spans, and the unit that they were in."""
        readings = {
            i: {unit: _converted(text, spans[i], unit) for unit in _UNITS}
            for i, text in enumerate(texts)
            if spans[i] and _UNEVEN.search(text)
        }
        misfits = {
            i: {unit: _misfits(texts[i], each) for unit, each in by_unit.items()}
            for i, by_unit in readings.items()
        }
        for counts in misfits.values():
            self._totals.update(counts)
        usual = min(_UNITS, key=self._totals.__getitem__)
        if 2 * self._totals[usual] >= self._totals[self._expected]:
            usual = self._expected
        found = [(each, self._expected) for each in spans]
        for i, counts in misfits.items():
            # A script's suggestions may lie beside corrections that a browser counted.
            unit = next((x for x in _UNITS if counts[usual] > 1 and not counts[x]), usual)
            found[i] = readings[i][unit], unit
        return found
