"""A joint model's weights for a feature with both a class and a tag.

They are held as a History holds features of label pairs, with the class as the earlier label. So
they are scaled, aligned and merged with the rest of the weights, by the same code.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native.names import Names
from .._native.table import Table
from ..data.dataset import Offsets
from ..data.sections import Sections, matrix_section
from ..system.errors import DataError
from .history_file import as_words
from .weights import History, Weights

SECTION = "links"
MOST_PAIRS = 65_000


@dataclass(frozen=True, eq=False)
class Links(History):
    """A column of pairs is class × the number of labels + tag."""

    @classmethod
    def empty(cls, n_features: int, n_labels: int) -> "Links":
        return cls(pairs=Weights.zeros(n_features, n_labels**2, False))

    def check_labels(self, n_labels: int) -> None:
        """Accept any number, since only the pairs that have weights take room."""

    def table(self, first: Table) -> "LinkedTable":
        return LinkedTable.of(first, self)


def _compact(weights: Weights, pairs: NDArray[np.integer]) -> Weights:
    """Return the weights with a column for each of those pairs, which include all that it uses."""
    columns = np.searchsorted(pairs, weights.labels).astype(np.int32)
    return replace(weights, n_labels=max(1, len(pairs)), labels=columns)


@dataclass(frozen=True, eq=False)
class LinkedTable:
    """A joint model's weights in native form. It offers what a Table does."""

    first: Table
    links: Table
    pairs: Offsets  # for each column of links, its column of Links.pairs; ascending

    @classmethod
    def of(cls, first: Table, links: History | None, wanted: ArrayLike = ()) -> "LinkedTable":
        """Give a column to each pair that has weights, and to each that is wanted."""
        if links is None:
            links = Links.empty(first.n_features - 1, first.n_labels)
        assert links.pairs is not None

        pairs = np.union1d(links.pairs.labels, np.asarray(wanted, np.int64))
        if len(pairs) > MOST_PAIRS:
            raise DataError(f"classes and tags make over {MOST_PAIRS:,} pairs, which is the limit")
        return cls(first, _compact(links.pairs, pairs).table(), pairs)

    @property
    def n_features(self) -> int:
        return self.first.n_features

    @property
    def n_labels(self) -> int:
        return self.first.n_labels

    @property
    def history(self) -> Links:
        compact = Weights.from_table(self.links)
        columns = self.pairs[compact.labels].astype(np.int32)
        return Links(pairs=replace(compact, n_labels=self.n_labels**2, labels=columns))

    def zeros(self) -> "LinkedTable":
        """Return a table of the same shape with no weights."""
        first = Table(self.n_features, self.n_labels, True)
        return LinkedTable(first, Table(self.n_features, self.links.n_labels, False), self.pairs)

    def copy(self) -> "LinkedTable":
        return LinkedTable(self.first.copy(), self.links.copy(), self.pairs)

    def compare(self, origin: "LinkedTable", threads: int = 1) -> tuple[float, float, float]:
        """Compare as Table does, with an origin that has the same pairs."""
        distance, drift, largest = self.first.compare(origin.first, threads)
        of_links = self.links.compare(origin.links, threads)
        return distance + of_links[0], drift + of_links[1], max(largest, of_links[2])

    def round_changed(self, origin: "LinkedTable | Table", digits: int, threads: int = 1) -> None:
        """Round the weights that differ from the origin's."""
        if isinstance(origin, Table):
            origin = LinkedTable.of(origin, None)
        self.first.round_changed(origin.first, digits, threads)

        before = origin.history.pairs
        assert before is not None
        shared = before.with_values(before.values * np.isin(before.labels, self.pairs))
        self.links.round_changed(_compact(shared, self.pairs).table(), digits, threads)


def link_sections(
    links: History, prefix: str, features: Names, labels: Sequence[str], threads: int
) -> Iterator[bytes]:
    assert links.pairs is not None
    pairs = np.unique(links.pairs.labels)
    words = as_words(labels)
    classes, tags = np.divmod(pairs, len(labels))
    names = Names(f"{words[c]} {words[tag]}" for c, tag in zip(classes, tags, strict=True))
    rows = _compact(links.pairs, pairs).arrays
    yield from matrix_section(prefix + SECTION, features, names, *rows, threads)


def read_links(sections: Sections, prefix: str, features: Names, labels: Sequence[str]) -> Links:
    """Read the links. They may add to the features, and have a row for each that there is then."""
    names = Names()
    entries = sections.matrix(prefix + SECTION, features, True, names, True)
    place = {word: k for k, word in enumerate(as_words(labels))}
    columns = []
    for name in names:
        first, _, second = name.partition(" ")
        if first not in place or second not in place:
            raise DataError(f"{name[:80]!r} in [{SECTION}] is not a class and a tag", sections.path)
        columns.append(place[first] * len(labels) + place[second])

    shape = len(features), len(labels) ** 2
    pairs = np.array(columns, np.int64)[entries.columns]
    return Links(pairs=Weights.from_entries(shape, entries.rows, pairs, entries.values))
