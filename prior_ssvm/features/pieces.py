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

Groups = Sequence[Sequence[int]]  # of layers; 0 is the embedding layer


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

    def run(self, rows: list[np.ndarray], groups: Groups) -> tuple[list[Matrix], Matrix]:
        """As [row, piece, ...]: the sum of each group's layers, and the head's logits."""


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
    network: Network, text: Text, groups: Groups, window: int, path: str | None
) -> tuple[list[Matrix], Matrix]:
    """By word: the mean over its pieces and each group's layers, and its first piece's logits."""
    means = [np.zeros((len(text.ids), network.width), np.float32) for _ in groups]
    scores = np.zeros((len(text.ids), len(network.labels)), np.float32)
    if not len(text.ids):
        return means, scores
    cut = network.pieces(text.distinct)
    starts, places = gather(offsets_of(np.array([len(each) for each in cut])), text.ids)
    pieces, counts = np.concatenate(cut)[places], np.diff(starts)
    words = np.repeat(np.arange(len(counts)), counts)
    runtime, found, done = current_runtime(), list(windows(starts[text.bounds], window)), 0
    for batch in batches(found, network.batch):
        runtime.report(done, len(found), path)
        sums, logits = network.run([pieces[each.start : each.end] for each in batch], groups)
        for b, (start, _, first, last) in enumerate(batch):
            edges = np.flatnonzero(np.diff(words[first:last], prepend=-1))
            own = words[first + edges]
            for rows, states in zip(means, sums, strict=True):
                rows[own] += np.add.reduceat(states[b, first - start : last - start], edges)
            begun = own[starts[own] >= first]
            scores[begun] = logits[b, starts[begun] - start]
        done += len(batch)
    runtime.report(done, done, path)
    for rows, layers in zip(means, groups, strict=True):
        rows /= (counts * len(layers))[:, None].astype(np.float32)
    if not all(np.isfinite(each.sum(dtype=float)) for each in (*means, scores)):
        raise DataError("it gives numbers that are not finite", network.checkpoint.name)
    return means, scores
