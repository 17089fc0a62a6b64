"""Whether a tagger's input is like its training text at all.

Shapes and affixes are known in any language, so the share of known features says little. The
overlap of the two distributions of words is 0.2 to 0.7 within a language, and below 0.07 across.
"""

import re
from collections import Counter

from ..data.examples import Examples
from ..data.tokens import Tokens
from ..evaluation.mismatch import MISMATCH
from ..features.expansion import TemplateExpander
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.statistics import column
from ..system.errors import warn

_LEAST_OVERLAP = 0.08
_LEAST_WORDS = 100
_MOST_TOKENS = 5_000
_WORD_RULE = re.compile(r"(?P<prefix>U[^%]*)%x\[0,0(?P<lower>,lower)?\]")


def count_known_features(model: BaseModel, examples: Examples, most_tokens: int) -> tuple[int, int]:
    """Return how many of the first tokens' features a tagger knows, and how many they have."""
    tokens = examples.content
    assert isinstance(tokens, Tokens)
    sample = Tokens(tokens.text, [spans[:most_tokens] for spans in tokens.columns])
    expander = TemplateExpander(model.schema, model.features, False)
    rows, _ = expander.expand(sample, examples.bounds.clip(max=most_tokens))
    return int((rows.ids >= 0).sum()), len(rows.ids)


def check_words_are_familiar(model: BaseModel, examples: Examples, path: str) -> None:
    """Warn if a sample of the words hardly overlaps those that the model was trained on."""
    rules = [rule for rule in map(_WORD_RULE.fullmatch, model.schema.template) if rule]
    tokens = examples.content
    if not (rules and isinstance(tokens, Tokens) and isinstance(model, LinearModel)):
        return
    rule = max(rules, key=lambda found: bool(found["lower"]))

    step = 1 + examples.n_tokens // _MOST_TOKENS
    sample = Tokens(tokens.text, [tokens.columns[0][::step]]).cells()
    words = Counter(x.lower() if rule["lower"] else x for x in sample if x.isalpha())
    if words.total() < _LEAST_WORDS:
        return

    overlap = _count_shared(model, rule["prefix"], words, len(sample)) / words.total()
    if overlap < _LEAST_OVERLAP:
        cause = f"its words are unlike any that the model has seen (they overlap by {overlap:.0%})"
        remedy = "check its language and its columns, or adapt the model"
        warn(cause, path, remedy=remedy, kind=MISMATCH, at_once=True)


def _count_shared(model: LinearModel, prefix: str, words: Counter[str], n_tokens: int) -> float:
    """Count each word no more often than as many tokens of the training text would have it."""
    ids = {word: model.features.get(prefix + word) for word in words}
    known = [word for word in words if ids[word] >= 0]
    counts = column(model.statistics, "count") if model.statistics else None
    if counts is None or not counts.any():
        return sum(words[word] for word in known)

    scale = n_tokens / counts.max()  # The commonest feature counts the training tokens.
    return sum(min(words[word], max(1, counts[ids[word]]) * scale) for word in known)
