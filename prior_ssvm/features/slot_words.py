"""The features that a joint model pairs with a class and a tag at once: a word and the one before.

A text's first token also carries what is paired with the class alone: a constant from here, and
the n-grams of ngrams.py.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .._native.hiding import find_heads
from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, offsets_of
from ..data.sections import Sections, settings_section
from .ngrams import with_ngrams
from .words import tokens_of

_SLOT_PREFIXES = ("slot:", "slot0:", "slot-1:")
_TEXT_PREFIXES = ("text:", "w:", "c:")
TEXT_CONSTANT = "text:"
TEXT_CONSTANT_VALUE = 0.3  # beside n-grams whose norm is 1


def _numbers(names: list[str], data: Dataset, grow: bool) -> Ids:
    own = Names()
    places = np.fromiter(map(own.add, names), np.int32, len(names))
    ids = data.features.ids_of(own, grow)
    ids[ids < 0] = len(data.features)
    return ids[places]


@dataclass(frozen=True)
class SlotWords:
    KIND: ClassVar[str] = "slot_words"
    HEADS: ClassVar[tuple[str, ...]] = (*_SLOT_PREFIXES, TEXT_CONSTANT)

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        distinct, places, _ = tokens_of(data)
        words = [word.lower() for word in distinct]
        before = np.roll(places, 1)
        before[data.bounds[:-1]] = len(words)

        constant, text = _numbers(["slot:", TEXT_CONSTANT], data, grow)
        own = _numbers([f"slot0:{word}" for word in words], data, grow)[places]
        previous = _numbers([f"slot-1:{word}" for word in [*words, ""]], data, grow)[before]
        data = data.with_feature(constant).with_feature(own).with_feature(previous)

        ends = data.starts[data.bounds[:-1] + 1]
        values = np.ones(len(data.ids)) if data.values is None else data.values
        return replace(
            data,
            starts=data.starts + np.searchsorted(data.bounds[:-1], np.arange(len(data.starts))),
            ids=np.insert(data.ids, ends, text),
            values=np.insert(values, ends, TEXT_CONSTANT_VALUE),
        )

    def sections(self, name: str) -> Iterator[bytes]:
        yield settings_section(name, {})


def read(sections: Sections, name: str) -> SlotWords:
    sections.settings(name).finish()
    return SlotWords()


def with_joint_features(data: Dataset) -> Dataset:
    """Return joint data with the n-grams and the slot words, unless a model has given it them."""
    data = with_ngrams(data)
    if SlotWords() in data.schema.extractors:
        return data
    schema = replace(data.schema, extractors=(*data.schema.extractors, SlotWords()))
    return replace(SlotWords().added_to(data, True), schema=schema)


def roles_of(features: Names) -> tuple[Flags, Flags]:
    """Tell by their names which features are a text's, and which are the slot words.

    Each array has a last place for unknown features.
    """
    of_text = find_heads(features, Names(_TEXT_PREFIXES)) >= 0
    of_slots = find_heads(features, Names(_SLOT_PREFIXES)) >= 0
    return np.append(of_text, False), np.append(of_slots, False)


def with_only(data: Dataset, is_kept: Flags) -> Dataset:
    """Return the data without its other sparse features."""
    kept = is_kept[data.ids]
    values = None if data.values is None else data.values[kept]
    if values is not None and (values == 1).all():
        values = None
    return replace(
        data, starts=offsets_of(kept.view(np.int8))[data.starts], ids=data.ids[kept], values=values
    )
