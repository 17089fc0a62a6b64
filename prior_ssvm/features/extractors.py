"""Features that are added to a finished Dataset, from its words. A model records its own."""

import os
from collections.abc import Iterator
from importlib import import_module
from itertools import count
from typing import ClassVar, Protocol

from ..data.dataset import Dataset
from ..data.sections import Sections

# Each is a module of this folder, with read(sections, name) -> Extractor.
KINDS: tuple[str, ...] = (
    "ngrams",
    "slot_words",
    "standardisation",
    "gazetteer",
    "word_vectors",
    "encoder",
)


class Extractor(Protocol):
    """Adds features to a Dataset. Two are equal if they give the same features.

    For ssvm-inspect, one may also have describe(), and the projections of its dense blocks.
    Its CASED_HEADS, if any, open the names of the features that a change of letter case removes.
    """

    KIND: ClassVar[str]

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        """Return the data with its features.

        With `grow`, new ones join data.features. Otherwise they get its length as their id.
        """

    def sections(self, name: str) -> Iterator[bytes]:
        """Yield a section of that name, and any others whose names begin with it."""


def extractor_sections(extractors: tuple[Extractor, ...], prefix: str) -> Iterator[bytes]:
    for n, extractor in enumerate(extractors, 1):
        yield from extractor.sections(f"{prefix}{extractor.KIND}.{n}")


def read_extractors(sections: Sections, prefix: str) -> tuple[Extractor, ...]:
    """Read the sections KIND.1, KIND.2 and so on, until a number is missing."""
    extractors = []
    for n in count(1):
        kind = next((kind for kind in KINDS if f"{prefix}{kind}.{n}" in sections), None)
        if kind is None:
            break
        module = import_module(f".{kind}", __package__)
        extractors.append(module.read(sections, f"{prefix}{kind}.{n}"))
    return tuple(extractors)


def beside_model(path: str, model_path: str) -> str:
    """Return where a file or folder that a model names is now: it may have moved with it."""
    beside = os.path.join(os.path.dirname(os.path.abspath(model_path)), os.path.basename(path))
    return beside if not os.path.exists(path) and os.path.exists(beside) else path


def file_version(path: str) -> tuple[int, ...]:
    """Return a key for caches, which changes when the file does."""
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
