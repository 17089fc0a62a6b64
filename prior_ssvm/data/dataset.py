"""Examples as flat arrays, and the description of how they were made from a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .._native.names import Names
from .._native.sparse_rows import count_columns, take_rows
from .dense import DenseBlock
from .schema import Schema
from .steering import Steering
from .tokens import Tokens, Words

Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]
Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]


def offsets_of(lengths: NDArray[np.integer]) -> Offsets:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def gather(offsets: Offsets, rows: NDArray[np.integer]) -> tuple[Offsets, Offsets]:
    """Return the new offsets of some rows of a ragged array, and the old places of their items."""
    firsts = offsets[rows]
    lengths = offsets[rows + 1] - firsts
    taken = offsets_of(lengths)
    places = np.repeat(firsts - taken[:-1], lengths)
    places += np.arange(taken[-1])
    return taken, places


def is_ordered(rows: NDArray[np.integer], columns: NDArray[np.integer]) -> bool:
    """Tell whether entries rise strictly by row, then by column."""
    same_row = rows[1:] == rows[:-1]
    return bool(((rows[1:] > rows[:-1]) | (same_row & (columns[1:] > columns[:-1]))).all())


def label_order(labels: Sequence[str]) -> tuple[str, ...]:
    """Sort numbers by their value, and anything else by code point."""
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
    targets: NDArray | None = None  # each token's place in labels, or for a set its row of flags
    costs: Reals | None = None  # by example; None if all are 1
    path: str | None = None
    unknown: Flags | None = None  # tokens that nobody labelled; their targets are stand-ins
    words: Words | None = None  # if the features were made from text
    dense: tuple[DenseBlock, ...] = ()  # further features, which every token has
    lines: Offsets | None = None  # where each of the runs starts, if this is a whole file
    texts: Offsets | None = None  # by example: the text that it was cut from; None if each is one
    is_export: bool = False  # of an annotation tool, in which a text may not have been reached
    # The cells of data that is only to be tagged. The rows then lack the template's features.
    unexpanded: Tokens | None = None
    steering: Steering | None = None  # of data that is only to be tagged

    @classmethod
    def without_features(cls, schema: Schema, bounds: Offsets) -> "Dataset":
        starts = np.zeros(bounds[-1] + 1, np.int64)
        return cls(schema, Names(), starts, np.zeros(0, np.int32), None, bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} examples, {self.n_tokens} tokens>"

    @property
    def n_tokens(self) -> int:
        return len(self.starts) - 1

    @property
    def gold(self) -> NDArray:
        if self.targets is None:
            raise ValueError("the data has no labels")
        return self.targets

    def feature_counts(self) -> Offsets:
        """Return how often each sparse feature occurs, leaving out the unknown ones."""
        return count_columns(self.ids, len(self.features) + 1)[:-1]

    def label_counts(self) -> Offsets:
        return self.schema.structure.counts(self.gold, len(self.labels))

    @property
    def is_known(self) -> Flags:
        """Flag each token that somebody labelled."""
        return np.ones(self.n_tokens, bool) if self.unknown is None else ~self.unknown

    @property
    def text_ids(self) -> Offsets:
        """Return the text that each example was cut from."""
        return np.arange(len(self)) if self.texts is None else self.texts

    def take(self, examples: NDArray[np.integer]) -> "Dataset":
        """Return those examples, in that order, with the same features and labels."""
        bounds, tokens = gather(self.bounds, examples)
        starts, ids, values = take_rows((self.starts, self.ids, self.values), tokens)
        return replace(
            self,
            starts=starts,
            ids=ids,
            values=values,
            bounds=bounds,
            targets=None if self.targets is None else self.targets[tokens],
            costs=None if self.costs is None else self.costs[examples],
            unknown=None if self.unknown is None else self.unknown[tokens],
            words=None if self.words is None else self.words.take(tokens),
            dense=tuple(block.take(tokens) for block in self.dense),
            lines=None,
            texts=None if self.texts is None else self.texts[examples],
            unexpanded=_some_cells(self.unexpanded, tokens),
            steering=None if self.steering is None else self.steering.take(tokens),
        )

    def parts(self, most_tokens: int) -> Iterator[tuple[slice, "Dataset"]]:
        """Yield runs of whole examples, of about so many tokens, with their tokens' places.

        The parts are for tagging, and so have no labels.
        """
        if self.n_tokens <= most_tokens:
            yield slice(None), self
            return

        firsts = np.flatnonzero(np.diff(self.bounds[:-1] // most_tokens, prepend=-1))
        for first, end in pairwise([*firsts.tolist(), len(self)]):
            tokens = slice(self.bounds[first], self.bounds[end])
            starts = self.starts[tokens.start : tokens.stop + 1]
            places = slice(starts[0], starts[-1])
            part = Dataset(
                self.schema,
                self.features,
                starts - starts[0],
                self.ids[places],
                None if self.values is None else self.values[places],
                self.bounds[first : end + 1] - tokens.start,
                path=self.path,
                words=None if self.words is None else self.words.take(tokens),
                dense=tuple(replace(block, rows=block.rows[tokens]) for block in self.dense),
                unexpanded=_some_cells(self.unexpanded, tokens),
                steering=None if self.steering is None else self.steering.take(tokens),
            )
            yield tokens, part

    @property
    def runs(self) -> Offsets:
        """Return the bounds, with a cut wherever known and unknown tokens meet."""
        if self.unknown is None:
            return self.bounds
        return np.union1d(self.bounds, np.flatnonzero(np.diff(self.unknown)) + 1)

    def known(self, cut: bool = True) -> "Dataset":
        """Return the data less the tokens that nobody labelled.

        cut ends a sequence at them, so that no false transition is learnt.
        """
        if self.unknown is None:
            return self

        owners = np.searchsorted(self.bounds, self.runs[:-1], "right") - 1
        texts = self.text_ids[owners]
        runs = replace(self, bounds=self.runs, unknown=None, costs=None, texts=texts)
        kept = np.flatnonzero(self.is_known[runs.bounds[:-1]])
        data = runs.take(kept).without_unused_labels()
        if cut:
            return replace(data, lines=None if self.lines is None else self.lines[kept])

        n_known_before = np.append(0, np.cumsum(self.is_known))[self.bounds]
        is_left = np.diff(n_known_before) > 0
        return replace(data, bounds=np.unique(n_known_before), texts=self.text_ids[is_left])

    def numbered_by(self, features: Names, grow: bool = False) -> "Dataset":
        if features is self.features:
            return self
        ids = np.append(features.ids_of(self.features, grow), np.int32(-1))
        ids[ids < 0] = len(features)
        dense = tuple(block.renumbered(ids) for block in self.dense)
        return replace(self, features=features, ids=ids[self.ids], dense=dense)

    def labelled_by(self, labels: Sequence[str], renamed: Sequence[str] | None = None) -> "Dataset":
        """Number the targets by these labels. renamed gives each present label a new name."""
        place = {label: i for i, label in enumerate(labels)}
        moved = np.array([place.get(label, -1) for label in renamed or self.labels], np.int32)
        targets = self.schema.structure.renumbered(self.gold, moved, len(labels))
        return replace(self, labels=tuple(labels), targets=targets)

    def without_unused_labels(self) -> "Dataset":
        used = [self.labels[i] for i in np.flatnonzero(self.label_counts())]
        return self.labelled_by(label_order(self.schema.structure.needed_labels(used)))

    def with_feature(self, ids: Ids | int) -> "Dataset":
        """Give each token one more feature, of value 1."""
        ends = self.starts[1:]
        return replace(
            self,
            starts=self.starts + np.arange(len(self.starts)),
            ids=np.insert(self.ids, ends, ids),
            values=None if self.values is None else np.insert(self.values, ends, 1),
        )

    def with_dense(self, block: DenseBlock) -> "Dataset":
        return replace(self, dense=(*self.dense, block))

    @property
    def n_values(self) -> int:
        """Count all tokens' features, dense ones included."""
        return len(self.ids) + self.n_tokens * sum(block.ids.size for block in self.dense)

    def mean_square_norm(self) -> float:
        """Return the mean square norm of a token's features."""
        total = len(self.ids) if self.values is None else np.einsum("i,i", self.values, self.values)
        dense = sum(block.square_norm(self.bounds) for block in self.dense)
        return (float(total) + dense) / max(1, self.n_tokens)


def _some_cells(cells: Tokens | None, tokens: NDArray[np.integer] | slice) -> Tokens | None:
    if cells is None:
        return None
    return Tokens(cells.text, [spans[tokens] for spans in cells.columns])
