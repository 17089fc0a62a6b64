"""Examples as strings of bytes, which are cheap to hold, to compare and to send to a worker.

Each cell ends in a byte that UTF-8 never has, and an example is its tokens' cells in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .._native.columns import number_cells
from .._native.names import Names
from ..data.dataset import Dataset, Offsets, offsets_of
from ..data.fingerprints import Fingerprints, fingerprints_of
from ..data.schema import Schema
from ..data.tokens import Tokens, Words
from ..features.featuriser import Featuriser, completed, unexpanded
from ..models.base import BaseModel

END = b"\xff"


def packed(tokens: Tokens, bounds: Offsets) -> list[bytes]:
    """Return each example as its bytes."""
    spans = np.stack(tokens.columns, axis=1).reshape(-1, 2).astype(np.int64)
    sizes = spans[:, 1] - spans[:, 0] + 1
    starts = offsets_of(sizes)
    places = np.repeat(spans[:, 0] - starts[:-1], sizes) + np.arange(starts[-1])
    places[starts[1:] - 1] = len(tokens.text)
    text = np.frombuffer(tokens.text + END, np.uint8)[places].tobytes()
    return [text[a:b] for a, b in pairwise(starts[bounds * len(tokens.columns)].tolist())]


def n_words(example: bytes, schema: Schema) -> int:
    """Count what --max-tokens and the speeds do: tokens, or a document's words."""
    if schema.input == "documents":
        return max(example.count(b" ") + 1, len(example) // 12)  # some scripts have no spaces
    return example.count(END) // schema.n_columns


def _unpacked(examples: Sequence[bytes], schema: Schema) -> tuple[Tokens, Offsets]:
    text = b"".join(examples)
    width = schema.n_columns or 1
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == END[0])
    spans = np.column_stack([np.append(0, ends + 1)[:-1], ends]).astype(np.int32)
    tokens = Tokens(text, [np.ascontiguousarray(spans[c::width]) for c in range(width)])
    return tokens, offsets_of(np.array([each.count(END) // width for each in examples], np.int64))


def featured(examples: Sequence[bytes], schema: Schema, features: Names | None = None) -> Dataset:
    """Return data with all of a schema's features, numbered by a given table or by its own."""
    tokens, bounds = _unpacked(examples, schema)
    grow = features is None
    if features is None:
        features = Names()

    sparse, words = Featuriser(schema.plain(), features, grow).apply(tokens, bounds)
    sparse.ids[sparse.ids < 0] = len(features)
    return completed(Dataset(schema.plain(), features, *sparse, bounds, words=words), schema, grow)


def for_model(examples: Sequence[bytes], model: BaseModel) -> Dataset:
    """Return the data on which a model answers examples."""
    schema = model.schema
    if not model.scores_by_word:
        return featured(examples, schema, model.features)
    data = unexpanded(*_unpacked(examples, schema), schema.plain(), model.features)
    return completed(data, schema, False)


@dataclass(frozen=True, eq=False)
class Labelled:
    examples: list[bytes]
    gold: Dataset  # their labels, with no features

    def fingerprints(self, schema: Schema) -> Fingerprints:
        tokens, bounds = _unpacked(self.examples, schema)
        vocabulary = Names()
        words = Words(vocabulary, number_cells(tokens.text, tokens.columns[0], vocabulary))
        return fingerprints_of(replace(Dataset.without_features(schema, bounds), words=words))

    def take(self, places: Sequence[int]) -> "Labelled":
        return Labelled([self.examples[i] for i in places], self.gold.take(np.array(places, int)))
