"""A Decoder for each structure, in a file that has the structure's name."""

from functools import cache
from importlib import import_module

from ...data.structures import Structure
from .base import Decoder


@cache
def decoder_of(structure: Structure) -> type[Decoder]:
    """Return the class that the structure's file names as its DECODER."""
    return import_module(f"{__name__}.{structure.name}").DECODER
