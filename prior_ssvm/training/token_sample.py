"""The evidence that a corpus's tokens give of how its text was cut."""

import numpy as np

from .._native.character_kinds import Kind
from ..data.characters import kinds_of
from ..data.dataset import Dataset, Flags, offsets_of

FALLBACK_COUNT = 2  # the occurrences that the fallback's choice is worth
_MOST_TOKENS = 100_000


def prevails(whole: float, cut: float, was_whole: bool) -> bool:
    """Tell whether something stays whole, from both counts and from the fallback's choice."""
    lean = FALLBACK_COUNT if was_whole else -FALLBACK_COUNT
    return whole + lean > cut


class TokenSample:
    """A corpus's first tokens, numbered by their own vocabulary."""

    def __init__(self, data: Dataset) -> None:
        assert data.words
        ids = data.words.ids[:_MOST_TOKENS]
        counts = np.bincount(ids)
        used = np.flatnonzero(counts)

        # By token.
        self.ids = (np.cumsum(counts > 0) - 1)[ids]
        self.bounds = np.append(data.bounds[data.bounds < len(ids)], len(ids))
        self.follows = np.ones(len(ids) + 1, bool)  # It has a token before it in its sentence.
        self.follows[self.bounds] = False

        # By word.
        self.words = [data.words.vocabulary[i] or " " for i in used.tolist()]
        self.counts: list[int] = counts[used].tolist()
        self.place = {word: i for i, word in enumerate(self.words)}
        counted = zip(self.words, self.counts, strict=True)
        self.with_signs = [(word, count) for word, count in counted if not word.isalnum()]

        # By grapheme cluster of the words, with a space after each word.
        self.text = "\n".join([*self.words, ""])
        kinds = kinds_of(self.text)
        self.places = np.flatnonzero(kinds != Kind.WITHIN)
        self.kinds = kinds[self.places]

        # By word again: where its clusters start, how many it has, and the kinds of the outer ones.
        lengths = np.fromiter(map(len, self.words), np.int64, len(self.words))
        self.starts = np.searchsorted(self.places, offsets_of(lengths + 1))
        self.sizes = np.diff(self.starts) - 1
        self.first = self.kinds[self.starts[:-1]]
        self.last = self.kinds[self.starts[1:] - 2]

        self.any_word = np.ones(len(self.words), bool)

    def count(self, word: str) -> int:
        return self.counts[self.place[word]] if word in self.place else 0

    def flags(self, *words: str) -> Flags:
        """Flag these among the sample's words."""
        flags = np.zeros(len(self.words), bool)
        flags[[self.place[word] for word in words if word in self.place]] = True
        return flags

    def pairs(self, left: Flags, right: Flags) -> Flags:
        """Flag the tokens of a word in `left` whose next token is of a word in `right`."""
        return left[self.ids[:-1]] & right[self.ids[1:]] & self.follows[1:-1]

    def count_pairs(self, left: Flags, right: Flags) -> int:
        return int(self.pairs(left, right).sum())
