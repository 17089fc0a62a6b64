"""Makes one Dataset of several."""

import mmap
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .._native.names import Names
from .dataset import Dataset, Flags, Reals, label_order
from .tokens import Words


class _GrowingArray:
    """Grows by remapping where the system can, so that it is never held twice."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self._size = np.dtype(dtype), 0
        self._memory = mmap.mmap(-1, 1 << 16, mmap.MAP_PRIVATE)

    def __len__(self) -> int:
        return self._size // self._dtype.itemsize

    def extend(self, items: np.ndarray) -> None:
        data = np.ascontiguousarray(items, self._dtype).data
        if (end := self._size + data.nbytes) > len(self._memory):
            self._enlarge(1 << end.bit_length() + 1)
        self._memory[self._size : end] = data
        self._size = end

    def _enlarge(self, capacity: int) -> None:
        try:
            self._memory.resize(capacity)
        except SystemError:  # no mremap
            old, self._memory = self._memory, mmap.mmap(-1, capacity, mmap.MAP_PRIVATE)
            self._memory[: self._size] = memoryview(old)[: self._size]
        except OSError:
            raise MemoryError from None
        if capacity >= 1 << 23:
            with suppress(AttributeError, OSError):
                self._memory.madvise(mmap.MADV_HUGEPAGE)

    def array(self) -> np.ndarray:
        return np.frombuffer(self._memory, self._dtype, len(self))

    def extend_reals(self, n_before: int, reals: Reals | None, count: int) -> None:
        """The array stays empty for as long as every number is 1."""
        if reals is not None and not self:
            self.extend(np.ones(n_before))
        if reals is not None or self:
            self.extend(np.ones(count) if reals is None else reals)


class DatasetBuilder:
    """Joins datasets that share their numbering."""

    def __init__(self) -> None:
        self._last: Dataset | None = None
        self._starts, self._bounds = _GrowingArray(np.int64), _GrowingArray(np.int64)
        self._ids, self._targets = _GrowingArray(np.int32), _GrowingArray(np.int32)
        self._values, self._costs = _GrowingArray(float), _GrowingArray(float)
        self._sets: list[Flags] = []  # in place of targets, each as wide as the labels so far
        self._vocabulary: Names | None = None
        self._words = _GrowingArray(np.int32)
        self._dense: list[_GrowingArray] = []
        self._starts.extend(np.zeros(1))
        self._bounds.extend(np.zeros(1))

    def add(self, part: Dataset) -> None:
        self._values.extend_reals(len(self._ids), part.values, len(part.ids))
        self._costs.extend_reals(len(self._bounds) - 1, part.costs, len(part))
        self._bounds.extend(part.bounds[1:] + (len(self._starts) - 1))
        self._starts.extend(part.starts[1:] + len(self._ids))
        self._ids.extend(part.ids)
        if part.targets is not None and part.targets.ndim == 2:
            self._sets.append(part.targets)
        elif part.targets is not None:
            self._targets.extend(part.targets)
        if part.words:
            if self._vocabulary is None:
                self._vocabulary = part.words.vocabulary
            self._words.extend(part.words.numbered_by(self._vocabulary).ids)
        self._add_dense(part)
        self._last = part

    def _add_dense(self, part: Dataset) -> None:
        if self._last is None:
            self._dense = [_GrowingArray(np.float32) for _ in part.dense]
        elif _dense_features(part) != _dense_features(self._last):
            raise ValueError("the parts have different dense features")
        for rows, block in zip(self._dense, part.dense, strict=True):
            rows.extend(block.rows.ravel())

    def build(self) -> Dataset:
        """The features and labels are those of the last part."""
        assert self._last is not None
        targets = self._targets.array() if self._targets else None
        if self._sets:
            k = len(self._last.labels)
            targets = np.vstack([np.pad(x, ((0, 0), (0, k - x.shape[1]))) for x in self._sets])
        return replace(
            self._last,
            starts=self._starts.array(),
            ids=self._ids.array(),
            values=self._values.array() if self._values else None,
            bounds=self._bounds.array(),
            targets=targets,
            costs=self._costs.array() if self._costs else None,
            words=None
            if self._vocabulary is None
            else Words(self._vocabulary, self._words.array()),
            dense=tuple(
                replace(block, rows=rows.array().reshape(len(self._starts) - 1, block.ids.shape[1]))
                for rows, block in zip(self._dense, self._last.dense, strict=True)
            ),
        )


def _dense_features(data: Dataset) -> list[tuple]:
    return [(block.ids.tobytes(), block.offsets, block.scales) for block in data.dense]


def joined(first: Dataset, second: Dataset) -> Dataset:
    """The examples of both. The first keeps its feature ids."""
    features = first.features.copy()
    labels = label_order(list({*first.labels, *second.labels}))
    builder = DatasetBuilder()
    if first.words:  # the builder adds to it, and other threads may be reading it
        first = replace(first, words=Words(first.words.vocabulary.copy(), first.words.ids))
    builder.add(first.labelled_by(labels))
    builder.add(second.numbered_by(features, grow=True).labelled_by(labels))
    both = builder.build()
    unknown = None
    if first.unknown is not None or second.unknown is not None:
        parts = (
            np.zeros(d.n_tokens, bool) if d.unknown is None else d.unknown for d in (first, second)
        )
        unknown = np.concatenate(list(parts))
    return replace(both, schema=first.schema, path=first.path, unknown=unknown)
