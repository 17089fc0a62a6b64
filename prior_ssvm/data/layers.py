"""Several layers of entity tags for the same tokens, which together mark nested spans.

Bank<TAB>B-ORG<TAB>O
of<TAB>I-ORG<TAB>O
Fenby<TAB>I-ORG<TAB>B-LOC
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..system.errors import DataError
from .examples import Examples, Labels, Span, Spans
from .tags.schemes import Tagset
from .tags.spelling import marks_entities, outside_label
from .tokeniser import Passages
from .tokens import Tokens


def with_texts(examples: Examples) -> Examples:
    """Return sentences of tokens with a text each: its words, with spaces between them."""
    assert isinstance(examples.content, Tokens)
    words = examples.content.cells()
    texts = []
    offsets = []
    for first, end in pairwise(examples.bounds.tolist()):
        lengths = np.fromiter(map(len, words[first:end]), int)
        ends = np.cumsum(lengths + 1) - 1
        texts.append(" ".join(words[first:end]))
        offsets.append(list(zip((ends - lengths).tolist(), ends.tolist(), strict=True)))
    return replace(examples, passages=Passages.of(texts, offsets), text_lines=examples.lines)


def spans_in_layers(layers: Sequence[Labels], examples: Examples, path: str) -> Spans:
    """Return the entities of all the layers, in the examples' texts."""
    passages = examples.passages
    assert passages is not None
    starts, ends = passages.spans.T.tolist()
    owners = passages.owners.tolist()

    by_text: list[set[Span]] = [set() for _ in range(len(examples))]
    for layer in layers:
        names = ["O" if outside_label([x.strip() or "O"]) else x.strip() for x in layer.names]
        if names and not (marks_entities(names) or outside_label(names)):
            cause = f"each of several label columns needs entity tags, not {names[0][:60]!r}"
            raise DataError(cause, path, int(examples.token_lines[0]))

        tagset = Tagset(names)
        found = tagset.entities(layer.ids, examples.bounds)
        for first, last, kind in zip(*(part.tolist() for part in found), strict=True):
            by_text[owners[first]].add(Span(starts[first], ends[last], tagset.types[kind] or "B"))
    return Spans.of(list(map(sorted, by_text)))
