"""The words of a Dataset, for features to look up."""

from typing import NamedTuple

import numpy as np

from .._native.columns import number_cells
from .._native.folding import folded
from .._native.names import Names
from ..data.conventions import Conventions
from ..data.dataset import Dataset, Ids, Offsets
from ..data.tokeniser import Tokeniser

# Models depend on this: never change it. Every sign but an inner apostrophe stands alone.
_CONVENTIONS = Conventions(joins=frozenset(), clitics=frozenset(), words=frozenset(), urls=False)


class Text(NamedTuple):
    """Words by number, in examples."""

    distinct: list[str]  # as the data spells them; two may be the same once folded
    ids: Ids  # each word's place in distinct
    bounds: Offsets  # of examples, in words

    @property
    def owners(self) -> Offsets:
        """The example of each word."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def words(self) -> list[str]:
        return [self.distinct[i] for i in self.ids.tolist()]


def tokens_of(data: Dataset, may_fold: bool = True) -> Text:
    """Return a word for each token, which in a document is its whole text."""
    assert data.words
    used, ids = np.unique(data.words.ids, return_inverse=True)
    distinct = list(data.words.vocabulary.listed(used))
    if may_fold and data.schema.folds:
        distinct = list(map(folded, distinct))
    return Text(distinct, ids.astype(np.int32), data.bounds)


def words_of(data: Dataset) -> Text:
    """Return the tokens of sequences, or the words that documents are cut into."""
    if data.schema.input != "documents":
        return tokens_of(data)

    passages = Tokeniser(_CONVENTIONS).split(tokens_of(data).words(), may_be_tokenised=False)
    names = Names()
    ids = number_cells(passages.text, passages.byte_spans, names)
    return Text(list(names), ids, passages.firsts)
