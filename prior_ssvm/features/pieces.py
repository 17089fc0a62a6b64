"""From words to an encoder's pieces and back, through windows that cover any length."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from ..data.dataset import Offsets, gather, offsets_of
from ..system.errors import DataError
from .checkpoint import Checkpoint
from .pooling import Pooling
from .projection import Matrix
from .runtime import FLOAT_CPU, current_runtime
from .words import Text

Groups = Sequence[Sequence[int]]  # of layers; 0 is the embedding layer
Batch = tuple[list[np.ndarray], int]  # rows with their special pieces, and their padded length
# The sum of each group's layers as [row, piece, :], and the head's logits by piece or by row.
Output = tuple[list[Matrix], Matrix]


class Network(Protocol):
    checkpoint: Checkpoint
    digest: str
    n_layers: int
    width: int
    head_input: str | None  # "columns" for a tagger, "documents" for a classifier
    labels: tuple[str, ...]  # of its head
    opening: list[int]  # the special pieces before a text
    closing: list[int]
    longest: int  # the most pieces in a row
    batch: int  # pieces to run at a time
    spaces_words: bool  # whether it was trained with a space before each word
    has_eight_bits: bool
    ignores_padding: bool  # some, such as ConvBERT, mix it into their rows

    def pieces(self, words: list[str]) -> list[list[int]]:
        """At least one for each word."""

    def vocabulary(self) -> tuple[list[str], Matrix]:
        """Each piece as a word, or "" for a special one; and its row in the embedding layer."""

    def run(self, batches: Iterable[Batch], groups: Groups, eight_bits: bool) -> Iterator[Output]:
        """In their order."""


class Procedure(NamedTuple):
    """How text goes through a network. A model records it."""

    window: int  # the most pieces of text in a row
    space: bool = True  # before each word or document
    precision: str | None = None  # int8 or float32; a model that names neither ran in int8
    pooling: Pooling | None = None


class Encoded(NamedTuple):
    """By word, which in a document is the whole text."""

    means: list[Matrix]  # for each group, over its layers and the word's pieces
    scores: Matrix  # a tagger's logits at the first piece, or a classifier's
    pooled: Matrix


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


def _padded(n_pieces: int) -> int:
    """The next number of four significant bits, so that rows of about one length share a batch."""
    step = 1 << max(0, n_pieces.bit_length() - 4)
    return -(-n_pieces // step) * step


def batches(
    found: list[Window], network: Network, procedure: Procedure
) -> Iterator[tuple[list[Window], int]]:
    """Yield batches of windows, the longest first, with the length to pad them to.

    Rounding magnifies the least trace of padding, so a row's own length decides how much it gets.
    """

    def padded_length(window: Window) -> int:
        length = window.end - window.start
        return min(_padded(length), procedure.window) if network.ignores_padding else length

    longest_first = sorted(found, key=lambda window: window.start - window.end)
    for length, group in groupby(longest_first, padded_length):
        alike = list(group)
        count = max(1, network.batch // (length + 2))
        for first in range(0, len(alike), count):
            yield alike[first : first + count], length


def prompt_pieces(network: Network, pooling: Pooling | None) -> list[int]:
    """A space at the prompt's end belongs to the text's first piece."""
    prompt = pooling.prompt.rstrip(" ") if pooling else ""
    return network.pieces([prompt])[0] if prompt else []


def encode(
    network: Network, text: Text, groups: Groups, procedure: Procedure, path: str | None
) -> Encoded:
    """A document's logits and pooled row are its windows', weighted by the pieces kept."""
    window, space, precision, pooling = procedure
    widths = len(network.labels), network.width * len(pooling.modes if pooling else ())
    *means, scores, pooled = (
        np.zeros((len(text.ids), width), np.float32)
        for width in (*[network.width] * len(groups), *widths)
    )
    if not len(text.ids):
        return Encoded(means, scores, pooled)
    cut = network.pieces([" " * space + word for word in text.distinct])
    starts, places = gather(offsets_of(np.array([len(each) for each in cut])), text.ids)
    pieces, counts = np.concatenate(cut)[places], np.diff(starts)
    words = np.repeat(np.arange(len(counts)), counts)
    lead = network.opening + (prompt := prompt_pieces(network, pooling))
    runtime, found, done = current_runtime(), list(windows(starts[text.bounds], window)), 0
    planned, n_others = list(batches(found, network, procedure)), len(lead + network.closing)

    def row(window: Window) -> np.ndarray:
        return np.array([*lead, *pieces[window.start : window.end], *network.closing])

    rows = ((list(map(row, batch)), size + n_others) for batch, size in planned)
    eight_bits = precision != "float32" and runtime.device != FLOAT_CPU
    runtime.report(0, len(found), path)
    outputs = network.run(rows, [*groups, *[[network.n_layers]] * bool(pooling)], eight_bits)
    for (batch, _), (sums, logits) in zip(planned, outputs, strict=True):
        for b, (start, end, first, last) in enumerate(batch):
            edges, shift = np.flatnonzero(np.diff(words[first:last], prepend=-1)), len(lead) - start
            own = words[first + edges]
            for totals, states in zip(means, sums, strict=False):
                totals[own] += np.add.reduceat(states[b, first + shift : last + shift], edges)
            share = (last - first) / counts[own[0]]
            if logits.ndim == 2:
                scores[own[0]] += share * logits[b]
            else:
                begun = own[starts[own] >= first]
                scores[begun] = logits[b, starts[begun] + shift]
            if pooling:
                states = sums[-1][b, : end - start + n_others]
                pooled[own[0]] += share * pooling.pooled(states, len(lead) * bool(prompt))
        done += len(batch)
        runtime.report(done, len(found), path)
    for totals, layers in zip(means, groups, strict=True):
        totals /= (counts * len(layers))[:, None].astype(np.float32)
    if pooling and pooling.normalised:
        pooled /= np.maximum(1e-12, np.linalg.norm(pooled, axis=1, keepdims=True))
    if not all(np.isfinite(each.sum(dtype=float)) for each in (*means, scores, pooled)):
        raise DataError("it gives numbers that are not finite", network.checkpoint.name)
    return Encoded(means, scores, pooled)
