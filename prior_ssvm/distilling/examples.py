"""Examples as strings of bytes, which are cheap to hold, to compare and to send to a worker.

Each cell ends in a byte that UTF-8 never has, and an example is its tokens' cells in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Offsets, offsets_of
from ..data.schema import Schema
from ..data.tokens import Tokens
from ..features.featuriser import Featuriser, completed

END = b"\xff"


def packed(tokens: Tokens, bounds: Offsets) -> list[bytes]:
    spans = np.stack(tokens.columns, axis=1).reshape(-1, 2).astype(np.int64)
    sizes = spans[:, 1] - spans[:, 0] + 1
    starts = offsets_of(sizes)
    places = np.repeat(spans[:, 0] - starts[:-1], sizes) + np.arange(starts[-1])
    places[starts[1:] - 1] = len(tokens.text)
    text = np.frombuffer(tokens.text + END, np.uint8)[places].tobytes()
    return [text[a:b] for a, b in pairwise(starts[bounds * len(tokens.columns)].tolist())]


def n_words(example: bytes, schema: Schema) -> int:
    """What --max-tokens and the speeds count: tokens, or a document's words."""
    if schema.input == "documents":
        return max(example.count(b" ") + 1, len(example) // 12)  # some scripts have no spaces
    return example.count(END) // schema.n_columns


def featured(examples: Sequence[bytes], schema: Schema, features: Names | None = None) -> Dataset:
    """With all of that schema's features, numbered by a model's, or else by a table of its own."""
    text, width = b"".join(examples), schema.n_columns or 1
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == END[0])
    spans = np.column_stack([np.append(0, ends + 1)[:-1], ends]).astype(np.int32)
    tokens = Tokens(text, [np.ascontiguousarray(spans[c::width]) for c in range(width)])
    bounds = offsets_of(np.array([each.count(END) // width for each in examples], np.int64))
    grow, features = features is None, Names() if features is None else features
    sparse, words = Featuriser(schema.plain(), features, grow).apply(tokens, bounds)
    sparse.ids[sparse.ids < 0] = len(features)
    return completed(Dataset(schema.plain(), features, *sparse, bounds, words=words), schema, grow)


@dataclass(frozen=True, eq=False)
class Labelled:
    examples: list[bytes]
    gold: Dataset  # their labels, with no features

    def take(self, places: Sequence[int]) -> "Labelled":
        return Labelled([self.examples[i] for i in places], self.gold.take(np.array(places, int)))
