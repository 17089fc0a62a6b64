"""Decodes a part of the data at a time, since a token's scores and an encoder's rows are large.

One line of raw text may hold thousands of sentences, so small chunks of a file are not enough.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..data.dataset import Dataset
from ..data.schema import Schema
from ..features.featuriser import completed
from ..models.linear import LinearModel
from ..system.resources import ordered_map

Result = TypeVar("Result")
_PART = 1 << 13  # tokens for an encoder, whose rows take 6 KB each


def has_encoder(schema: Schema) -> bool:
    return bool(schema.extractors) and any(each.KIND == "encoder" for each in schema.extractors)


def schema_to_read(model: Schema, explains: bool) -> Schema:
    """Leave a tagger's encoder to decoded_parts, unless explanations need its rows too."""
    if explains or not (model.structure.is_sequence and has_encoder(model)):
        return model
    others = tuple(each for each in model.extractors if each.KIND != "encoder")
    return replace(model, extractors=others)


def decoded_parts(
    model: LinearModel, data: Dataset, decode: Callable[[slice, Dataset, int], Result], threads: int
) -> list[Result]:
    """Call decode(tokens, part, threads) on runs of whole sequences with all of their features."""
    if has_encoder(model.schema) and not has_encoder(data.schema) and len(data):
        return [
            decode(tokens, completed(part, model.schema, False), threads)
            for tokens, part in data.parts(_PART)
        ]

    parts = list(model.parts_of(data))
    if len(parts) == 1:
        return [decode(*parts[0], threads)]
    return list(ordered_map(lambda part: decode(*part, 1), parts, threads))
