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
from ..data.dataset import Dataset, Ids, Offsets, Reals, offsets_of
from ..data.sections import Sections, matrix_section, number_within, settings_section
from ..data.tokeniser import Tokeniser
from ..system.errors import DataError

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
    assert data.words
    words = data.words.texts()
    if len(words) == len(data):
        return words
    return [" ".join(words[first:end]) for first, end in pairwise(data.bounds.tolist())]


def _count(texts: list[str], sizes: Sizes) -> _Counts:
    tokeniser, words = Tokeniser(_WORDS), Names()
    ends = np.cumsum([len(text) for text in texts], dtype=np.int64)
    cuts = [0, *(np.flatnonzero(np.diff(ends // _BATCH)) + 1).tolist()]
    tokens, lengths = [], []
    for first, end in zip(cuts, [*cuts[1:], len(texts)], strict=True):
        passages = tokeniser.split(
            [text.lower().replace("’", "'") for text in texts[first:end]], False
        )
        tokens.append(number_cells(passages.text, passages.byte_spans, words))
        lengths.append(np.diff(passages.firsts))
    names = Names()
    counter = NgramCounter(words, names, sizes.words, sizes.characters, sizes.characters)
    return _Counts(
        names, *counter.count(np.concatenate(tokens), offsets_of(np.concatenate(lengths)))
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
    if len(kept := np.flatnonzero(~is_ours[data.ids])):
        before = np.searchsorted(kept, data.starts)
        ends = np.repeat(starts[1:], np.diff(before))
        ids = np.insert(ids, ends, data.ids[kept])
        values = np.insert(values, ends, 1 if data.values is None else data.values[kept])
        starts = starts + before
    return replace(data, starts=starts, ids=ids, values=values)


@dataclass(frozen=True, eq=False)
class Ngrams:
    """idf = 1 + log((1 + documents) / (1 + frequency)), by the documents first trained on.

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
        if not isinstance(other, Ngrams) or hash(self) != hash(other):
            return False
        if self is other:
            return True
        own = np.append(self.frequencies, 0)[self.names.ids_of(other.names)]
        return np.array_equal(own, other.frequencies)

    def __hash__(self) -> int:
        return hash((self.sizes, self.n_documents, len(self.names)))

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        counts = self._weighed(_count(_texts(data), self.sizes))
        return _with_rows(data, counts, grow)

    def _weighed(self, counts: _Counts) -> _Counts:
        frequencies = np.append(self.frequencies, 1)[self.names.ids_of(counts.names)]
        weights = idf(self.n_documents, frequencies)
        shares = np.multiply(_SHARES, [True, self.sizes.words > 1, self.sizes.characters > 0])
        weigh(groups_of(counts.names), *counts[1:], weights, shares / shares.sum())
        return counts

    def sections(self, name: str) -> Iterator[bytes]:
        yield settings_section(name, self.sizes._asdict() | {"documents": self.n_documents})
        n = len(self.names)
        rows = np.arange(n + 1), np.zeros(n, np.int32), self.frequencies
        yield from matrix_section(f"{name}.frequencies", self.names, Names([_COLUMN]), *rows)


def read(sections: Sections, name: str) -> Ngrams:
    settings, names = sections.settings(name), Names()
    sizes = Sizes(
        settings.required("words", number_within(int, 1, 5)),
        settings.required("characters", number_within(int, 0, 10)),
    )
    n_documents = settings.required("documents", number_within(int, 1, 1e15))
    settings.finish()
    rows, _, values = sections.matrix(f"{name}.frequencies", names, True, Names([_COLUMN]))
    frequencies = np.zeros(len(names))
    frequencies[rows] = values
    if not ((frequencies >= 1) & (frequencies <= n_documents)).all():
        raise DataError(f"a count in [{name}.frequencies] is out of range", sections.path)
    return Ngrams(sizes, n_documents, names, frequencies)


def with_ngrams(data: Dataset) -> Dataset:
    """Documents that no model has given their features get them by their own frequencies."""
    if any(isinstance(each, Ngrams) for each in data.schema.extractors):
        return data
    texts = _texts(data)
    # Plenty of text shows most words whole, and its rare phrases only lengthen the model.
    is_large = sum(map(len, texts)) > _LARGE
    sizes = Sizes(2, 0 if is_large else 4)
    counts = _count(texts, sizes)
    frequencies = np.bincount(counts.ids, minlength=len(counts.names))
    used = (groups_of(counts.names) == 0) | (frequencies >= (3 if is_large else 1))
    listed = used & (frequencies > 1)
    ngrams = Ngrams(
        sizes,
        len(data),
        counts.names.take(np.flatnonzero(listed)),
        frequencies[listed].astype(float),
    )
    names, starts, ids, values = counts = ngrams._weighed(counts)
    if not used.all():
        kept, places = used[ids], np.cumsum(used, dtype=np.int32) - 1
        counts = _Counts(
            names.take(np.flatnonzero(used)),
            offsets_of(kept)[starts],
            places[ids[kept]],
            values[kept],
        )
    schema = replace(data.schema, extractors=(*data.schema.extractors, ngrams))
    return replace(_with_rows(data, counts, True), schema=schema)
