"""A tagger's encoder runs on a part of the data at a time, since its rows take 6 KB a token.

One line of raw text may hold thousands of sentences, so small chunks of a file are not enough.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..data.dataset import Dataset
from ..data.schema import Schema
from ..features.featuriser import completed

_PART = 1 << 13  # tokens


def has_encoder(schema: Schema) -> bool:
    return any(each.KIND == "encoder" for each in schema.extractors)


def schema_to_read(model: Schema, explains: bool) -> Schema:
    """It leaves a tagger's encoder to encoded_parts, unless explanations need the rows too."""
    if explains or not (model.structure.is_sequence and has_encoder(model)):
        return model
    return without_encoder(model)


def without_encoder(model: Schema) -> Schema:
    return replace(model, extractors=tuple(e for e in model.extractors if e.KIND != "encoder"))


def encoded_parts(model: Schema, data: Dataset) -> Iterator[tuple[slice, Dataset]]:
    """Whole sequences with all of the model's features, and the places of their tokens."""
    if has_encoder(data.schema) or not (has_encoder(model) and len(data)):
        yield slice(None), data
        return
    firsts = np.flatnonzero(np.diff(data.bounds[:-1] // _PART, prepend=-1))
    for first, end in pairwise([*firsts.tolist(), len(data)]):
        tokens = slice(data.bounds[first], data.bounds[end])
        yield tokens, completed(data.take(np.arange(first, end)), model, False)
