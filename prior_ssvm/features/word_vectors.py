"""Word vectors, from a text file of word2vec, fastText or GloVe. The last has no first line.

2 3
the 0.41 -0.24 0.07
of 0.70 0.57 -0.47
"""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from ..data.blocks import raw_pieces, utf8_blocks
from ..data.dataset import Dataset
from ..data.sections import Sections, settings_section
from ..system.errors import DataError, OptionError, warn
from .extractors import beside_model, file_version
from .projection import OWN_ROW, WITH_NEIGHBOURS, Matrix, Projection, sparse_square_norm
from .words import words_of

_NUMERALS = b"0123456789.+-eE "
_WIDEST = 10_000
_LEAST_COVERAGE = 0.2


class VectorFile(NamedTuple):
    """Few of a file's words are ever asked for, so their numbers stay text until then."""

    path: str
    digest: str
    width: int
    lines: dict[str, tuple[int, bytes]]  # by word: the line's number, and its numbers

    def row(self, word: str) -> Matrix | None:
        """As it is spelt, or else in lower case; of length 1."""
        if not (found := self.lines.get(word) or self.lines.get(word.lower())):
            return None
        try:
            row = np.array(found[1].split(), float)
        except ValueError:
            row = np.array([np.nan])
        if not (np.abs(row) < 1e30).all():
            cause = f"the vector of {word[:60]!r} has a value that is no number, or too large"
            raise DataError(cause, self.path, found[0])
        return (row / (np.linalg.norm(row) or 1)).astype(np.float32)


def _numbered_lines(path: str, digest: "hashlib._Hash") -> Iterator[tuple[int, bytes]]:
    is_binary = re.search(rb"[\0-\x08]", next(raw_pieces(path), b""))
    cause = "not UTF-8 text; " + (
        "save binary vectors as text, as in fastText's .vec files"
        if is_binary
        else "convert its encoding, as iconv -f latin1 -t utf-8 does, or drop such words "
        "with LC_ALL=C.UTF-8 grep -ax '.*'"
    )
    for block in utf8_blocks(path, cause):
        digest.update(block.text)
        text = block.text.replace(b"\t", b" ")
        for number, line in enumerate(text.split(b"\n")[:-1], block.first_line):
            if line := line.rstrip(b" "):
                yield number, line


def _split(line: bytes, width: int) -> tuple[bytes, bytes]:
    """The word and its numbers. A few of GloVe's words hold spaces."""
    word, _, numbers = line.partition(b" ")
    if numbers.count(b" ") != width - 1 or b"  " in numbers or numbers[:1] in (b"", b" "):
        fields = numbers.split()
        n_more = max(0, len(fields) - width)
        if len(fields) < width or (n_more and _is_number(fields[n_more - 1])):
            raise ValueError(f"expected a word and {width} numbers, found {len(fields)}")
        word, numbers = b" ".join([word, *fields[:n_more]]), b" ".join(fields[n_more:])
    if numbers.translate(None, _NUMERALS):
        odd = next(each for each in numbers.split(b" ") if each.translate(None, _NUMERALS))
        raise ValueError(f"{odd[:60].decode(errors='replace')!r} is not a finite number")
    return word, numbers


def _is_number(text: bytes) -> bool:
    return not text.translate(None, _NUMERALS) and any(48 <= byte < 58 for byte in text)


@lru_cache(2)
def _parsed(path: str, version: object) -> VectorFile:
    digest, width, n_lines = hashlib.sha256(), 0, 0
    lines: dict[str, tuple[int, bytes]] = {}
    declared = None
    for number, line in _numbered_lines(path, digest):
        if not width:
            fields = line.split()
            is_header = len(fields) == 2 and all(f.isdigit() and len(f) < 19 for f in fields)
            width = int(fields[1]) if is_header else len(fields) - 1
            if not 0 < width <= _WIDEST:
                raise DataError(f"expected a word and 1 to {_WIDEST:,} numbers", path, number)
            if is_header:
                declared = int(fields[0])
                continue
        try:
            word, numbers = _split(line, width)
        except ValueError as error:
            raise DataError(f"{error}; mend or remove this line", path, number) from None
        lines.setdefault(unicodedata.normalize("NFC", word.decode()), (number, numbers))
        n_lines += 1
    if not lines:
        raise DataError("the file holds no vectors", path)
    if declared not in (None, n_lines):
        warn(f"its first line promises {declared:,} vectors, and it holds {n_lines:,}", path)
    return VectorFile(path, f"sha256:{digest.hexdigest()}", width, lines)


def open_vectors(path: str) -> VectorFile:
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        raise OptionError("--vectors needs a file, which is read again whenever the model is used")
    return _parsed(path, os.path.exists(path) and file_version(path))


def _rows(file: VectorFile, data: Dataset) -> tuple[Matrix, np.ndarray]:
    """Each token's row, and whether it has one. A document has the mean of its words'."""
    text = words_of(data)
    table = np.zeros((len(text.distinct), file.width), np.float32)
    known = np.zeros(len(table), bool)
    for i, word in enumerate(text.distinct):
        if (row := file.row(word)) is not None:
            table[i], known[i] = row, True
    if data.schema.input != "documents":
        return table[text.ids], known[text.ids]
    from scipy.sparse import csr_array

    counts = np.bincount(text.owners, known[text.ids], len(data))
    shares = (1 / np.maximum(1, counts))[text.owners].astype(np.float32)
    return csr_array((shares, text.ids, text.bounds), (len(data), len(table))) @ table, counts > 0


@dataclass(frozen=True)
class Vectors:
    KIND: ClassVar[str] = "word_vectors"  # [vectors.N] are a kernel model's

    digest: str
    projection: Projection
    path: str = field(compare=False)

    @classmethod
    def fitted(cls, file: VectorFile, data: Dataset) -> "Vectors":
        rows, known = _rows(file, data)
        if known.mean() < _LEAST_COVERAGE:
            cause = f"it has vectors for only {known.mean():.0%} of the training data"
            warn(f"{cause}; is it for another language?", file.path)
        views = WITH_NEIGHBOURS if data.schema.structure.is_sequence else OWN_ROW
        projection = Projection.fitted(rows[known], sparse_square_norm(data), views, file.digest)
        return cls(file.digest, projection, os.path.abspath(file.path))

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        if not os.path.exists(self.path):
            cause = "the model needs these vectors; put them back, or beside the model"
            raise DataError(cause, self.path)
        file = open_vectors(self.path)
        if (file.digest, file.width) != (self.digest, self.projection.width):
            raise DataError("these are not the vectors that the model was trained with", self.path)
        rows, known = _rows(file, data)
        self.projection.standardise(rows)[~known] = 0
        return self.projection.attach(data, rows, grow)

    def sections(self, name: str) -> Iterator[bytes]:
        yield settings_section(name, {"path": self.path, "digest": self.digest})
        yield from self.projection.sections(f"{name}.features")

    @property
    def projections(self) -> list[Projection]:
        return [self.projection]

    def describe(self) -> str:
        return f"{self.path}, {self.projection.width} dimensions, {self.digest}"


def read(sections: Sections, name: str) -> Vectors:
    settings = sections.settings(name)
    path, digest = settings.required("path", str), settings.required("digest", str)
    settings.finish()
    projection = Projection.read(sections, f"{name}.features")
    return Vectors(digest, projection, beside_model(path, sections.path))
