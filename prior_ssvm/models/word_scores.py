"""Scores a template's features word by word, for any number of threads."""

from .._native.feature_sums import FeatureSums
from .._native.names import Names
from .._native.table import Table
from .._native.word_scores import WordScorer
from ..data.dataset import Offsets, Reals
from ..data.schema import Schema
from ..data.tokens import Tokens
from ..features.templates import compiled

CACHE_BYTES = 32 << 20  # for each thread; only what its words need is ever touched


class WordScorers:
    """Lends each caller a scorer that no other is using, so that its cache needs no lock."""

    def __init__(self, schema: Schema, features: Names, table: Table) -> None:
        self._template = compiled(schema.template, schema.folds)
        self._weights = FeatureSums(features, table)
        self._idle: list[WordScorer] = []

    def scores(self, tokens: Tokens, bounds: Offsets) -> Reals:
        """Return scores[token, label], whose rows are padded as a Corpus takes them."""
        try:
            scorer = self._idle.pop()
        except IndexError:
            scorer = WordScorer(self._template, self._weights, CACHE_BYTES)
        scores = scorer.scores(tokens.text, tokens.columns, bounds)
        self._idle.append(scorer)
        return scores
