"""Unicode's view of a text: the kind of each character, and its grapheme clusters.

The regex package has the tables. ASCII text is classed without importing it.
"""

import unicodedata
from functools import cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native.character_kinds import IRREGULAR, Characters, Kind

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
_ANY_OTHER = "|".join(f"({source})" for source in _OTHERS.values())
# A cluster of several code points holds at least one that has none of these break properties.
_STANDS_ALONE = r"[\p{GCB=Other}\p{GCB=Control}\p{GCB=LV}\p{GCB=LVT}]"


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


def _look_up(character: str) -> int:
    """Return a character's kind. It is IRREGULAR if it may join a cluster, or change under NFC."""
    found = _pattern(_ANY_OTHER).match(character)
    kind = list(_OTHERS)[found.lastindex - 1]
    is_stable = unicodedata.is_normalized("NFC", character) and not unicodedata.combining(character)
    if is_stable and _pattern(_STANDS_ALONE).match(character):
        return kind
    return kind | IRREGULAR


def characters_of(text: bytes) -> tuple[Characters, bool]:
    """Class the code points of UTF-8 that ends in a space. Also tell whether its words are NFC."""
    table = _table()
    characters = Characters(text, table)
    if unknown := characters.unknown_codes():
        for code in unknown:
            table[code] = _look_up(chr(code))
        characters = Characters(text, table)

    # Most text has no irregular character, and only the words that hold one need the libraries.
    words = characters.irregular_words().decode()
    if not words:
        return characters, True
    clusters = _pattern(r"\X").findall(words)
    characters.mark_clusters(np.fromiter(map(len, clusters), np.int32, len(clusters)))
    return characters, unicodedata.is_normalized("NFC", words)


def kinds_of(text: str) -> NDArray[np.uint8]:
    """Return the Kind of each code point. The text must end in a space."""
    characters, _ = characters_of(text.encode(errors="surrogatepass"))
    return np.frombuffer(characters.kind_bytes(), np.uint8)
