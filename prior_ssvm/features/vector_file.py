"""Reads word vectors from a text file of word2vec, fastText or GloVe, which has no first line.

2 3
the 0.41 -0.24 0.07
of 0.70 0.57 -0.47
"""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..data.blocks import raw_pieces, utf8_blocks
from ..system.errors import DataError, OptionError, warn
from .extractors import file_version
from .projection import Matrix

_NUMERALS = b"0123456789.+-eE "
_WIDEST = 10_000


class VectorFile(NamedTuple):
    """Few of a file's words are ever asked for, so their numbers stay text until then."""

    path: str
    digest: str
    width: int
    lines: dict[str, tuple[int, bytes]]  # by word: the line's number, and its numbers

    def row(self, word: str) -> Matrix | None:
        """Return the unit vector of the word as it is spelt, or else in lower case."""
        found = self.lines.get(word) or self.lines.get(word.lower())
        if found is None:
            return None

        line, numbers = found
        try:
            row = np.array(numbers.split(), float)
        except ValueError:
            row = np.array([np.nan])
        if not (np.abs(row) < 1e30).all():
            cause = f"the vector of {word[:60]!r} has a value that is no number, or too large"
            raise DataError(cause, self.path, line)
        return (row / (np.linalg.norm(row) or 1)).astype(np.float32)


def open_vectors(path: str) -> VectorFile:
    """Read a file of vectors. The last two stay in memory."""
    exists = os.path.exists(path)
    if path == "-" or (exists and not os.path.isfile(path)):
        raise OptionError("--vectors needs a file, which is read again whenever the model is used")
    return _parsed(path, file_version(path) if exists else None)


@lru_cache(2)
def _parsed(path: str, version: object) -> VectorFile:
    digest = hashlib.sha256()
    numbered = _numbered_lines(path, digest)
    first = next(numbered, None)
    if first is None:
        raise DataError("the file holds no vectors", path)
    n_promised, width = _shape(*first, path)
    if n_promised is None:
        numbered = chain([first], numbered)

    lines: dict[str, tuple[int, bytes]] = {}
    n_lines = 0
    for number, line in numbered:
        try:
            word, numbers = _split(line, width)
        except ValueError as error:
            raise DataError(f"{error}; mend or remove this line", path, number) from None
        lines.setdefault(unicodedata.normalize("NFC", word.decode()), (number, numbers))
        n_lines += 1

    if not lines:
        raise DataError("the file holds no vectors", path)
    if n_promised not in (None, n_lines):
        warn(f"its first line promises {n_promised:,} vectors, and it holds {n_lines:,}", path)
    return VectorFile(path, f"sha256:{digest.hexdigest()}", width, lines)


def _shape(number: int, first_line: bytes, path: str) -> tuple[int | None, int]:
    """Return the number of vectors, if the first line is a header, and their width."""
    fields = first_line.split()
    is_header = len(fields) == 2 and all(each.isdigit() and len(each) < 19 for each in fields)
    n_vectors = int(fields[0]) if is_header else None
    width = int(fields[1]) if is_header else len(fields) - 1
    if not 0 < width <= _WIDEST:
        raise DataError(f"expected a word and 1 to {_WIDEST:,} numbers", path, number)
    return n_vectors, width


def _numbered_lines(path: str, digest: "hashlib._Hash") -> Iterator[tuple[int, bytes]]:
    """Yield the lines that are not empty, and add all of the text to the digest."""
    if re.search(rb"[\0-\x08]", next(raw_pieces(path), b"")):
        remedy = "save binary vectors as text, as in fastText's .vec files"
    else:
        remedy = (
            "convert its encoding, as iconv -f latin1 -t utf-8 does, or drop such words "
            "with LC_ALL=C.UTF-8 grep -ax '.*'"
        )

    for block in utf8_blocks(path, f"not UTF-8 text; {remedy}"):
        digest.update(block.text)
        text = block.text.replace(b"\t", b" ")
        for number, line in enumerate(text.split(b"\n")[:-1], block.first_line):
            if line := line.rstrip(b" "):
                yield number, line


def _split(line: bytes, width: int) -> tuple[bytes, bytes]:
    """Return a line's word and its numbers."""
    word, _, numbers = line.partition(b" ")
    has_stray_spaces = b"  " in numbers or numbers[:1] in (b"", b" ")
    if has_stray_spaces or numbers.count(b" ") != width - 1:
        fields = numbers.split()
        n_more = len(fields) - width  # A few of GloVe's words hold spaces.
        if n_more < 0 or (n_more > 0 and _is_number(fields[n_more - 1])):
            raise ValueError(f"expected a word and {width} numbers, found {len(fields)}")
        word = b" ".join([word, *fields[:n_more]])
        numbers = b" ".join(fields[n_more:])

    if numbers.translate(None, _NUMERALS):
        odd = next(each for each in numbers.split(b" ") if each.translate(None, _NUMERALS))
        raise ValueError(f"{odd[:60].decode(errors='replace')!r} is not a finite number")
    return word, numbers


def _is_number(text: bytes) -> bool:
    return not text.translate(None, _NUMERALS) and re.search(rb"[0-9]", text) is not None
