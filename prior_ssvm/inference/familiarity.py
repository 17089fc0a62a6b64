"""Whether a tagger's input is like its training text at all.

Shapes and affixes are known in any language, so the share of known features says little. The
overlap of the two distributions of words is 0.2 to 0.7 within a language, and below 0.07 across.
"""

import re
from collections import Counter

from ..data.dataset import Dataset
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.statistics import column
from ..system.errors import warn

_LEAST_OVERLAP = 0.08
_LEAST_WORDS = 100
_MOST_TOKENS = 5_000


def check_words_are_familiar(model: BaseModel, data: Dataset) -> None:
    rules = (re.fullmatch(r"(U[^%]*)%x\[0,0(,lower)?\]", line) for line in model.schema.template)
    rule = max(filter(None, rules), key=lambda found: bool(found[2]), default=None)
    if not (rule and data.words and isinstance(model, LinearModel)):
        return
    tokens = data.words._replace(ids=data.words.ids[:: 1 + data.n_tokens // _MOST_TOKENS]).texts()
    words = Counter(x.lower() if rule[2] else x for x in tokens if x.isalpha())
    ids = {word: i for word in words if (i := model.features.get(rule[1] + word)) >= 0}
    shared = float(sum(map(words.__getitem__, ids)))
    counts = column(model.statistics, "count") if model.statistics else None
    if counts is not None and counts.any():  # the commonest feature counts the training tokens
        expected = counts[list(ids.values())].clip(1) * len(tokens) / counts.max()
        shared = sum(map(min, map(words.__getitem__, ids), expected.tolist()))
    if words.total() >= _LEAST_WORDS and shared < _LEAST_OVERLAP * words.total():
        overlap = f"{shared / words.total():.0%}"
        cause = f"its words are unlike any that the model has seen (they overlap by {overlap})"
        warn(f"{cause}; check its language and its columns, or adapt the model", data.path)
