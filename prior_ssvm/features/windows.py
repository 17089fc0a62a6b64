"""Covers sequences of any length with windows that an encoder can take, in batches."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..data.dataset import Offsets


class Window(NamedTuple):
    """The encoder sees the pieces from start to end, and those from first to last are kept."""

    start: int
    end: int
    first: int
    last: int  # one past it


def windows(bounds: Offsets, size: int) -> Iterator[Window]:
    """Each piece is kept once, from a window with a sixth of its size, or more, on both sides."""
    stride = size - 2 * (size // 6)
    for start, end in pairwise(bounds.tolist()):
        if end - start <= size:
            yield from [Window(start, end, start, end)] * (end > start)
            continue
        count = 1 - (size - (end - start)) // stride
        starts = np.linspace(start, end - size, count).round().astype(int).tolist()
        cuts = [(a + size + b) // 2 for a, b in pairwise(starts)]
        for at, first, last in zip(starts, [start, *cuts], [*cuts, end], strict=True):
            yield Window(at, at + size, first, last)


def batches(found: list[Window], n_pieces: int) -> Iterator[list[Window]]:
    """Of about one length each, the longest first, so that little is spent on padding."""
    order, at = sorted(found, key=lambda window: window.start - window.end), 0
    while at < len(order):
        count = max(1, n_pieces // (order[at].end - order[at].start + 2))
        yield order[at : at + count]
        at += count
