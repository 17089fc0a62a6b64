"""The units in which programs count a span's offsets. Ours are code points."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

CODE_POINTS = "code points"
UTF_16 = "UTF-16 units"
# A browser, or a read in text mode, may have changed the line ends since they were counted.
_AS_ONE = ", with CR LF as one"
_AS_TWO = ", with each line end as two"
UNITS = [unit + ends for ends in ("", _AS_ONE, _AS_TWO) for unit in (CODE_POINTS, UTF_16)]
_UNEVEN = re.compile("[\U00010000-\U0010ffff]|\r?\n")
# Scripts without spaces show no words, and so give no evidence.
_WITHIN_WORD = re.compile(r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}")


class GivenSpan(NamedTuple):
    start: int
    end: int
    label: str
    quoted: str | None  # the text that it says it covers

    def misquotes(self, text: str) -> bool:
        if self.quoted is None:
            return False
        return _words(self.quoted) != _words(text[self.start : self.end])


def _words(text: str) -> list[str]:
    # Label Studio spells out the line breaks that it quotes.
    return text.replace("\\n", " ").split()


def offsets_in(text: str, unit: str) -> Sequence[int]:
    """Return the offset in that unit of each place between code points."""
    if unit == CODE_POINTS or not _UNEVEN.search(text):
        return range(len(text) + 1)

    widths = [1] * len(text)
    for found in _UNEVEN.finditer(text):
        if found[0] == "\r\n":
            widths[found.start()] = 0 if _AS_ONE in unit else 1
        elif found[0] == "\n":
            widths[found.start()] = 2 if _AS_TWO in unit else 1
        else:
            widths[found.start()] = 2 if UTF_16 in unit else 1
    return [0, *accumulate(widths)]


def places_in(text: str, unit: str) -> Callable[[int], int]:
    """Return a function from that unit to code points, which keeps outside what lies outside."""
    offsets = offsets_in(text, unit)

    def place(offset: int) -> int:
        if offset > offsets[-1]:
            return max(offset, len(offsets))
        return bisect_left(offsets, offset) if offset > 0 else offset

    return place


def _converted(text: str, spans: list[GivenSpan], unit: str) -> list[GivenSpan]:
    place = places_in(text, unit)
    return [span._replace(start=place(span.start), end=place(span.end)) for span in spans]


def _count_misfits(text: str, spans: list[GivenSpan]) -> int:
    """Count the edges that cut a word or take in a space. A span that cannot be right counts 3."""
    count = 0
    for span in spans:
        if not 0 <= span.start < span.end <= len(text) or span.misquotes(text):
            count += 3
        elif span.quoted is None:
            edges = [edge for edge in (span.start, span.end) if edge]
            count += sum(1 for edge in edges if _WITHIN_WORD.match(text, edge - 1))
            count += sum(1 for inner in (span.start, span.end - 1) if text[inner].isspace())
    return count


class UnitFinder:
    """Keeps to the expected unit unless another fits a file's spans far better."""

    def __init__(self, expected: str) -> None:
        self._expected = expected
        self._misfits = Counter[str]()  # so far, by unit

    def in_code_points(
        self, texts: list[str], spans: list[list[GivenSpan]]
    ) -> list[tuple[list[GivenSpan], str]]:
        """Return each text's spans, and the unit that they were in."""
        misfits_by_text = {}
        for i, (text, own) in enumerate(zip(texts, spans, strict=True)):
            if own and _UNEVEN.search(text):
                misfits = {x: _count_misfits(text, _converted(text, own, x)) for x in UNITS}
                misfits_by_text[i] = misfits
                self._misfits.update(misfits)

        usual = min(UNITS, key=lambda unit: self._misfits[unit])
        if 2 * self._misfits[usual] >= self._misfits[self._expected]:
            usual = self._expected

        found = [(own, self._expected) for own in spans]
        for i, misfits in misfits_by_text.items():
            unit = usual
            if misfits[usual] > 1:  # a script's suggestions may lie among a browser's corrections
                unit = next((other for other in UNITS if not misfits[other]), usual)
            found[i] = _converted(texts[i], spans[i], unit), unit
        return found
