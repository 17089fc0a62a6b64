"""CRFsuite's models: the binary file, which python-crfsuite writes too, and its dump."""

import re
import struct
from collections.abc import Sequence

import numpy as np

from ...data.dataset import Reals
from ...data.schema import Schema
from ...data.structures import CHAIN
from ...system.errors import DataError
from ..linear import LinearModel
from .crf import as_written, check_weights, checked_labels, crf_model, damaged

_HEADER = struct.Struct("<4sI4s9I")
_FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE, _TRANSITION = 0, 1  # a feature's kind: its source is an attribute, or the label before


def _model(
    path: str, label_names: Sequence[bytes], names: Sequence[bytes], features: np.ndarray
) -> LinearModel:
    labels = checked_labels(label_names, path)
    states, edges = (features[features["kind"] == kind] for kind in (_STATE, _TRANSITION))
    if (
        len(states) + len(edges) < len(features)
        or (features["label"] >= len(labels)).any()
        or (states["source"] >= len(names)).any()
        or (edges["source"] >= len(labels)).any()
    ):
        raise damaged("a weight has an unknown kind, label or attribute", path)
    check_weights(features["weight"], path)
    transitions: Reals = np.zeros((len(labels), len(labels)))
    transitions[edges["source"], edges["label"]] = edges["weight"]
    # python-crfsuite turns a dict's item into key:value. Scripts for CRFsuite write key=value.
    joiner = "=" if 2 * sum(b"=" in name for name in names) > len(names) else ":"
    schema = Schema("attributes", CHAIN, joiner=joiner)
    entries = states["source"].astype(np.int64), states["label"].astype(np.int64), states["weight"]
    return crf_model("CRFsuite", path, schema, labels, names, entries, transitions)


def _chunk(data: bytes, start: int, tag: bytes, least: int, path: str) -> bytes:
    """A chunk opens with its tag and its size."""
    size = int.from_bytes(data[start + 4 : start + 8], "little")
    if not data.startswith(tag, start) or not least <= size <= len(data) - start:
        raise damaged(f"no whole {tag.decode()} chunk is at byte {start}", path)
    return data[start : start + size]


def _strings(data: bytes, start: int, count: int, path: str) -> list[bytes]:
    """A CQDB chunk: after its hash tables' places, a record (id, size, string, 0) for each."""
    at = 24 + 256 * 8
    chunk, strings = _chunk(data, start, b"CQDB", at, path), []
    for expected in range(count):
        number, size = struct.unpack_from("<II", chunk, at) if at + 8 < len(chunk) else (-1, 0)
        end = at + 8 + size
        if number != expected or chunk.find(b"\0", at + 8, end) != end - 1:
            raise damaged(f"name {expected} of {count} is not at byte {start + at}", path)
        strings.append(chunk[at + 8 : end - 1])
        at = end
    return strings


def read_binary(data: bytes, path: str) -> LinearModel:
    if len(data) < _HEADER.size:
        raise damaged("its header is incomplete", path)
    _, size, kind, version, _, n_labels, n_names, *starts = _HEADER.unpack_from(data)
    if size != len(data):
        raise damaged(f"it has {len(data):,} bytes instead of {size:,}", path)
    if (kind, version) != (b"FOMC", 100):
        raise DataError(f"this type or version of CRFsuite model is not known: {version}", path)
    chunk = _chunk(data, starts[0], b"FEAT", 12, path)
    if int.from_bytes(chunk[8:12], "little") * _FEATURE.itemsize != len(chunk) - 12:
        raise damaged("its weights do not fill their chunk", path)
    labels = _strings(data, starts[1], n_labels, path)
    names = _strings(data, starts[2], n_names, path)
    return _model(path, labels, names, np.frombuffer(chunk, _FEATURE, offset=12))


class _Dump:
    """Sections of indented lines, from `NAME = {` to `}`."""

    def __init__(self, data: bytes, path: str) -> None:
        self._lines, self._path, self._at = as_written(data).split(b"\n"), path, 0

    def section(self, name: str) -> list[tuple[int, bytes]]:
        try:
            start = self._lines.index(f"{name} = {{".encode(), self._at) + 1
            self._at = self._lines.index(b"}", start)
        except ValueError:
            cause = f"it lacks {name}, or the brace that closes it"
            raise damaged(cause, self._path, len(self._lines)) from None
        return list(enumerate(self._lines[start : self._at], start + 1))

    def names(self, name: str) -> list[bytes]:
        names: list[bytes] = []
        for number, line in self.section(name):
            place, colon, text = line.partition(b": ")
            if not colon or place.strip() != b"%d" % len(names):
                raise damaged(f"expected name {len(names)} of {name}", self._path, number)
            names.append(text)
        return names

    def weights(
        self, name: str, kind: int, sources: Sequence[bytes], labels: Sequence[bytes]
    ) -> list[tuple[int, int, int, float]]:
        source_places, label_places = ({x: i for i, x in enumerate(s)} for s in (sources, labels))
        pattern, found = re.compile(rb"\s*\([01]\) (.*) --> (.*): (-?[0-9]+\.[0-9]+)"), []
        for number, line in self.section(name):
            match = pattern.fullmatch(line)
            if not (match and match[1] in source_places and match[2] in label_places):
                raise damaged("expected `(0) NAME --> LABEL: WEIGHT`", self._path, number)
            found.append((kind, source_places[match[1]], label_places[match[2]], float(match[3])))
        return found


def read_dump(data: bytes, path: str) -> LinearModel:
    dump = _Dump(data, path)
    labels, names = dump.names("LABELS"), dump.names("ATTRIBUTES")
    features = dump.weights("TRANSITIONS", _TRANSITION, labels, labels)
    features += dump.weights("STATE_FEATURES", _STATE, names, labels)
    return _model(path, labels, names, np.array(features, _FEATURE))
