"""The largest entries of each class's mean row, which stand in for a classifier's training data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, Reals, offsets_of
from ..data.sections import Entries, Sections, matrix_section
from ..system.errors import DataError
from .weights import Mixture, Weights

_ENTRIES = 300  # of each class, besides those of the features that most examples have
_IN_ALL = 10_000  # few classes differ in rarer features, and can afford more each
_DIGITS = 3
_COLUMN = "examples"
_LARGEST = 1e39


def _short(values: Reals) -> Reals:
    units = 10.0 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
    return np.round(values * units) / units


def common_features(data: Dataset) -> Flags:
    flags = 2 * np.bincount(data.ids, minlength=len(data.features)) > len(data)
    for block in data.dense:
        flags[block.ids] = True
    return flags


@dataclass(frozen=True, eq=False)
class ClassMeans:
    table: Weights  # [feature, label]
    counts: Reals  # of each label's examples; 0 if its mean is not known

    @classmethod
    def of(cls, data: Dataset) -> "ClassMeans":
        """With every entry. A matrix of flags as gold puts an example in each of its labels."""
        n, k, width = len(data), len(data.labels), len(data.features)
        examples, labels = data.gold.nonzero() if data.gold.ndim == 2 else (np.arange(n), data.gold)
        counts, order = np.bincount(labels, minlength=k), np.argsort(labels, kind="stable")
        starts, examples = offsets_of(counts), examples[order]
        members = Weights(n, starts, examples.astype(np.int32), 1 / counts[labels[order]])
        values = np.ones(len(data.ids)) if data.values is None else data.values
        rows = members.times(Weights(width, data.starts, data.ids, values))
        table = Weights.from_entries((width, k), rows.labels, rows.features, rows.values)
        for block in data.dense:
            sums = [block.rows[part].sum(0, float) for part in np.split(examples, starts[1:-1])]
            means = block.scales[0] * np.array(sums).T / np.maximum(counts, 1)
            places = np.repeat(block.ids[0], k), np.tile(np.arange(k), len(means))
            table = table.plus(Weights.from_entries((width, k), *places, means.ravel()))
        return cls(table, counts.astype(float))

    def largest(self, whole: Flags) -> "ClassMeans":
        """whole flags the features that keep every entry."""
        table, is_whole = self.table, whole[self.table.features]
        order = np.lexsort((np.where(is_whole, 0, -np.abs(table.values)), table.labels))
        ranks = np.empty(len(order), np.int64)
        firsts = np.searchsorted(table.labels[order], table.labels[order])
        ranks[order] = np.arange(len(order)) - firsts
        kept = is_whole | (ranks < max(_ENTRIES, _IN_ALL // table.n_labels))
        return replace(self, table=table.with_values(_short(table.values) * kept))

    def rows(self, features: Ids) -> "ClassMeans":
        return replace(self, table=self.table.rows(features))

    def on(self, features: Ids, own: Sequence[str], labels: Sequence[str]) -> "ClassMeans":
        """For those features, and from its own labels to others."""
        return self.rows(features).moved(Mixture.by_name(own, labels))

    def moved(self, to: Mixture) -> "ClassMeans":
        """To other labels. Those that merge pool their examples."""
        counts = np.bincount(to.new, self.counts[to.old], to.n_labels).astype(float)
        shares = self.counts[to.old] / np.maximum(counts[to.new], 1)
        return ClassMeans(self.table.mixed(to._replace(shares=shares)), counts)

    def plus(self, other: "ClassMeans") -> "ClassMeans":
        """Of the examples of both."""
        k = len(self.counts)
        both = ClassMeans(self.table.beside(other.table), np.append(self.counts, other.counts))
        return both.moved(Mixture(k, np.arange(2 * k), np.tile(np.arange(k), 2), np.ones(2 * k)))

    def sections(
        self, prefix: str, features: Names, labels: Sequence[str], threads: int
    ) -> Iterator[bytes]:
        names, counts = Names(labels), Weights.from_dense(self.counts[:, None])
        yield from matrix_section(f"{prefix}means", features, names, *self.table.arrays, threads)
        yield from matrix_section(f"{prefix}means.counts", names, Names([_COLUMN]), *counts.arrays)

    @classmethod
    def from_sections(
        cls, sections: Sections, prefix: str, entries: Entries, n_features: int, labels: Names
    ) -> "ClassMeans":
        """entries are those of [means], which may have added to the model's features."""
        listed = sections.matrix(f"{prefix}means.counts", labels, False, Names([_COLUMN]))
        if (listed.values < 0).any() or any(
            (np.abs(each.values) > _LARGEST).any() for each in (entries, listed)
        ):
            raise DataError(f"a number in [{prefix}means] is out of range", sections.path)
        counts = np.bincount(listed.rows, listed.values, len(labels)).astype(float)
        return cls(Weights.from_entries((n_features, len(labels)), *entries), counts)
