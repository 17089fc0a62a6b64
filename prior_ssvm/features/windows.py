"""Cuts texts of any length into overlapping windows of pieces, and batches those by length."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ..data.dataset import Offsets


class Window(NamedTuple):
    """The encoder sees the pieces from start to end, and those from first to last are kept."""

    start: int
    end: int
    first: int
    last: int  # one past it

    @property
    def length(self) -> int:
        return self.end - self.start


def windows(bounds: Offsets, size: int) -> Iterator[Window]:
    """Yield windows that keep each piece once.

    Where a text needs several, a kept piece has at least a sixth of a window on both sides.
    """
    stride = size - 2 * (size // 6)
    for start, end in pairwise(bounds.tolist()):
        if start == end:
            continue
        if end - start <= size:
            yield Window(start, end, start, end)
            continue

        count = 1 + _divide_rounding_up(end - start - size, stride)
        starts = np.linspace(start, end - size, count).round().astype(int).tolist()
        cuts = [(earlier + size + later) // 2 for earlier, later in pairwise(starts)]
        for at, first, last in zip(starts, [start, *cuts], [*cuts, end], strict=True):
            yield Window(at, at + size, first, last)


def batches(
    found: list[Window], size: int, batch_pieces: int, may_pad: bool
) -> Iterator[tuple[list[Window], int]]:
    """Yield batches of windows, the longest first, with the length to pad them to.

    Rounding magnifies the least trace of padding, so a row's own length decides how much it gets.
    """

    def padded_length(window: Window) -> int:
        return min(_rounded_up(window.length), size) if may_pad else window.length

    longest_first = sorted(found, key=lambda window: -window.length)
    for length, group in groupby(longest_first, padded_length):
        alike = list(group)
        count = max(1, batch_pieces // (length + 2))
        for first in range(0, len(alike), count):
            yield alike[first : first + count], length


def _rounded_up(n_pieces: int) -> int:
    """Round up to four significant bits, so that rows of about one length share a batch."""
    step = 1 << max(0, n_pieces.bit_length() - 4)
    return _divide_rounding_up(n_pieces, step) * step


def _divide_rounding_up(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor
