"""Runs words through an encoder as its own pieces, and sums the output back by word."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..data.dataset import gather, offsets_of
from ..system.errors import DataError
from .checkpoint import Checkpoint
from .pooling import Pooling
from .projection import Matrix
from .runtime import FLOAT_CPU, current_runtime
from .windows import Window, batches, windows
from .words import Text

Groups = Sequence[Sequence[int]]  # of layers; 0 is the embedding layer
Batch = tuple[list[np.ndarray], int]  # rows with their special pieces, and their padded length
# The sum of each group's layers as [row, piece, :], and the head's logits by piece or by row.
Output = tuple[list[Matrix], Matrix]


class Network(Protocol):
    """A transformer with its tokenizer. transformer.py has the real one, which needs PyTorch."""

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
        """Return the pieces of each word, of which there is at least one."""

    def vocabulary(self) -> tuple[list[str], Matrix]:
        """Return each piece as a word ("" for a special one), and its row of embeddings."""

    def run(self, batches: Iterable[Batch], groups: Groups, eight_bits: bool) -> Iterator[Output]:
        """Yield the output of each batch, in order."""


class Procedure(NamedTuple):
    """How text goes through a network. A model records it."""

    window: int  # the most pieces of text in a row
    space: bool = True  # before each word or document
    precision: str | None = None  # int8 or float32; a model that names neither ran in int8
    pooling: Pooling | None = None


class Encoded(NamedTuple):
    """An encoder's output with a row for each word, which in a document is the whole text."""

    means: list[Matrix]  # for each group, over its layers and the word's pieces
    scores: Matrix  # a tagger's logits at the first piece, or a classifier's
    pooled: Matrix


def prompt_pieces(network: Network, pooling: Pooling | None) -> list[int]:
    """Return the prompt's pieces. A space at its end belongs to the text's first piece."""
    prompt = pooling.prompt.rstrip(" ") if pooling else ""
    return network.pieces([prompt])[0] if prompt else []


class _Pieces:
    """A text's pieces, and those that stand around each window of them in a row."""

    def __init__(self, network: Network, text: Text, procedure: Procedure) -> None:
        space = " " if procedure.space else ""
        by_distinct = network.pieces([space + word for word in text.distinct])
        distinct_starts = offsets_of(np.array([len(each) for each in by_distinct]))
        self.word_starts, places = gather(distinct_starts, text.ids)
        self.ids = np.concatenate(by_distinct)[places]
        self.counts = np.diff(self.word_starts)  # by word
        self.words = np.repeat(np.arange(len(self.counts)), self.counts)  # by piece

        self.prompt = prompt_pieces(network, procedure.pooling)
        self.before = network.opening + self.prompt
        self.after = network.closing

    def row(self, window: Window) -> np.ndarray:
        return np.array([*self.before, *self.ids[window.start : window.end], *self.after])

    def row_length(self, n_pieces: int) -> int:
        return len(self.before) + n_pieces + len(self.after)


def encode(
    network: Network, text: Text, groups: Groups, procedure: Procedure, path: str | None
) -> Encoded:
    """Return the network's output for each word of the text."""
    pooling = procedure.pooling
    encoded = _zeros(network, len(text.ids), len(groups), pooling)
    if not len(text.ids):
        return encoded

    pieces = _Pieces(network, text, procedure)
    wanted = [*groups, [network.n_layers]] if pooling else groups  # Pooling takes the last layer.
    for window, sums, logits in _run_windows(network, pieces, text, wanted, procedure, path):
        _add_window(encoded, pieces, window, sums, logits, pooling)

    means, scores, pooled = encoded
    for totals, layers in zip(means, groups, strict=True):
        totals /= (pieces.counts * len(layers))[:, None].astype(np.float32)
    if pooling and pooling.normalised:
        pooled /= np.maximum(1e-12, np.linalg.norm(pooled, axis=1, keepdims=True))
    if not all(np.isfinite(rows.sum(dtype=float)) for rows in (*means, scores, pooled)):
        raise DataError("it gives numbers that are not finite", network.checkpoint.name)
    return encoded


def _zeros(network: Network, n_words: int, n_groups: int, pooling: Pooling | None) -> Encoded:
    n_modes = len(pooling.modes) if pooling else 0
    return Encoded(
        means=[np.zeros((n_words, network.width), np.float32) for _ in range(n_groups)],
        scores=np.zeros((n_words, len(network.labels)), np.float32),
        pooled=np.zeros((n_words, network.width * n_modes), np.float32),
    )


def _run_windows(
    network: Network,
    pieces: _Pieces,
    text: Text,
    groups: Groups,
    procedure: Procedure,
    path: str | None,
) -> Iterator[tuple[Window, list[Matrix], Matrix]]:
    """Yield each window with its row of the network's Output, and report the progress."""
    found = list(windows(pieces.word_starts[text.bounds], procedure.window))
    planned = list(batches(found, procedure.window, network.batch, network.ignores_padding))
    rows = (
        ([pieces.row(window) for window in batch], pieces.row_length(length))
        for batch, length in planned
    )

    runtime = current_runtime()
    eight_bits = procedure.precision != "float32" and runtime.device != FLOAT_CPU
    n_done = 0
    runtime.report(n_done, len(found), path)
    outputs = network.run(rows, groups, eight_bits)
    for (batch, _), (sums, logits) in zip(planned, outputs, strict=True):
        for row, window in enumerate(batch):
            yield window, [states[row] for states in sums], logits[row]
        n_done += len(batch)
        runtime.report(n_done, len(found), path)


def _add_window(
    encoded: Encoded,
    pieces: _Pieces,
    window: Window,
    sums: list[Matrix],
    logits: Matrix,
    pooling: Pooling | None,
) -> None:
    """Add the output for a window's kept pieces to the totals of their words."""
    start, _, first, last = window
    shift = len(pieces.before) - start  # from a piece's place in the text to that in its row
    word_edges = np.flatnonzero(np.diff(pieces.words[first:last], prepend=-1))
    words = pieces.words[first + word_edges]
    for totals, states in zip(encoded.means, sums, strict=False):
        totals[words] += np.add.reduceat(states[first + shift : last + shift], word_edges)

    # A document is one word. Its logits and pooled row are its windows', by the pieces they keep.
    document = words[0]
    share = (last - first) / pieces.counts[document]
    if logits.ndim == 1:
        encoded.scores[document] += share * logits
    else:
        begun = words[pieces.word_starts[words] >= first]
        encoded.scores[begun] = logits[pieces.word_starts[begun] + shift]

    if pooling:
        states = sums[-1][: pieces.row_length(window.length)]
        n_prompt = len(pieces.before) if pieces.prompt else 0
        encoded.pooled[document] += share * pooling.pooled(states, n_prompt)
