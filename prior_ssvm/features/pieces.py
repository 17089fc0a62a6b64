"""From words to an encoder's pieces and back, through windows that cover any length."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from ..data.dataset import Offsets, gather, offsets_of
from ..system.errors import DataError
from .checkpoint import Checkpoint
from .projection import Matrix
from .runtime import current_runtime
from .words import Text


class Network(Protocol):
    checkpoint: Checkpoint
    digest: str
    n_layers: int
    width: int
    labels: tuple[str, ...]  # of its head, if it is a tagger
    window: int  # the most pieces in a row
    batch: int  # pieces to run at a time

    def pieces(self, words: list[str]) -> list[list[int]]:
        """At least one for each word."""

    def run(self, rows: list[np.ndarray], layers: Sequence[int]) -> tuple[Matrix, Matrix]:
        """As [row, piece, ...]: the sum of those layers, and the head's logits."""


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


def encode(
    network: Network, text: Text, layers: Sequence[int], window: int, path: str | None
) -> tuple[Matrix, Matrix]:
    """By word: the mean over its pieces and the layers, and the logits of its first piece."""
    rows = np.zeros((len(text.ids), network.width), np.float32)
    scores = np.zeros((len(rows), len(network.labels)), np.float32)
    if not len(rows):
        return rows, scores
    cut = network.pieces(text.distinct)
    starts, places = gather(offsets_of(np.array([len(each) for each in cut])), text.ids)
    pieces, counts = np.concatenate(cut)[places], np.diff(starts)
    words = np.repeat(np.arange(len(rows)), counts)
    runtime, found, done = current_runtime(), list(windows(starts[text.bounds], window)), 0
    for batch in batches(found, network.batch):
        runtime.report(done, len(found), path)
        states, logits = network.run([pieces[each.start : each.end] for each in batch], layers)
        for b, (start, _, first, last) in enumerate(batch):
            edges = np.flatnonzero(np.diff(words[first:last], prepend=-1))
            own = words[first + edges]
            rows[own] += np.add.reduceat(states[b, first - start : last - start], edges)
            begun = own[starts[own] >= first]
            scores[begun] = logits[b, starts[begun] - start]
        done += len(batch)
    runtime.report(done, done, path)
    rows /= (counts * len(layers))[:, None].astype(np.float32)
    if not np.isfinite(rows.sum(dtype=float) + scores.sum(dtype=float)):
        raise DataError("it gives numbers that are not finite", network.checkpoint.name)
    return rows, scores
