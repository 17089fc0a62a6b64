"""The largest entries of each label's mean row, which stand in for a model's training data.

A tagger also counts which label follows which.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._native.names import Names
from .._native.sparse_rows import multiply_add
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals, offsets_of
from ..data.sections import Entries, Sections, matrix_section
from ..system.errors import DataError
from .weights import Mixture, Weights

# Entries that are kept, besides those of the features that most examples have.
_CLASS_ENTRIES = 300  # of each class
_CLASSIFIER_ENTRIES = 10_000  # in all: few classes differ in rarer features, and can afford more
_TAG_ENTRIES = 50  # of each tag
_TAGGER_ENTRIES = 30_000  # in all, shared out by the square root of each tag's count
_SAMPLE_TOKENS = 60_000  # that a tagger's means are taken from, shared out in the same way
_DIGITS = 3
_COLUMN = "examples"
_EDGE = ""  # stands before a sequence and after it; no label is empty
_LARGEST = 1e39


def common_features(data: Dataset, feature_counts: Offsets) -> Flags:
    """Flag the features that most tokens have."""
    flags = 2 * feature_counts > data.n_tokens
    for block in data.dense:
        flags[block.ids] = True
    return flags


@dataclass(frozen=True, eq=False)
class ClassMeans:
    table: Weights  # [feature, label]
    counts: Reals  # of each label's tokens; 0 if its mean is not known
    follows: Weights | None = None  # counts of [label, next label], with the edge after the labels

    @classmethod
    def of(cls, data: Dataset) -> "ClassMeans":
        """Return the means of the tokens whose labels are known, with every entry."""
        tokens, counts = _tokens_by_label(data)
        if not data.schema.structure.is_sequence:
            return cls(_mean_rows(data, tokens, counts), counts.astype(float))

        sizes = np.minimum(counts, _shared_out(_SAMPLE_TOKENS, counts, least=200))
        tokens = tokens[_even_sample(counts, sizes)]
        return cls(_mean_rows(data, tokens, sizes), counts.astype(float), _count_follows(data))

    def largest(self, whole: Flags) -> "ClassMeans":
        """Keep each label's largest entries, and every entry of the features that whole flags."""
        table = self.table
        if self.follows is None:
            n_kept = max(_CLASS_ENTRIES, _CLASSIFIER_ENTRIES // table.n_labels)
            quotas = np.full(table.n_labels, n_kept)
        else:
            quotas = _shared_out(_TAGGER_ENTRIES, self.counts, least=_TAG_ENTRIES)

        is_kept = whole[table.features]
        sizes = np.where(is_kept, 0, np.abs(table.values))
        by_label = np.argsort(table.labels.astype(np.uint16), kind="stable")
        starts = offsets_of(np.bincount(table.labels, minlength=table.n_labels))
        for entries, quota in zip(np.split(by_label, starts[1:-1]), quotas, strict=True):
            is_kept[entries[_places_of_largest(sizes[entries], quota)]] = True

        table = table.with_values(np.where(is_kept, table.values, 0))
        return replace(self, table=table.with_values(_rounded(table.values)))

    def rows(self, features: Ids) -> "ClassMeans":
        return replace(self, table=self.table.rows(features))

    def on(self, features: Ids, own: Sequence[str], labels: Sequence[str]) -> "ClassMeans":
        """Return the means for those features, moved from their own labels to others by name."""
        return self.rows(features).moved(Mixture.by_name(own, labels))

    def moved(self, to: Mixture) -> "ClassMeans":
        """Move the means to other labels. Those that merge pool their examples."""
        counts = np.bincount(to.new, self.counts[to.old], to.n_labels).astype(float)
        shares = self.counts[to.old] / np.maximum(counts[to.new], 1)
        table = self.table.mixed(to._replace(shares=shares))
        if self.follows is None:
            return ClassMeans(table, counts)

        places = np.full(len(self.counts) + 1, -1)
        places[to.old] = to.new
        places[-1] = to.n_labels
        firsts = places[self.follows.features]
        seconds = places[self.follows.labels]
        kept = (firsts >= 0) & (seconds >= 0)
        shape = to.n_labels + 1, to.n_labels + 1
        follows = Weights.from_entries(
            shape, firsts[kept], seconds[kept], self.follows.values[kept]
        )
        return ClassMeans(table, counts, follows)

    def plus(self, other: "ClassMeans") -> "ClassMeans":
        """Return the means of the examples of both."""
        k = len(self.counts)
        both = ClassMeans(self.table.beside(other.table), np.append(self.counts, other.counts))
        pooled = both.moved(Mixture(k, np.arange(2 * k), np.tile(np.arange(k), 2), np.ones(2 * k)))
        if self.follows and other.follows:
            return replace(pooled, follows=self.follows.plus(other.follows))
        return replace(pooled, follows=self.follows or other.follows)

    def sections(
        self, prefix: str, features: Names, labels: Sequence[str], threads: int
    ) -> Iterator[bytes]:
        names = Names(labels)
        yield from matrix_section(f"{prefix}means", features, names, *self.table.arrays, threads)
        counts = Weights.from_dense(self.counts[:, None])
        yield from matrix_section(f"{prefix}means.counts", names, Names([_COLUMN]), *counts.arrays)
        if self.follows:
            names = Names([*labels, _EDGE])
            yield from matrix_section(f"{prefix}means.follows", names, names, *self.follows.arrays)

    @classmethod
    def from_sections(
        cls, sections: Sections, prefix: str, entries: Entries, n_features: int, labels: Names
    ) -> "ClassMeans":
        """Read the counts. entries are those of [means], which may have added features."""
        k = len(labels)
        counted = sections.matrix(f"{prefix}means.counts", labels, False, Names([_COLUMN]))
        numbers = [np.abs(entries.values), counted.values]

        follows = None
        if f"{prefix}means.follows" in sections:
            names = Names([*labels, _EDGE])
            pairs = sections.matrix(f"{prefix}means.follows", names, False, names)
            follows = Weights.from_entries((k + 1, k + 1), *pairs)
            numbers.append(pairs.values)

        if not all(((values >= 0) & (values <= _LARGEST)).all() for values in numbers):
            raise DataError(f"a number in [{prefix}means] is out of range", sections.path)
        counts = np.bincount(counted.rows, counted.values, k).astype(float)
        return cls(Weights.from_entries((n_features, k), *entries), counts, follows)


def _tokens_by_label(data: Dataset) -> tuple[Offsets, Offsets]:
    """Return the tokens whose labels are known, label by label, and how many each label has."""
    tokens, labels = data.schema.structure.members(data.gold)
    if data.unknown is not None:
        is_known = data.is_known[tokens]
        tokens = tokens[is_known]
        labels = labels[is_known]

    counts = np.bincount(labels, minlength=len(data.labels))
    order = np.argsort(labels.astype(np.uint16), kind="stable")  # which sorts 16 bits by radix
    return tokens[order], counts


def _places_of_largest(sizes: Reals, count: int) -> Offsets:
    """Return the places of so many of the largest sizes. A tie goes to the earlier."""
    if len(sizes) <= count:
        return np.arange(len(sizes))
    least = np.partition(sizes, -count)[-count]
    return np.append(np.flatnonzero(sizes > least), np.flatnonzero(sizes == least))[:count]


def _shared_out(total: int, counts: np.ndarray, least: int) -> Offsets:
    roots = np.sqrt(counts)
    return np.maximum(least, total * roots / (roots.sum() or 1)).astype(np.int64)


def _even_sample(counts: Offsets, sizes: Offsets) -> Offsets:
    """Return evenly spaced places in each of some runs, which have those counts."""
    runs = np.repeat(np.arange(len(counts)), sizes)
    steps = np.arange(len(runs)) - offsets_of(sizes)[runs]
    places = offsets_of(counts)[runs] + steps * counts[runs] // sizes[runs]
    return places.astype(np.int64)


def _mean_rows(data: Dataset, tokens: Offsets, counts: Offsets) -> Weights:
    """Return the mean row of each label, whose tokens are listed label by label."""
    k = len(counts)
    shape = len(data.features), k
    bounds = offsets_of(counts)
    members = bounds, tokens.astype(np.int32), 1 / np.repeat(counts, counts)
    rows_by_token = data.starts, data.ids, data.values
    zeros = Weights.zeros(k, len(data.features), False).arrays
    sums = Weights(shape[0], *multiply_add(members, rows_by_token, zeros, shape[0]))
    order = np.argsort(sums.labels, kind="stable")  # a merge of the labels' sorted rows
    table = Weights.from_entries(
        shape, sums.labels[order], sums.features[order], sums.values[order]
    )

    for block in data.dense:
        totals = [block.rows[part].sum(0, float) for part in np.split(tokens, bounds[1:-1])]
        means = block.scales[0] * np.array(totals).T / np.maximum(counts, 1)
        rows = np.repeat(block.ids[0], k)
        columns = np.tile(np.arange(k), len(means))
        table = table.plus(Weights.from_entries(shape, rows, columns, means.ravel()))
    return table


def _count_follows(data: Dataset) -> Weights:
    """Count the pairs of labels in the sequences that are labelled throughout."""
    k = len(data.labels)
    is_whole = np.logical_and.reduceat(data.is_known, data.bounds[:-1])
    lengths = np.diff(data.bounds)
    tags = data.gold[np.repeat(is_whole, lengths)]
    tags = np.insert(tags, offsets_of(lengths[is_whole]), k).astype(np.uint32)

    pairs, counts = np.unique(tags[:-1] * np.uint32(k + 1) + tags[1:], return_counts=True)
    firsts, seconds = np.divmod(pairs.astype(np.int64), k + 1)
    return Weights.from_entries((k + 1, k + 1), firsts, seconds, counts.astype(float))


def _rounded(values: Reals) -> Reals:
    units = 10.0 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
    return np.round(values * units) / units
