"""CRF++'s models: the text form that crf_learn -t writes, and the binary one."""

import io
import re
import struct
from collections.abc import Sequence

import numpy as np

from ...data.dataset import Offsets, Reals
from ..linear import LinearModel
from .crf import as_written, block_sizes, checked_labels, damaged, template_model, template_schema

_HEADER = struct.Struct("<IidIIII")
_UNIT = np.dtype([("base", "<i4"), ("check", "<u4")])
_LONGEST_NAME = 8192  # CRF++'s own limit on a line


def _model(
    path: str,
    label_names: Sequence[bytes],
    lines: Sequence[bytes],
    first_line: int | None,
    names: Sequence[bytes],
    starts: Offsets,
    weights: Reals,
) -> LinearModel:
    """starts says where each name's weights begin. Lines lose their trailing space here."""
    labels, order = checked_labels(label_names, path), np.argsort(starts)
    names = [names[i].rstrip(b" \t") for i in order.tolist()]
    edges = np.append(0, np.cumsum(np.add(*block_sizes(names, len(labels)))))
    if not np.array_equal(edges, np.append(starts[order], len(weights))):
        raise damaged("its features do not account for its weights", path)
    indices, schema = np.flatnonzero(weights), template_schema(lines, first_line, path)
    return template_model("CRF++", path, schema, labels, names, indices, weights[indices])


def read_text(data: bytes, path: str) -> LinearModel:
    parts = as_written(data).split(b"\n\n", 4)
    firsts = np.cumsum([1, *(part.count(b"\n") + 2 for part in parts)]).tolist()
    if len(parts) < 5:
        raise damaged("it ends before its weights", path, firsts[-1] - 2)
    header = re.search(rb"cost-factor: ([0-9.]+)\s+maxid: ([0-9]{1,12})\s", parts[0])
    if not header or not re.fullmatch(rb"[0-9]{1,9}(\.[0-9]*)?", header[1]):
        raise damaged("its header lacks cost-factor or maxid", path, 1)
    labels, lines, listed = (part.split(b"\n") for part in parts[1:4])
    names, starts = [], []
    for number, line in enumerate(listed, firsts[3]):
        start, _, name = line.partition(b" ")
        if not (name and start.isdigit() and len(start) < 13):
            raise damaged("expected a number and a feature", path, number)
        names.append(name)
        starts.append(int(start))
    if not re.search(rb"(\n|\.[0-9]{16})\Z", parts[4][-40:]) or parts[4].isspace():
        raise damaged("its last weight is incomplete", path, firsts[5] - 2)
    try:
        weights = np.loadtxt(io.BytesIO(parts[4]), comments=None, ndmin=2, encoding="ascii")
    except ValueError:
        raise damaged("one of the weights from here on is not a number", path, firsts[4]) from None
    if weights.shape != (int(header[2]), 1):
        cause = f"{weights.size:,} weights instead of {int(header[2]):,}"
        raise damaged(cause, path, firsts[4] + len(weights) - 1)
    with np.errstate(all="ignore"):
        weights = weights[:, 0] * float(header[1])
    return _model(path, labels, lines, firsts[2], names, np.array(starts), weights)


def _trie_items(units: np.ndarray, path: str) -> tuple[list[bytes], Offsets]:
    """The keys and values of a double-array trie, a level at a time.

    A node's children are the units whose check is its base. The child for byte c lies at
    base + c + 1, and one at base itself ends a key, with −1 − value as its own base.
    """
    bases, checks = units["base"].astype(np.int64), units["check"].astype(np.int64)
    used = np.flatnonzero(checks)
    used = used[np.argsort(checks[used], kind="stable")]
    parents, level, prefixes, seen = checks[used], bases[:1], [b""], 0
    keys: list[bytes] = []
    values = [np.zeros(0, np.int64)]
    while len(level):
        firsts, ends = np.searchsorted(parents, level), np.searchsorted(parents, level, "right")
        seen += (ends - firsts).sum()
        if seen > len(used) or len(prefixes[0]) > _LONGEST_NAME:
            raise damaged("its index of features has a loop", path)
        owners = np.repeat(np.arange(len(level)), ends - firsts)
        nodes = used[np.arange(len(owners)) + (ends - np.cumsum(ends - firsts))[owners]]
        codes = nodes - level[owners]
        if ((codes < 0) | (codes > 256)).any():
            raise damaged("its index of features is broken", path)
        keys += [prefixes[i] for i in owners[codes == 0].tolist()]
        values.append(-1 - bases[nodes[codes == 0]])
        steps = zip(owners[codes > 0].tolist(), codes[codes > 0].tolist(), strict=True)
        level, prefixes = bases[nodes[codes > 0]], [prefixes[i] + b"%c" % (c - 1) for i, c in steps]
    return keys, np.concatenate(values)


def read_binary(data: bytes, path: str) -> LinearModel:
    """After the header: the labels, a size and the templates, the trie, and the weights."""
    if len(data) < _HEADER.size:
        raise damaged("its header is incomplete", path)
    _, _, factor, n_weights, _, trie_size, labels_size = _HEADER.unpack_from(data)
    lines_at = _HEADER.size + labels_size + 4
    trie_at = lines_at + int.from_bytes(data[lines_at - 4 : lines_at], "little")
    size = trie_at + trie_size + 4 * n_weights
    if size != len(data) or trie_size % _UNIT.itemsize:
        raise damaged(f"it has {len(data):,} bytes instead of {size:,}", path)
    labels = data[_HEADER.size : lines_at - 4].split(b"\0")[:-1]
    lines = list(filter(None, data[lines_at:trie_at].split(b"\0")))
    units = np.frombuffer(data, _UNIT, trie_size // _UNIT.itemsize, trie_at)
    with np.errstate(all="ignore"):
        weights = np.frombuffer(data, "<f4", n_weights, trie_at + trie_size).astype(float) * factor
    return _model(path, labels, lines, None, *_trie_items(units, path), weights)
