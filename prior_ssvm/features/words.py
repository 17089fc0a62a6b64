"""The words of a Dataset, for features to look up."""

from typing import NamedTuple

import numpy as np

from .._native.columns import number_cells
from .._native.names import Names
from ..data.conventions import Conventions
from ..data.dataset import Dataset, Ids, Offsets
from ..data.tokeniser import Tokeniser
from ..data.tokens import Words

# Models depend on this: never change it. Every sign but an inner apostrophe stands alone.
_CONVENTIONS = Conventions(joins=frozenset(), clitics=frozenset(), words=frozenset(), urls=False)


class Text(NamedTuple):
    """Words by number, in examples."""

    distinct: list[str]
    ids: Ids  # each word's place in distinct
    bounds: Offsets  # of examples, in words

    @classmethod
    def of(cls, words: Words, bounds: Offsets) -> "Text":
        used, ids = np.unique(words.ids, return_inverse=True)
        return cls([words.vocabulary[i] for i in used.tolist()], ids.astype(np.int32), bounds)

    @property
    def owners(self) -> Offsets:
        """The example of each word."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))


def tokens_of(data: Dataset) -> Text:
    """Return a word for each token, which in a document is its whole text."""
    assert data.words
    return Text.of(data.words, data.bounds)


def words_of(data: Dataset) -> Text:
    """Return the tokens of sequences, or the words that documents are cut into."""
    if data.schema.input != "documents":
        return tokens_of(data)

    assert data.words
    passages = Tokeniser(_CONVENTIONS).split(data.words.texts(), may_be_tokenised=False)
    names = Names()
    ids = number_cells(passages.text, passages.byte_spans, names)
    return Text(list(names), ids, passages.firsts)
