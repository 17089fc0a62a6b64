"""Lines up gold and predicted spans, to tell the kinds of error apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..data.tags.schemes import Entities
from .metrics import Tags, Tally


class Span(NamedTuple):
    first: int
    end: int
    name: str
    is_off: bool = False  # It has the tokens of a span on the other side, but other offsets.

    @property
    def extent(self) -> tuple[int, int, bool]:
        return self.first, self.end, self.is_off


@dataclass
class Region:
    """Tokens that gold and predicted spans cover, joined where they overlap."""

    first: int
    end: int
    gold: list[Span] = field(default_factory=list)
    found: list[Span] = field(default_factory=list)

    @property
    def kind(self) -> str | None:
        """Return "missed", "spurious", "label" or "boundary", or None if there is no error."""
        if self.gold == self.found:
            return None
        if not self.found:
            return "missed"
        if not self.gold:
            return "spurious"
        if [span.extent for span in self.gold] == [span.extent for span in self.found]:
            return "label"
        return "boundary"


def regions_of(tags: Tags, tally: Tally) -> list[Region]:
    """Return the regions in order. Where tags mark no entities, they are the wrong tokens."""
    gold, found = _entity_spans(tags, tally.strict) if tally.by_entities else _wrong_tokens(tags)
    spans = [(span, False) for span in gold] + [(span, True) for span in found]

    regions: list[Region] = []
    for span, is_found in sorted(spans):
        if not regions or span.first >= regions[-1].end:
            regions.append(Region(span.first, span.end))
        region = regions[-1]
        region.end = max(region.end, span.end)
        side = region.found if is_found else region.gold
        side.append(span)
    return regions


def _entity_spans(tags: Tags, strict: str | None) -> tuple[list[Span], list[Span]]:
    types = tags.types
    correct, found, gold = (_spans(part, types) for part in tags.entities(strict))
    wrong = set(found) - set(correct)
    return [span._replace(is_off=span in wrong) for span in gold], found


def _wrong_tokens(tags: Tags) -> tuple[list[Span], list[Span]]:
    tokens = np.flatnonzero(tags.gold != tags.predicted)
    gold = Entities(tokens, tokens, tags.gold[tokens])
    found = Entities(tokens, tokens, tags.predicted[tokens])
    return _spans(gold, tags.labels), _spans(found, tags.labels)


def _spans(entities: Entities, names: Sequence[str]) -> list[Span]:
    rows = zip(*(column.tolist() for column in entities), strict=True)
    return [Span(first, last + 1, names[kind]) for first, last, kind in rows]
