"""Gives a classifier's means the dense features of an encoder that it was not trained with.

Without them, a target of new classes could learn nothing from the encoder, since nothing would
show how the old classes look to it. The source's texts are gone, so each old class is encoded from
its name and from the words that its mean holds most of.
"""

from dataclasses import replace

import numpy as np

from .._native.hiding import find_heads
from .._native.names import Names
from ..data.dataset import Dataset
from ..data.tokens import Words
from ..models.class_means import ClassMeans
from ..models.linear import LinearModel
from ..models.weights import Weights
from .class_names import name_as_text
from .source_means import by_label

_WORD = "w:"
_MOST_WORDS = 8


def with_encoded_means(prior: LinearModel, target: Dataset) -> LinearModel:
    """Return the prior as if it had the target's dense features, and zero weights for them."""
    assert prior.means is not None
    texts = Names()
    ids = np.array([texts.add(text) for text in _typical_texts(prior)], np.int32)
    encoded = Dataset.without_features(target.schema, np.arange(len(ids) + 1))
    encoded = replace(encoded, features=prior.features.copy(), words=Words(texts, ids))
    for extractor in target.schema.extractors:
        if hasattr(extractor, "projections") and extractor not in prior.schema.extractors:
            encoded = extractor.added_to(encoded, True)

    prior = prior.numbered_by(encoded.features)
    assert prior.means is not None
    table = prior.means.table
    rows = target.features.ids_of(prior.features)
    shown = ClassMeans.of(target).on(rows, target.labels, prior.labels)
    for block in encoded.dense:
        features = block.ids[0]
        # A class that the target shows needs no guess.
        means = np.where(shown.counts[:, None] > 0, by_label(shown.table, features), block.rows)
        labels, places = means.nonzero()
        shape = table.n_features, table.n_labels
        table = table.plus(
            Weights.from_entries(shape, features[places], labels, means[labels, places])
        )
    return replace(
        prior, schema=target.schema, means=replace(prior.means, table=table), likeness=()
    )


def _typical_texts(prior: LinearModel) -> list[str]:
    """Return for each class its name, and the heaviest of its words that the model spells out."""
    assert prior.means is not None
    table = prior.means.table
    is_word = (find_heads(prior.features, Names([_WORD])) >= 0) & ~prior.features.is_digest()
    entries = np.flatnonzero(is_word[table.features])
    entries = entries[np.argsort(-table.values[entries], kind="stable")]

    words: list[list[str]] = [[] for _ in prior.labels]
    for feature, label in zip(
        table.features[entries].tolist(), table.labels[entries].tolist(), strict=True
    ):
        word = prior.features[feature].removeprefix(_WORD)
        if " " not in word and len(words[label]) < _MOST_WORDS:
            words[label].append(word)
    return [" ".join([name_as_text(x), *own]) for x, own in zip(prior.labels, words, strict=True)]
