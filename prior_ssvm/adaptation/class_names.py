"""A class's name as its prior: `book_flight` already says much of the texts that belong to it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset
from ..data.tokens import Words
from ..models.weights import Weights
from .encoded_names import EncodedNames
from .ngram_names import NgramNames

_LEAST_LEAD = 0.3  # of an example's own name over the others, in standard deviations
_SAMPLE = 5000  # examples


class ClassNames(Protocol):
    def lead(self, data: Dataset) -> float:
        """Return how much nearer examples lie to their own names, in standard deviations."""

    def with_features(self, data: Dataset) -> Dataset:
        """Return the data with room for every weight that the names give."""

    def weights(self, data: Dataset, margin: float) -> Weights:
        """Return the weights that the new classes start from."""


def name_as_text(label: str) -> str:
    """Return a label as words: `bookFlight` and `book_flight` are both `book flight`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", label).strip().lower() or label


def class_names(data: Dataset, known: Collection[str]) -> ClassNames | None:
    """Read the names of documents' classes by their encoder, or else by their n-grams.

    Some class must be new, since the known ones keep their weights, and the names must be words.
    """
    labels = sorted({*known, *data.labels})
    texts = [name_as_text(label) for label in labels]
    if len(labels) == len(known) or not _are_words(texts):
        return None

    distinct = Names()
    ids = np.array([distinct.add(text) for text in texts], np.int32)
    named = Dataset.without_features(data.schema, np.arange(len(labels) + 1))
    named = replace(named, words=Words(distinct, ids), labels=tuple(labels))

    extractors = {each.KIND: each for each in data.schema.extractors}
    if "encoder" in extractors:
        return EncodedNames.of(named, extractors["encoder"], data, known)
    if "ngrams" in extractors:
        return NgramNames(extractors["ngrams"].added_to(named, True), known)
    return None


def names_suit(names: ClassNames, data: Dataset) -> bool:
    """Tell whether examples lie nearer to their own names than to others."""
    sample = data.take(np.arange(0, len(data), 1 + len(data) // _SAMPLE))
    return names.lead(sample) > _LEAST_LEAD


def _are_words(texts: Sequence[str]) -> bool:
    """Tell whether most names differ in more than their numbers and single letters."""
    stems = {re.sub(r"\b[a-z]\b|\s", "", re.sub(r"\d", " ", text)) for text in texts}
    return 2 * len(stems) > len(texts)
