"""Places columns of predictions on the gold texts, which a model may have cut in its own way."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..data.dataset import offsets_of
from ..data.examples import Examples, Fields
from ..data.tags.schemes import Tagset
from .tag_columns import Columns


def as_records(columns: Columns, gold: Sequence[Examples]) -> list[Fields] | None:
    """Return each gold text with the entities that the columns mark in it.

    Return None if the columns have the gold tokens already, or do not spell the same texts.
    """
    batches = [examples.passages for examples in gold if examples.passages is not None]
    gold_words = [word for passages in batches for word in passages.words()]
    words = columns.words
    if words is None or words == gold_words:
        return None

    # Both sides are placed by their offsets in all the words, joined without spaces.
    composed = [unicodedata.normalize("NFC", word) for word in gold_words]
    if "".join(words) != "".join(composed):
        return None
    edges = offsets_of(np.array(list(map(len, words))))
    gold_edges = offsets_of(np.array(list(map(len, composed))))
    spans = np.concatenate([passages.spans for passages in batches])

    tagset = Tagset(columns.labels)
    found = tagset.entities(columns.tags[0], columns.bounds)
    firsts = gold_edges.searchsorted(edges[found.firsts], "right") - 1
    lasts = gold_edges.searchsorted(edges[found.lasts + 1]) - 1
    starts = spans[firsts, 0] + edges[found.firsts] - gold_edges[firsts]
    ends = spans[lasts, 1] + edges[found.lasts + 1] - gold_edges[lasts + 1]
    types = [tagset.types[k] for k in found.types.tolist()]
    entities = list(map(list, zip(starts.tolist(), ends.tolist(), types, strict=True)))

    texts = [text for passages in batches for text in passages.texts()]
    lengths = np.concatenate([np.diff(passages.firsts) for passages in batches])
    ranges = pairwise(firsts.searchsorted(offsets_of(lengths)).tolist())
    return [
        {"text": text, "entities": entities[first:end]}
        for text, (first, end) in zip(texts, ranges, strict=True)
    ]
