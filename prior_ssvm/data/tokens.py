"""The text of tokens: what a format hands over to be made into features."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.columns import number_cells
from .._native.names import Names
from ..system.errors import DataError

_STOPS = ".!?。！？।؟۔"
_CLOSERS = (")", "”", "’", "»", "」", "』", "）", "''")


def pack_cells(cells: Sequence[str]) -> tuple[bytes, NDArray[np.int32]]:
    """Return the cells in NFC as one text, and [cell, (start, end)] in it."""
    joined = "".join(cells)
    if not joined.isascii() and not unicodedata.is_normalized("NFC", "\n".join(cells)):
        cells = [cell if cell.isascii() else unicodedata.normalize("NFC", cell) for cell in cells]
        joined = "".join(cells)
    text = joined.encode()
    if len(text) >= 1 << 31:
        raise DataError("over 2 GiB of text; read it from a file instead")

    offsets = np.append(0, np.cumsum(np.fromiter(map(len, cells), np.int64, len(cells))))
    if len(text) > len(joined):
        offsets = code_point_offsets(text)[offsets]
    return text, np.column_stack([offsets[:-1], offsets[1:]]).astype(np.int32)


def code_point_offsets(text: bytes) -> NDArray[np.int32]:
    """Return the offset of each code point in UTF-8 text, and last its length."""
    # Every byte opens a code point but those of the form 10xxxxxx.
    is_leading = np.frombuffer(text + b" ", np.uint8) & 0xC0 != 0x80
    return np.flatnonzero(is_leading).astype(np.int32)


class Tokens(NamedTuple):
    """Cells of text in NFC, with no Python object for each. Column 0 holds the word."""

    text: bytes
    columns: list[NDArray[np.int32]]  # for each, [token, (start, end)] in text

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], width: int) -> "Tokens":
        """Make tokens from a row of width cells for each."""
        text, spans = pack_cells([cell for row in rows for cell in row])
        spans = spans.reshape(len(rows), width, 2)
        return cls(text, [spans[:, column] for column in range(width)])

    def cells(self, column: int = 0) -> list[str]:
        return [self.text[start:end].decode() for start, end in self.columns[column].tolist()]

    def after_full_stops(self) -> NDArray[np.bool_]:
        """Flag each token that follows the end of a sentence, and any brackets that close it."""
        ids = number_cells(self.text, self.columns[0], Names([*_STOPS, *_CLOSERS]))
        is_stop = ids < len(_STOPS)
        is_word = ids >= len(_STOPS) + len(_CLOSERS)

        last_unbracketed = np.maximum.accumulate(
            np.where(is_word | is_stop, np.arange(len(ids)), 0)
        )
        return is_word & np.append(False, is_stop[last_unbracketed])[:-1]


class Words(NamedTuple):
    """Each token's word, which a Dataset keeps so that more features can be added later."""

    vocabulary: Names  # it may hold other names too
    ids: NDArray[np.int32]

    def texts(self) -> list[str]:
        return [self.vocabulary[i] for i in self.ids.tolist()]

    def take(self, tokens: NDArray[np.integer] | slice) -> "Words":
        return Words(self.vocabulary, self.ids[tokens])

    def numbered_by(self, vocabulary: Names) -> "Words":
        """Return the words as ids in that vocabulary, which grows."""
        if vocabulary is self.vocabulary:
            return self
        return Words(vocabulary, vocabulary.ids_of(self.vocabulary, True)[self.ids])
