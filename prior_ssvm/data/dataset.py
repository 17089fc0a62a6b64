"""Examples as flat arrays, and the description of how they were made from a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._kernels.names import Names
from .template import Template

Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]
Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]

BIAS = "<bias>"
INPUT_KINDS = {
    "indices": "numbered features (SVM-light)",
    "attributes": "named features (CRFsuite)",
    "columns": "columns of text (CoNLL)",
    "strings": "strings (FASTA)",
}


@dataclass(frozen=True)
class Schema:
    """What a model needs of its input, and how that input becomes features."""

    input: str  # a key of INPUT_KINDS
    structure: str  # chain or multiclass
    n_columns: int = 0  # without the label
    template: Template | None = None
    label_column: int | None = None  # of column files, from 1; None for the last
    conllu_label: int | None = None  # the same for CoNLL-U; None for UPOS
    kmer: int = 0
    bias: bool = False  # every token has the constant feature BIAS


def offsets_of(lengths: NDArray[np.integer]) -> Offsets:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def gather(offsets: Offsets, rows: NDArray[np.integer]) -> tuple[Offsets, Offsets]:
    """For some rows of a ragged array: their new offsets, and the old places of their items."""
    firsts = offsets[rows]
    lengths = offsets[rows + 1] - firsts
    taken = offsets_of(lengths)
    places = np.repeat(firsts - taken[:-1], lengths)
    places += np.arange(taken[-1])
    return taken, places


def label_order(labels: Sequence[str]) -> tuple[str, ...]:
    """Numbers in numeric order, anything else by code point."""
    if all(label.removeprefix("-").isdecimal() and len(label) < 100 for label in labels):
        return tuple(sorted(labels, key=lambda label: (int(label), label)))
    return tuple(sorted(labels))


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A sparse row of features for each token. A multiclass example is a sequence of one token.

    In data numbered for a model, the id len(features) stands for any feature unknown to it.
    """

    schema: Schema
    features: Names
    starts: Offsets  # token t has ids[starts[t]:starts[t + 1]]
    ids: Ids
    values: Reals | None  # None if all are 1
    bounds: Offsets  # example i has the tokens from bounds[i] to bounds[i + 1]
    labels: tuple[str, ...] = ()
    targets: Ids | None = None  # each token's place in labels
    costs: Reals | None = None  # by example; None if all are 1
    path: str | None = None
    unknown: Flags | None = None  # tokens that nobody labelled; their targets are stand-ins

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} examples, {self.n_tokens} tokens>"

    @property
    def n_tokens(self) -> int:
        return len(self.starts) - 1

    @property
    def gold(self) -> Ids:
        if self.targets is None:
            raise ValueError("the data has no labels")
        return self.targets

    def take(self, examples: NDArray[np.integer]) -> "Dataset":
        """Those examples, in that order, with the same features and labels."""
        bounds, tokens = gather(self.bounds, examples)
        starts, places = gather(self.starts, tokens)
        return replace(
            self,
            starts=starts,
            ids=self.ids[places],
            values=None if self.values is None else self.values[places],
            bounds=bounds,
            targets=None if self.targets is None else self.targets[tokens],
            costs=None if self.costs is None else self.costs[examples],
            unknown=None if self.unknown is None else self.unknown[tokens],
        )

    def numbered_by(self, features: Names, grow: bool = False) -> "Dataset":
        if features is self.features:
            return self
        ids = np.append(features.ids_of(self.features, grow), np.int32(-1))
        ids[ids < 0] = len(features)
        return replace(self, features=features, ids=ids[self.ids])

    def labelled_by(self, labels: Sequence[str], renamed: Sequence[str] | None = None) -> "Dataset":
        """Number the targets by these labels. renamed gives each present label a new name."""
        place = {label: i for i, label in enumerate(labels)}
        moved = np.array([place.get(label, -1) for label in renamed or self.labels], np.int32)
        return replace(self, labels=tuple(labels), targets=moved[self.gold])

    def without_unused_labels(self) -> "Dataset":
        used = np.flatnonzero(np.bincount(self.gold))
        return self.labelled_by(label_order([self.labels[i] for i in used]))

    def with_feature(self, ids: Ids | int) -> "Dataset":
        """Give each token one more feature, of value 1."""
        ends = self.starts[1:]
        return replace(
            self,
            starts=self.starts + np.arange(len(self.starts)),
            ids=np.insert(self.ids, ends, ids),
            values=None if self.values is None else np.insert(self.values, ends, 1),
        )

    def mean_square_norm(self) -> float:
        """Of a token's features."""
        total = len(self.ids) if self.values is None else np.einsum("i,i", self.values, self.values)
        return float(total) / max(1, self.n_tokens)


class DatasetBuilder:
    """Joins datasets that share their numbering, without holding two copies of any."""

    def __init__(self) -> None:
        self._last: Dataset | None = None
        self._starts, self._bounds = bytearray(8), bytearray(8)
        self._ids, self._values = bytearray(), bytearray()
        self._targets, self._costs = bytearray(), bytearray()

    def add(self, part: Dataset) -> None:
        n_ids, n_examples = len(self._ids) // 4, len(self._bounds) // 8 - 1
        self._bounds += (part.bounds[1:] + (len(self._starts) // 8 - 1)).data
        self._starts += (part.starts[1:] + n_ids).data
        self._ids += part.ids.data
        _extend_reals(self._values, n_ids, part.values, len(part.ids))
        _extend_reals(self._costs, n_examples, part.costs, len(part))
        if part.targets is not None:
            self._targets += part.targets.data
        self._last = part

    def build(self) -> Dataset | None:
        if self._last is None:
            return None
        return replace(
            self._last,
            starts=np.frombuffer(self._starts, np.int64),
            ids=np.frombuffer(self._ids, np.int32),
            values=np.frombuffer(self._values) if self._values else None,
            bounds=np.frombuffer(self._bounds, np.int64),
            targets=np.frombuffer(self._targets, np.int32) if self._targets else None,
            costs=np.frombuffer(self._costs) if self._costs else None,
        )


def joined(first: Dataset, second: Dataset) -> Dataset:
    """The examples of both. The first keeps its feature ids."""
    features = first.features.copy()
    labels = label_order(list({*first.labels, *second.labels}))
    builder = DatasetBuilder()
    builder.add(first.labelled_by(labels))
    builder.add(second.numbered_by(features, grow=True).labelled_by(labels))
    both = builder.build()
    assert both is not None
    unknown = None
    if first.unknown is not None or second.unknown is not None:
        parts = (
            np.zeros(d.n_tokens, bool) if d.unknown is None else d.unknown for d in (first, second)
        )
        unknown = np.concatenate(list(parts))
    return replace(both, schema=first.schema, path=first.path, unknown=unknown)


def _extend_reals(store: bytearray, n_before: int, reals: Reals | None, count: int) -> None:
    """The store stays empty for as long as every number is 1."""
    if reals is not None and not store:
        store += np.ones(n_before).data
    if reals is not None or store:
        store += (np.ones(count) if reals is None else reals).data
