"""Runs a tagger's encoder on a part of the data at a time, since its rows take 6 KB a token.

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
    """Leave a tagger's encoder to encoded_parts, unless explanations need its rows too."""
    if explains or not (model.structure.is_sequence and has_encoder(model)):
        return model
    others = tuple(each for each in model.extractors if each.KIND != "encoder")
    return replace(model, extractors=others)


def encoded_parts(model: Schema, data: Dataset) -> Iterator[tuple[slice, Dataset]]:
    """Yield whole sequences with all of the model's features, and the places of their tokens."""
    if has_encoder(data.schema) or not has_encoder(model) or not len(data):
        yield slice(None), data
        return

    part_of_sequence = data.bounds[:-1] // _PART
    firsts = np.flatnonzero(np.diff(part_of_sequence, prepend=-1))
    for first, end in pairwise([*firsts.tolist(), len(data)]):
        tokens = slice(data.bounds[first], data.bounds[end])
        yield tokens, completed(data.take(np.arange(first, end)), model, False)
