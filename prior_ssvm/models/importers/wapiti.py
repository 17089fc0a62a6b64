"""Wapiti's models: counted lists of patterns, labels and features, then the non-zero weights."""

import re

import numpy as np

from ...system.errors import DataError
from ..linear import LinearModel
from .crf import as_written, checked_labels, damaged, template_model, template_schema

_MEMM = b"1"  # 0 is a maximum-entropy model and 2 a CRF, which are decoded alike


class _Lines:
    def __init__(self, data: bytes, path: str) -> None:
        self._lines, self._path = as_written(data).split(b"\n"), path
        self.taken = 0

    def take(self, count: int, pattern: bytes, what: str) -> list["re.Match[bytes]"]:
        """A line counts only with its line feed."""
        lines = self._lines[self.taken : min(self.taken + count, len(self._lines) - 1)]
        found = list(map(re.compile(pattern, re.DOTALL).fullmatch, lines))
        matches = [match for match in found if match]
        if len(matches) < count:
            line = self.taken + [*found, None].index(None) + 1
            raise damaged(f"expected {what}", self._path, line)
        self.taken += count
        return matches

    def strings(self, count: int | None, what: str) -> list[bytes]:
        """Each is `size:text,`. The size goes unread, since converting the encoding changes it."""
        if count is None:
            count = int(self.take(1, rb"#qrk#([0-9]{1,12})", "#qrk# and a count")[0][1])
        return [match[1] for match in self.take(count, rb"[0-9]+:(.+),", what)]

    def finish(self) -> None:
        if any(line.strip() for line in self._lines[self.taken :]):
            raise damaged("text follows its last weight", self._path, self.taken + 1)


def read(data: bytes, path: str) -> LinearModel:
    lines = _Lines(data, path)
    header = lines.take(1, rb"#mdl#(?:([012])#)?([0-9]{1,12})", "a type and a count")[0]
    kind, n_weights = header.groups()
    if kind == _MEMM:
        raise DataError("a MEMM normalises at each token, so it is not a linear model", path, 1)
    counts = lines.take(1, rb"#rdr#([0-9]{1,9})/[0-9]+(?:/([0-9]+))?", "#rdr# and counts")[0]
    n_patterns = int(counts[1])
    if (counts[2] or b"").strip(b"0"):
        cause = "it was trained with --me, so it takes each line for a sequence, and is not read"
        raise DataError(cause, path, 2, remedy="train it with --type maxent instead")
    if not n_patterns:
        raise DataError("only a Wapiti model that was trained with patterns can be read", path, 2)
    schema = template_schema(lines.strings(n_patterns, "a pattern"), 3, path)
    labels = checked_labels(lines.strings(None, "a label"), path)
    names = lines.strings(None, "a feature")
    number = rb"([0-9]{1,18})=(-?0[xX][0-9a-fA-F]\.?[0-9a-fA-F]*[pP](?:\+[0-9]{1,3}|-[0-9]{1,4}))"
    weights = lines.take(int(n_weights), number, "a weight and the end of its line")
    lines.finish()
    indices = np.array([int(match[1]) for match in weights], np.int64)
    values = np.array([float.fromhex(match[2].decode()) for match in weights])
    if (np.diff(indices) <= 0).any():
        raise damaged("its weights are out of order", path)
    return template_model("Wapiti", path, schema, labels, names, indices, values)
