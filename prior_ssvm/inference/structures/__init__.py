"""A Decoder for each structure, in a file that has the structure's name."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from ...data.structures import Structure
from .base import Decoder

if TYPE_CHECKING:
    from .spans import SpanDecoder


@cache
def decoder_of(structure: Structure) -> type[Decoder]:
    """Return the class that the structure's file names as its DECODER."""
    return import_module(f"{__name__}.{structure.name}").DECODER


def span_decoder_of(structure: Structure) -> "type[SpanDecoder]":
    """Return the decoder of a joint or nested structure, which training asks more of."""
    return import_module(f"{__name__}.{structure.name}").DECODER
