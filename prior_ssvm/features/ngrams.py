"""A document's words, pairs of words and character n-grams, weighted by tf-idf."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from .._native.columns import number_cells
from .._native.names import Names
from .._native.ngram_counts import NgramCounter, groups_of, weigh
from ..data.conventions import Conventions
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals, offsets_of
from ..data.sections import Sections, matrix_section, number_within, settings_section
from ..data.tokeniser import Tokeniser
from ..system.errors import DataError
from .words import tokens_of

# Models depend on these two: never change them. Every sign but an inner apostrophe stands alone.
_WORDS = Conventions(joins=frozenset(), clitics=frozenset(), words=frozenset(), urls=False)
_SHARES = (1, 1, 2)  # of a row's squared length: words, phrases, characters
_BATCH = 1 << 22  # characters to tokenise at a time
_LARGE = 1_000_000  # characters of training text
_COLUMN = "documents"


class Sizes(NamedTuple):
    words: int  # in the longest phrase
    characters: int  # in each character n-gram; 0 for none


class _Counts(NamedTuple):
    names: Names
    starts: Offsets
    ids: Ids
    values: Reals


def idf(n_documents: int, frequencies: Reals) -> Reals:
    return 1 + np.log((1 + n_documents) / (1 + frequencies))


def _texts(data: Dataset) -> list[str]:
    """Return each example's text. That of a sequence is its tokens, with spaces between."""
    words = tokens_of(data).words()
    if len(words) == len(data):
        return words
    return [" ".join(words[first:end]) for first, end in pairwise(data.bounds.tolist())]


