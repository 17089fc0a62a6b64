"""Reads Wapiti's models: counted lists of patterns, labels and features, then the weights."""

import re

import numpy as np

from ...data.dataset import Offsets, Reals
from ...system.errors import DataError
from ..linear import LinearModel
from .crf import template_model
from .crf_names import as_written, checked_labels, damaged, template_schema

_MEMM = b"1"  # 0 is a maximum-entropy model and 2 a CRF, which are decoded alike
_MODEL_LINE = rb"#mdl#(?:([012])#)?([0-9]{1,12})"
_READER_LINE = rb"#rdr#([0-9]{1,9})/[0-9]+(?:/([0-9]+))?"
_HEX_FLOAT = rb"-?0[xX][0-9a-fA-F]\.?[0-9a-fA-F]*[pP](?:\+[0-9]{1,3}|-[0-9]{1,4})"
_WEIGHT_LINE = rb"([0-9]{1,18})=(" + _HEX_FLOAT + rb")"


class _Lines:
    """Takes a model's lines in order. A line counts only with its line feed."""

    def __init__(self, data: bytes, path: str) -> None:
        self._lines = as_written(data).split(b"\n")
        self._path = path
        self._n_taken = 0

    def take(self, count: int, pattern: bytes, what: str) -> list["re.Match[bytes]"]:
        """Return the matches of the next `count` lines, which must all match."""
        end = min(self._n_taken + count, len(self._lines) - 1)
        matcher = re.compile(pattern, re.DOTALL)
        matches = []
        for match in map(matcher.fullmatch, self._lines[self._n_taken : end]):
            if match is None:
                break
            matches.append(match)

        self._n_taken += len(matches)
        if len(matches) < count:
            raise damaged(f"expected {what}", self._path, self._n_taken + 1)
        return matches

    def take_one(self, pattern: bytes, what: str) -> "re.Match[bytes]":
        return self.take(1, pattern, what)[0]

    def strings(self, count: int, what: str) -> list[bytes]:
        """Read lines of `size:text,`. The size goes unread, since recoding a file changes it."""
        return [match[1] for match in self.take(count, rb"[0-9]+:(.+),", what)]

    def counted_strings(self, what: str) -> list[bytes]:
        count = self.take_one(rb"#qrk#([0-9]{1,12})", "#qrk# and a count")[1]
        return self.strings(int(count), what)

    def finish(self) -> None:
        if any(line.strip() for line in self._lines[self._n_taken :]):
            raise damaged("text follows its last weight", self._path, self._n_taken + 1)


def read(data: bytes, path: str) -> LinearModel:
    lines = _Lines(data, path)
    kind, n_weights = lines.take_one(_MODEL_LINE, "a type and a count").groups()
    if kind == _MEMM:
        raise DataError("a MEMM normalises at each token, so it is not a linear model", path, 1)

    n_patterns, me_flag = lines.take_one(_READER_LINE, "#rdr# and counts").groups(b"0")
    if me_flag.strip(b"0"):
        cause = "it was trained with --me, so it takes each line for a sequence, and is not read"
        raise DataError(cause, path, 2, remedy="train it with --type maxent instead")
    if int(n_patterns) == 0:
        raise DataError("only a Wapiti model that was trained with patterns can be read", path, 2)

    patterns = lines.strings(int(n_patterns), "a pattern")
    schema = template_schema(patterns, first_line=3, path=path)
    labels = checked_labels(lines.counted_strings("a label"), path)
    names = lines.counted_strings("a feature")
    indices, values = _read_weights(lines, int(n_weights), path)
    return template_model("Wapiti", path, schema, labels, names, indices, values)


def _read_weights(lines: _Lines, count: int, path: str) -> tuple[Offsets, Reals]:
    """Read the last lines, which give the index and value of each weight that is not zero."""
    matches = lines.take(count, _WEIGHT_LINE, "a weight and the end of its line")
    lines.finish()

    indices = np.array([int(match[1]) for match in matches], np.int64)
    values = np.array([float.fromhex(match[2].decode()) for match in matches])
    if (np.diff(indices) <= 0).any():
        raise damaged("its weights are out of order", path)
    return indices, values
