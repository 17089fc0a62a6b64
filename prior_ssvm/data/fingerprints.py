"""A short hash of each example, which tells its copies and what a model was trained on.

It depends on the example's words, or on its features if it has none, and never on its labels.
"""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .._native.names import Names
from .._native.row_hashes import hash_examples
from ..system.errors import DataError
from .dataset import Dataset
from .schema import BIAS
from .sections import Sections

Fingerprints = NDArray[np.uint32]

_IN_A_LINE = 64
_LINE = re.compile(r"(?:[0-9a-f]{8})+")


def fingerprints_of(data: Dataset) -> Fingerprints:
    """Return each example's fingerprint. Whole texts are compared without case or spacing."""
    if data.words is None:
        constant = data.features.get(BIAS)
        arrays = data.ids, data.values, data.starts, data.bounds
        hashes = hash_examples(data.features, *arrays, constant)
    else:
        words, ids = data.words
        if data.schema.input == "documents":
            folded = (" ".join(text.casefold().split()) for text in data.words.texts())
            words = Names()
            ids = np.fromiter(map(words.add, folded), np.int32, len(ids))
        hashes = hash_examples(words, ids, None, np.arange(len(ids) + 1), data.bounds, -1)
    return (hashes >> np.uint64(32)).astype(np.uint32)


def pooled(parts: Iterable[Fingerprints | None]) -> Fingerprints:
    """Return the distinct fingerprints in rising order, which tells nothing of the examples'."""
    given = [part for part in parts if part is not None]
    ordered = np.sort(np.concatenate([np.zeros(0, np.uint32), *given]))
    is_repeat = ordered[1:] == ordered[:-1]  # np.unique would import numpy.ma, which is slow
    return np.delete(ordered, np.flatnonzero(is_repeat))


def fingerprints_section(name: str, fingerprints: Fingerprints) -> bytes:
    """Write the hashes, which are in rising order, as 8 hexadecimal digits each."""
    digits = fingerprints.astype(">u4").tobytes().hex("\n", -4 * _IN_A_LINE)
    return f"[{name}]\n{digits}\n".encode()


def read_fingerprints(sections: Sections, name: str) -> Fingerprints | None:
    if name not in sections:
        return None
    lines = sections.items(name)
    for number, line in lines:
        if not _LINE.fullmatch(line):
            raise DataError("expected fingerprints of 8 hexadecimal digits", sections.path, number)
    return np.frombuffer(bytes.fromhex("".join(line for _, line in lines)), ">u4").astype(np.uint32)
