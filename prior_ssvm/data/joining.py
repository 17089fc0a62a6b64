"""Makes one Dataset of several."""

import mmap
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .._native.names import Names
from .dataset import Dataset, Reals, label_order
from .tokens import Words

_HUGE_BYTES = 1 << 23


class _GrowingArray:
    """Grows by remapping where the system can, so that it is never held twice."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._n_bytes = 0
        self._memory = mmap.mmap(-1, 1 << 16, mmap.MAP_PRIVATE)

    def __len__(self) -> int:
        return self._n_bytes // self._dtype.itemsize

    def extend(self, items: np.ndarray) -> None:
        data = np.ascontiguousarray(items, self._dtype).data
        end = self._n_bytes + data.nbytes
        if end > len(self._memory):
            self._enlarge(2 << end.bit_length())
        self._memory[self._n_bytes : end] = data
        self._n_bytes = end

    def _enlarge(self, capacity: int) -> None:
        try:
            self._memory.resize(capacity)
        except SystemError:  # the system has no mremap
            old = self._memory
            self._memory = mmap.mmap(-1, capacity, mmap.MAP_PRIVATE)
            self._memory[: self._n_bytes] = memoryview(old)[: self._n_bytes]
        except OSError:
            raise MemoryError from None

        if capacity >= _HUGE_BYTES:
            with suppress(AttributeError, OSError):
                self._memory.madvise(mmap.MADV_HUGEPAGE)

    def array(self) -> np.ndarray:
        return np.frombuffer(self._memory, self._dtype, len(self))

    def array_or_none(self) -> np.ndarray | None:
        return self.array() if len(self) else None

    def extend_reals(self, n_before: int, reals: Reals | None, count: int) -> None:
        """Add count numbers, or ones for None. The array stays empty while all have been 1."""
        if reals is not None:
            self.extend(np.ones(n_before - len(self)))
            self.extend(reals)
        elif len(self):
            self.extend(np.ones(count))


class DatasetBuilder:
    """Joins datasets that share their numbering."""

    def __init__(self) -> None:
        self._last: Dataset | None = None
        self._starts = _GrowingArray(np.int64)
        self._ids = _GrowingArray(np.int32)
        self._values = _GrowingArray(float)
        self._bounds = _GrowingArray(np.int64)
        self._costs = _GrowingArray(float)
        self._targets = _GrowingArray(np.int32)
        self._target_rows: list[np.ndarray] = []  # in their place, where a token has several
        self._vocabulary: Names | None = None
        self._words = _GrowingArray(np.int32)
        self._dense: list[_GrowingArray] = []

        self._starts.extend(np.zeros(1))
        self._bounds.extend(np.zeros(1))

    def add(self, part: Dataset) -> None:
        n_values = len(self._ids)
        n_tokens = len(self._starts) - 1
        n_examples = len(self._bounds) - 1
        self._starts.extend(part.starts[1:] + n_values)
        self._ids.extend(part.ids)
        self._values.extend_reals(n_values, part.values, len(part.ids))
        self._bounds.extend(part.bounds[1:] + n_tokens)
        self._costs.extend_reals(n_examples, part.costs, len(part))

        if part.targets is not None and part.targets.ndim == 2:
            self._target_rows.append(part.targets)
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
        """Return the whole, with the features and labels of the last part."""
        last = self._last
        assert last is not None
        n_tokens = len(self._starts) - 1
        dense = tuple(
            replace(block, rows=rows.array().reshape(n_tokens, block.ids.shape[1]))
            for rows, block in zip(self._dense, last.dense, strict=True)
        )
        words = None if self._vocabulary is None else Words(self._vocabulary, self._words.array())
        return replace(
            last,
            starts=self._starts.array(),
            ids=self._ids.array(),
            values=self._values.array_or_none(),
            bounds=self._bounds.array(),
            targets=self._joined_targets(len(last.labels)),
            costs=self._costs.array_or_none(),
            words=words,
            dense=dense,
            texts=None,
        )

    def _joined_targets(self, n_labels: int) -> np.ndarray | None:
        if not self._target_rows:
            return self._targets.array_or_none()
        if self._target_rows[0].dtype != bool:
            return np.vstack(self._target_rows)
        # A part's rows of flags are only as wide as the labels were by then.
        padding = ((0, n_labels - rows.shape[1]) for rows in self._target_rows)
        pairs = zip(self._target_rows, padding, strict=True)
        return np.vstack([np.pad(rows, ((0, 0), more)) for rows, more in pairs])


def _dense_features(data: Dataset) -> list[tuple]:
    return [(block.ids.tobytes(), block.offsets, block.scales) for block in data.dense]


def joined(first: Dataset, second: Dataset) -> Dataset:
    """Return the examples of both. The first keeps its feature ids."""
    features = first.features.copy()
    labels = label_order(list({*first.labels, *second.labels}))
    if first.words:  # the builder adds to its vocabulary, which other threads may be reading
        first = replace(first, words=Words(first.words.vocabulary.copy(), first.words.ids))

    builder = DatasetBuilder()
    builder.add(first.labelled_by(labels))
    builder.add(second.numbered_by(features, grow=True).labelled_by(labels))
    both = replace(builder.build(), schema=first.schema, path=first.path, is_export=first.is_export)

    if first.unknown is not None or second.unknown is not None:
        both = replace(both, unknown=~np.concatenate([first.is_known, second.is_known]))
    if first.texts is not None or second.texts is not None:
        n_texts = first.text_ids.max(initial=-1) + 1
        both = replace(both, texts=np.concatenate([first.text_ids, second.text_ids + n_texts]))
    return both