def _count(texts: list[str], sizes: Sizes) -> _Counts:
    ends = np.cumsum([len(text) for text in texts], dtype=np.int64)
    cuts = np.flatnonzero(np.diff(ends // _BATCH)) + 1

    tokeniser = Tokeniser(_WORDS)
    words = Names()
    tokens = []
    lengths = []
    for first, end in pairwise([0, *cuts.tolist(), len(texts)]):
        lowered = [text.lower().replace("’", "'") for text in texts[first:end]]
        passages = tokeniser.split(lowered, False)
        tokens.append(number_cells(passages.text, passages.byte_spans, words))
        lengths.append(np.diff(passages.firsts))

    names = Names()
    counter = NgramCounter(words, names, sizes.words, sizes.characters, sizes.characters)
    bounds = offsets_of(np.concatenate(lengths))
    return _Counts(names, *counter.count(np.concatenate(tokens), bounds))


def _only(counts: _Counts, is_used: Flags) -> _Counts:
    """Return the counts of the flagged n-grams, which are numbered afresh."""
    if is_used.all():
        return counts
    is_kept = is_used[counts.ids]
    new_ids = np.cumsum(is_used, dtype=np.int32) - 1
    return _Counts(
        counts.names.take(np.flatnonzero(is_used)),
        np.append(0, np.cumsum(is_kept))[counts.starts],
        new_ids[counts.ids[is_kept]],
        counts.values[is_kept],
    )


def _with_rows(data: Dataset, counts: _Counts, grow: bool) -> Dataset:
    """Give each example's n-grams to its first token.

    Other features stay; the n-grams of another model's weighting give way.
    """
    places = data.features.ids_of(counts.names, grow)
    places[places < 0] = len(data.features)
    ids = places[counts.ids]
    values = counts.values
    starts = np.append(0, np.repeat(counts.starts[1:], np.diff(data.bounds)))

    is_ours = np.zeros(len(data.features) + 1, bool)
    is_ours[places] = True
    kept = np.flatnonzero(~is_ours[data.ids])
    if len(kept):
        before = np.searchsorted(kept, data.starts)
        ends = np.repeat(starts[1:], np.diff(before))
        ids = np.insert(ids, ends, data.ids[kept])
        values = np.insert(values, ends, 1 if data.values is None else data.values[kept])
        starts = starts + before
    return replace(data, starts=starts, ids=ids, values=values)


@dataclass(frozen=True, eq=False)
class Ngrams:
    """Weighs n-grams by their idf in the documents that were first trained on.

    An n-gram that is not listed counts as seen in one, so that a new domain's words have their
    weight at once, and those that a prior knows keep theirs.
    """

    KIND: ClassVar[str] = "ngrams"
    HEADS: ClassVar[tuple[str, ...]] = ("w:", "c:")

    sizes: Sizes
    n_documents: int
    names: Names
    frequencies: Reals

    def __eq__(self, other: object) -> bool:
        """Compare by name, since a model's list has its own order, and holds digests."""
        if self is other:
            return True
        if not isinstance(other, Ngrams) or self._outline != other._outline:
            return False
        own = np.append(self.frequencies, 0)[self.names.ids_of(other.names)]
        return np.array_equal(own, other.frequencies)

    def __hash__(self) -> int:
        return hash(self._outline)

    @property
    def _outline(self) -> tuple[Sizes, int, int]:
        return self.sizes, self.n_documents, len(self.names)

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        counts = _count(_texts(data), self.sizes)
        self.weigh(counts)
        return _with_rows(data, counts, grow)

    def weigh(self, counts: _Counts) -> None:
        """Turn the counts into tf-idf values, in place."""
        frequencies = np.append(self.frequencies, 1)[self.names.ids_of(counts.names)]
        weights = idf(self.n_documents, frequencies)

        has_group = [True, self.sizes.words > 1, self.sizes.characters > 0]
        shares = np.where(has_group, _SHARES, 0)
        groups = groups_of(counts.names)
        weigh(groups, counts.starts, counts.ids, counts.values, weights, shares / shares.sum())

    def sections(self, name: str) -> Iterator[bytes]:
        yield settings_section(name, self.sizes._asdict() | {"documents": self.n_documents})

        starts = np.arange(len(self.names) + 1)
        columns = np.zeros(len(self.names), np.int32)
        yield from matrix_section(
            f"{name}.frequencies", self.names, Names([_COLUMN]), starts, columns, self.frequencies
        )


def read(sections: Sections, name: str) -> Ngrams:
    settings = sections.settings(name)
    sizes = Sizes(
        settings.required("words", number_within(int, 1, 5)),
        settings.required("characters", number_within(int, 0, 10)),
    )
    n_documents = settings.required("documents", number_within(int, 1, 1e15))
    settings.finish()

    names = Names()
    entries = sections.matrix(f"{name}.frequencies", names, True, Names([_COLUMN]))
    frequencies = np.zeros(len(names))
    frequencies[entries.rows] = entries.values
    if not ((frequencies >= 1) & (frequencies <= n_documents)).all():
        raise DataError(f"a count in [{name}.frequencies] is out of range", sections.path)
    return Ngrams(sizes, n_documents, names, frequencies)


def with_ngrams(data: Dataset) -> Dataset:
    """Give documents n-grams by their own frequencies, unless a model has given them its own."""
    if any(isinstance(each, Ngrams) for each in data.schema.extractors):
        return data

    # Plenty of text shows most words whole, and its rare phrases only lengthen the model.
    texts = _texts(data)
    is_large = sum(map(len, texts)) > _LARGE
    sizes = Sizes(words=2, characters=0 if is_large else 4)
    least_frequency = 3 if is_large else 1

    counts = _count(texts, sizes)
    frequencies = np.bincount(counts.ids, minlength=len(counts.names))
    is_word = groups_of(counts.names) == 0
    is_used = is_word | (frequencies >= least_frequency)
    listed = np.flatnonzero(is_used & (frequencies > 1))
    ngrams = Ngrams(sizes, len(data), counts.names.take(listed), frequencies[listed].astype(float))

    ngrams.weigh(counts)
    schema = replace(data.schema, extractors=(*data.schema.extractors, ngrams))
    return replace(_with_rows(data, _only(counts, is_used), True), schema=schema)
