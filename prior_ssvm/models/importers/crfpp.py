"""Reads CRF++'s models: the text form that crf_learn -t writes, and the binary one."""

import io
import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...data.dataset import Offsets, Reals
from ..linear import LinearModel
from .crf import block_sizes, template_model
from .crf_names import as_written, checked_labels, damaged, template_schema

_HEADER = struct.Struct("<IidIIII")
_UNIT = np.dtype([("base", "<i4"), ("check", "<u4")])
_LONGEST_NAME = 8192  # CRF++'s own limit on a line
_N_PARAGRAPHS = 5


class _Paragraph(NamedTuple):
    text: bytes
    first_line: int

    @property
    def lines(self) -> list[bytes]:
        return self.text.split(b"\n")

    @property
    def last_line(self) -> int:
        return self.first_line + self.text.count(b"\n")


def read_text(data: bytes, path: str) -> LinearModel:
    """Read five paragraphs: a header, the labels, the template, the features and the weights."""
    header, labels, template, features, numbers = _paragraphs(as_written(data), path)
    fields = re.search(rb"cost-factor: ([0-9.]+)\s+maxid: ([0-9]{1,12})\s", header.text)
    if not fields or not re.fullmatch(rb"[0-9]{1,9}(\.[0-9]*)?", fields[1]):
        raise damaged("its header lacks cost-factor or maxid", path, 1)
    cost_factor = float(fields[1])
    n_weights = int(fields[2])

    names, starts = _listed_features(features, path)
    weights = _listed_weights(numbers, n_weights, path)
    with np.errstate(all="ignore"):
        weights = weights * cost_factor
    return _model(path, labels.lines, template.lines, template.first_line, names, starts, weights)


def _paragraphs(data: bytes, path: str) -> list[_Paragraph]:
    paragraphs = []
    line = 1
    for text in data.split(b"\n\n", _N_PARAGRAPHS - 1):
        paragraphs.append(_Paragraph(text, line))
        line = paragraphs[-1].last_line + 2

    if len(paragraphs) < _N_PARAGRAPHS:
        raise damaged("it ends before its weights", path, paragraphs[-1].last_line)
    return paragraphs


def _listed_features(paragraph: _Paragraph, path: str) -> tuple[list[bytes], Offsets]:
    """Return the features' names, and where each one's weights start."""
    names = []
    starts = []
    for number, line in enumerate(paragraph.lines, paragraph.first_line):
        start, _, name = line.partition(b" ")
        if not (name and start.isdigit() and len(start) <= 12):
            raise damaged("expected a number and a feature", path, number)
        names.append(name)
        starts.append(int(start))
    return names, np.array(starts)


def _listed_weights(paragraph: _Paragraph, n_weights: int, path: str) -> Reals:
    text, first_line = paragraph
    # CRF++ writes 16 decimals, so a weight that has them is whole even without its line feed.
    if not re.search(rb"(\n|\.[0-9]{16})\Z", text[-40:]) or text.isspace():
        raise damaged("its last weight is incomplete", path, paragraph.last_line)

    try:
        weights = np.loadtxt(io.BytesIO(text), comments=None, ndmin=2, encoding="ascii")
    except ValueError:
        raise damaged("one of the weights from here on is not a number", path, first_line) from None
    if weights.shape != (n_weights, 1):
        cause = f"{weights.size:,} weights instead of {n_weights:,}"
        raise damaged(cause, path, first_line + len(weights) - 1)
    return weights[:, 0]


def read_binary(data: bytes, path: str) -> LinearModel:
    """Read a header, the labels, a size and the template, a trie of features, and the weights."""
    if len(data) < _HEADER.size:
        raise damaged("its header is incomplete", path)
    _, _, cost_factor, n_weights, _, trie_size, labels_size = _HEADER.unpack_from(data)

    labels_end = _HEADER.size + labels_size
    template_start = labels_end + 4
    trie_start = template_start + int.from_bytes(data[labels_end:template_start], "little")
    weights_start = trie_start + trie_size
    size = weights_start + 4 * n_weights
    if size != len(data) or trie_size % _UNIT.itemsize:
        raise damaged(f"it has {len(data):,} bytes instead of {size:,}", path)

    labels = data[_HEADER.size : labels_end].split(b"\0")[:-1]
    template = [line for line in data[template_start:trie_start].split(b"\0") if line]
    units = np.frombuffer(data, _UNIT, trie_size // _UNIT.itemsize, trie_start)
    names, starts = _trie_items(units, path)
    with np.errstate(all="ignore"):
        weights = np.frombuffer(data, "<f4", n_weights, weights_start).astype(float) * cost_factor
    return _model(path, labels, template, None, names, starts, weights)


def _trie_items(units: np.ndarray, path: str) -> tuple[list[bytes], Offsets]:
    """Return the keys and values of a double-array trie, which is walked a level at a time.

    A node's children are the units whose check is its base. The child for byte c lies at
    base + c + 1, and one at base itself ends a key, with −1 − value as its own base.
    """
    bases = units["base"].astype(np.int64)
    checks = units["check"].astype(np.int64)
    used = np.flatnonzero(checks)
    used = used[np.argsort(checks[used], kind="stable")]
    sorted_checks = checks[used]

    keys: list[bytes] = []
    values = [np.zeros(0, np.int64)]
    level = bases[:1]  # the bases of this level's nodes
    prefixes = [b""]  # the bytes that lead to each of them
    n_seen = 0
    while len(level):
        ends = np.searchsorted(sorted_checks, level, "right")
        n_children = ends - np.searchsorted(sorted_checks, level)
        n_seen += n_children.sum()
        if n_seen > len(used) or len(prefixes[0]) > _LONGEST_NAME:
            raise damaged("its index of features has a loop", path)

        parents = np.repeat(np.arange(len(level)), n_children)
        children = used[np.arange(len(parents)) + (ends - np.cumsum(n_children))[parents]]
        codes = children - level[parents]
        if ((codes < 0) | (codes > 256)).any():
            raise damaged("its index of features is broken", path)

        is_leaf = codes == 0
        keys += [prefixes[parent] for parent in parents[is_leaf].tolist()]
        values.append(-1 - bases[children[is_leaf]])

        steps = zip(parents[~is_leaf].tolist(), codes[~is_leaf].tolist(), strict=True)
        prefixes = [prefixes[parent] + b"%c" % (code - 1) for parent, code in steps]
        level = bases[children[~is_leaf]]
    return keys, np.concatenate(values)


def _model(
    path: str,
    label_names: Sequence[bytes],
    template: Sequence[bytes],
    template_line: int | None,
    names: Sequence[bytes],
    starts: Offsets,
    weights: Reals,
) -> LinearModel:
    """Return the model in which each name's block of weights begins at its place in `starts`."""
    labels = checked_labels(label_names, path)
    order = np.argsort(starts)
    # Our templates lose the space at the end of a line, so its features must too.
    names = [names[i].rstrip(b" \t") for i in order.tolist()]

    by_label, by_pair = block_sizes(names, len(labels))
    bounds = np.append(0, np.cumsum(by_label + by_pair))
    if not np.array_equal(bounds, np.append(starts[order], len(weights))):
        raise damaged("its features do not account for its weights", path)

    schema = template_schema(template, template_line, path)
    indices = np.flatnonzero(weights)
    return template_model("CRF++", path, schema, labels, names, indices, weights[indices])
