"""Reads CRFsuite's models: the binary file, which python-crfsuite writes too, and its dump."""

import re
import struct
from collections.abc import Sequence

import numpy as np

from ...data.dataset import Reals
from ...data.schema import Schema
from ...data.structures import CHAIN
from ...system.errors import DataError
from ..linear import LinearModel
from .building import Entries
from .crf import check_weights, crf_model
from .crf_names import as_written, checked_labels, damaged

_HEADER = struct.Struct("<4sI4s9I")
_FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE = 0  # the kind of a feature whose source is an attribute
_TRANSITION = 1  # and of one whose source is the label before
_FIRST_FEATURE = 12  # in a FEAT chunk, after its tag, its size and a count
_FIRST_STRING = 24 + 256 * 8  # in a CQDB chunk, after its header and the places of its hash tables


def read_binary(data: bytes, path: str) -> LinearModel:
    if len(data) < _HEADER.size:
        raise damaged("its header is incomplete", path)
    _, size, kind, version, _, n_labels, n_names, *starts = _HEADER.unpack_from(data)
    features_start, labels_start, names_start = starts[:3]
    if size != len(data):
        raise damaged(f"it has {len(data):,} bytes instead of {size:,}", path)
    if (kind, version) != (b"FOMC", 100):
        raise DataError(f"this type or version of CRFsuite model is not known: {version}", path)

    chunk = _chunk(data, features_start, b"FEAT", _FIRST_FEATURE, path)
    n_features = int.from_bytes(chunk[8:_FIRST_FEATURE], "little")
    if _FIRST_FEATURE + n_features * _FEATURE.itemsize != len(chunk):
        raise damaged("its weights do not fill their chunk", path)

    labels = _strings(data, labels_start, n_labels, path)
    names = _strings(data, names_start, n_names, path)
    return _model(path, labels, names, np.frombuffer(chunk, _FEATURE, offset=_FIRST_FEATURE))


def _chunk(data: bytes, start: int, tag: bytes, least_size: int, path: str) -> bytes:
    """Return the chunk at `start`, which opens with its tag and its size."""
    size = int.from_bytes(data[start + 4 : start + 8], "little")
    if not data.startswith(tag, start) or not least_size <= size <= len(data) - start:
        raise damaged(f"no whole {tag.decode()} chunk is at byte {start}", path)
    return data[start : start + size]


def _strings(data: bytes, start: int, count: int, path: str) -> list[bytes]:
    """Return the strings of a CQDB chunk, which has a record (id, size, string, 0) for each."""
    chunk = _chunk(data, start, b"CQDB", _FIRST_STRING, path)
    strings = []
    at = _FIRST_STRING
    for expected in range(count):
        number, size = struct.unpack_from("<II", chunk, at) if at + 8 < len(chunk) else (-1, 0)
        end = at + 8 + size
        if number != expected or chunk.find(b"\0", at + 8, end) != end - 1:
            raise damaged(f"name {expected} of {count} is not at byte {start + at}", path)
        strings.append(chunk[at + 8 : end - 1])
        at = end
    return strings


def read_dump(data: bytes, path: str) -> LinearModel:
    dump = _Dump(data, path)
    labels = dump.names("LABELS")
    names = dump.names("ATTRIBUTES")
    features = dump.features("TRANSITIONS", _TRANSITION, labels, labels)
    features += dump.features("STATE_FEATURES", _STATE, names, labels)
    return _model(path, labels, names, np.array(features, _FEATURE))


class _Dump:
    """Reads a dump's sections in order. Each is indented lines, from `NAME = {` to `}`."""

    def __init__(self, data: bytes, path: str) -> None:
        self._lines = as_written(data).split(b"\n")
        self._path = path
        self._at = 0

    def _numbered_lines(self, section: str) -> list[tuple[int, bytes]]:
        try:
            start = self._lines.index(f"{section} = {{".encode(), self._at) + 1
            self._at = self._lines.index(b"}", start)
        except ValueError:
            cause = f"it lacks {section}, or the brace that closes it"
            raise damaged(cause, self._path, len(self._lines)) from None
        return list(enumerate(self._lines[start : self._at], start + 1))

    def names(self, section: str) -> list[bytes]:
        names: list[bytes] = []
        for number, line in self._numbered_lines(section):
            place, colon, name = line.partition(b": ")
            if not colon or place.strip() != b"%d" % len(names):
                raise damaged(f"expected name {len(names)} of {section}", self._path, number)
            names.append(name)
        return names

    def features(
        self, section: str, kind: int, sources: Sequence[bytes], labels: Sequence[bytes]
    ) -> list[tuple[int, int, int, float]]:
        """Return a section's weights, as the fields of _FEATURE."""
        source_ids = {source: i for i, source in enumerate(sources)}
        label_ids = {label: i for i, label in enumerate(labels)}
        pattern = re.compile(rb"\s*\([01]\) (.*) --> (.*): (-?[0-9]+\.[0-9]+)")

        features = []
        for number, line in self._numbered_lines(section):
            match = pattern.fullmatch(line)
            if not (match and match[1] in source_ids and match[2] in label_ids):
                raise damaged("expected `(0) NAME --> LABEL: WEIGHT`", self._path, number)
            features.append((kind, source_ids[match[1]], label_ids[match[2]], float(match[3])))
        return features


def _model(
    path: str, label_names: Sequence[bytes], names: Sequence[bytes], features: np.ndarray
) -> LinearModel:
    labels = checked_labels(label_names, path)
    states = features[features["kind"] == _STATE]
    edges = features[features["kind"] == _TRANSITION]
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
    entries = Entries(
        states["source"].astype(np.int64), states["label"].astype(np.int64), states["weight"]
    )

    # python-crfsuite turns a dict's item into key:value. Scripts for CRFsuite write key=value.
    mostly_equals = 2 * sum(b"=" in name for name in names) > len(names)
    schema = Schema("attributes", CHAIN, joiner="=" if mostly_equals else ":")
    return crf_model("CRFsuite", path, schema, labels, names, entries, transitions)
