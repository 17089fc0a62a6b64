"""Keeps the training text out of a model.

A name is rare if it came from fewer than five distinct training texts. A rare name is stored as
its digest. The digest of a number could be found by counting, so one of the safeguards leaves the
rare names that hold a long number out of training altogether.
"""

from dataclasses import replace

import numpy as np

from .._native.hiding import count_texts, digit_runs, hash_runs
from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, Offsets, offsets_of
from ..models.base import Model
from ..models.hiding import heads_of, plain_names, spelt_out, with_digests, without_listed
from .config import Config
from .inputs import Inputs
from .recipe import has_safeguards

LEAST_TEXTS = 5
LONG_NUMBER = 5  # digits in a row


class Privacy:
    """Counts the texts as the user gave them, before any copy or stand-in joins them."""

    def __init__(self, config: Config, inputs: Inputs) -> None:
        has_names = inputs.target.schema.input != "indices"
        self._hides = has_names and not config.keep_words
        has_text = has_names and not _has_numbered_attributes(inputs.target)
        self._drops = has_text and config.machine == "structural" and has_safeguards(config)
        self._priors = inputs.models
        self._target_features = inputs.target.features

        self._common_features = Names()
        self._common_words = Names()
        if self._hides or self._drops:
            for data in (inputs.target, inputs.source):
                if data is not None:
                    self._add_common_names(data)

    def _add_common_names(self, data: Dataset) -> None:
        examples, texts = _distinct_texts(data)
        tokens = np.column_stack([data.bounds[examples], data.bounds[examples + 1]])

        counts = count_texts(data.starts[tokens], texts, data.ids, len(data.features))
        common = data.features.listed(np.flatnonzero(counts >= LEAST_TEXTS))
        self._common_features.ids_of(common, True)

        if data.words and data.schema.input == "columns":
            vocabulary, ids = data.words
            counts = count_texts(tokens, texts, ids, len(vocabulary))
            common = vocabulary.listed(np.flatnonzero(counts >= LEAST_TEXTS))
            self._common_words.ids_of(common, True)

    def without_rare_numbers(self, inputs: Inputs) -> Inputs:
        """Return the inputs, less the rare features that hold a long number."""
        if not self._drops:
            return inputs
        source = None if inputs.source is None else self._without_rare_numbers(inputs.source)
        return replace(inputs, target=self._without_rare_numbers(inputs.target), source=source)

    def _without_rare_numbers(self, data: Dataset) -> Dataset:
        is_secret = _rare_numbers(data.features, self._common_features, heads_of(data.schema))
        if not is_secret.any():
            return data
        dropped = np.flatnonzero(np.append(is_secret, False)[data.ids])
        return replace(
            data,
            starts=data.starts - np.searchsorted(dropped, data.starts),
            ids=np.delete(data.ids, dropped),
            values=None if data.values is None else np.delete(data.values, dropped),
        )

    def protected(self, model: Model) -> Model:
        """Return the finished model as it may be shared."""
        if not self._hides:
            model = spelt_out(model, self._target_features)
        if not (self._hides or self._drops):
            return model

        features, words = self._shareable_names()
        if self._drops:
            heads = heads_of(model.schema)
            model = without_listed(
                model,
                lambda names: _rare_numbers(names, features, heads),
                lambda names: _rare_numbers(names, words, Names()),
            )
        return with_digests(model, features, words) if self._hides else model

    def _shareable_names(self) -> tuple[Names, Names]:
        """Return the features and the words that may be spelt out.

        A prior vouches for its own plain names, but only if it hid its rare ones.
        """
        features = self._common_features.copy()
        words = self._common_words.copy()
        for prior in self._priors:
            if prior.hides_rare_names:
                own_features, own_words = plain_names(prior)
                features.ids_of(own_features, True)
                words.ids_of(own_words, True)
        return features, words


def _has_numbered_attributes(data: Dataset) -> bool:
    """Tell whether every attribute is named by a number, which is then an index and no secret."""
    names = (data.features[i] for i in range(len(data.features)))
    return data.schema.input == "attributes" and all(name.isdecimal() for name in names)


def _rare_numbers(names: Names, common: Names, heads: Names) -> Flags:
    """Flag the names that hold a long number, and are not among the common ones."""
    flags = digit_runs(names, heads) >= LONG_NUMBER
    flags[flags] = common.ids_of(names.listed(np.flatnonzero(flags))) < 0
    return flags


def _distinct_texts(data: Dataset) -> tuple[Offsets, Ids]:
    """Return the examples of one copy of each text, text by text, and the text of each."""
    if data.words:
        hashes = hash_runs(data.words.ids, data.bounds)
    else:
        hashes = hash_runs(data.ids, data.starts[data.bounds])

    given = np.arange(len(data)) if data.texts is None else data.texts
    _, texts, lengths = np.unique(given, return_inverse=True, return_counts=True)
    examples = np.argsort(texts, kind="stable")
    text_hashes = np.add.reduceat(hashes[examples], offsets_of(lengths)[:-1])

    is_first_copy = np.zeros(len(lengths), bool)
    is_first_copy[np.unique(text_hashes, return_index=True)[1]] = True
    examples = examples[is_first_copy[texts[examples]]]
    return examples, texts[examples].astype(np.int32)
