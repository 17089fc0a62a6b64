"""Unicode's view of a text: the kind of each character, and its grapheme clusters.

The regex package has the tables. ASCII text is classed without importing it.
"""

from functools import cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native.segmentation import Kind

_ASCII = {
    Kind.SPACE: "".join(map(chr, [*range(33), 127])),
    Kind.LOWER: ascii_lowercase + "_",
    Kind.UPPER: ascii_uppercase,
    Kind.DIGIT: digits,
    Kind.APOSTROPHE: "'",
    Kind.TERMINAL: ".!?",
    Kind.CLOSING: ')]}"',
}
_OTHERS = {  # the first that matches
    Kind.SPACE: r"[\s\p{Cc}\p{Cs}\u200b\ufeff]",
    Kind.APOSTROPHE: "[’ʼ]",
    Kind.UNSPACED: r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}]",
    Kind.UPPER: r"[\p{Lu}\p{Lt}]",
    Kind.LOWER: r"[\p{Ll}\u00ad]",
    Kind.CASELESS: r"[\p{L}\p{M}]",
    Kind.DIGIT: r"\p{N}",
    Kind.TERMINAL: r"\p{Sentence_Terminal}",
    Kind.CLOSING: r"[\p{Pe}\p{Pf}]",
    Kind.SYMBOL: r"(?s:.)",
}
# A cluster of several code points holds at least one that has none of these break properties.
_STANDS_ALONE = r"[\p{GCB=Other}\p{GCB=Control}\p{GCB=LV}\p{GCB=LVT}]"
_CLUSTERS = 128  # a flag beside the kind


@cache
def _table() -> NDArray[np.uint8]:
    """Return each code point's kind. Those beyond ASCII are filled in as they are met."""
    table = np.zeros(0x110000, np.uint8)
    table[:128] = Kind.SYMBOL
    for kind, characters in _ASCII.items():
        table[list(characters.encode())] = kind
    return table


@cache
def _pattern(source: str) -> Any:
    import regex

    return regex.compile(source)


def _look_up(code: int) -> int:
    found = _pattern("|".join(f"({source})" for source in _OTHERS.values())).match(chr(code))
    kind = list(_OTHERS)[found.lastindex - 1]
    return kind if _pattern(_STANDS_ALONE).match(chr(code)) else kind | _CLUSTERS


def kinds_of(text: str) -> NDArray[np.uint8]:
    """Return the Kind of each code point. The text must end in a space."""
    table = _table()
    if text.isascii():
        return np.frombuffer(text.encode().translate(table[:256].tobytes()), np.uint8)

    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    kinds = table.take(codes)
    if not kinds.all():
        for code in set(codes[kinds == 0].tolist()):
            table[code] = _look_up(code)
        kinds = table.take(codes)
    if kinds.max() >= _CLUSTERS:
        _mark_clusters(codes, kinds)
    return kinds


def _mark_clusters(codes: NDArray[np.uint32], kinds: NDArray[np.uint8]) -> None:
    """Mark the code points within clusters. Only runs between spaces that may hold one are read."""
    flagged = kinds >= _CLUSTERS
    kinds &= _CLUSTERS - 1

    spaces = kinds == Kind.SPACE
    runs = np.cumsum(spaces) - spaces
    wanted = np.zeros(runs[-1] + 1, bool)
    wanted[runs[flagged]] = True
    places = np.flatnonzero(wanted[runs])

    # No cluster crosses a line feed.
    sample = np.where(spaces[places], 10, codes[places]).astype("<u4").tobytes().decode("utf-32-le")
    lengths = np.fromiter(map(len, _pattern(r"\X").findall(sample)), np.int64)
    kinds[np.delete(places, np.cumsum(lengths) - lengths)] = Kind.WITHIN
