"""A joint model rejects a text as a classifier does, by the n-grams of the whole text."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Flags
from ..data.structures import JOINT, MULTICLASS
from ..data.structures.joint import class_flags, class_name
from ..features.slot_words import TEXT_CONSTANT, roles_of
from ..models.class_means import ClassMeans
from ..models.joint import text_rows
from ..models.linear import LinearModel
from ..models.weights import Mixture, Weights
from .rejection import Rejecter


def as_classifier(model: LinearModel) -> LinearModel:
    """Return a classifier with the means of the model's classes, and no weights."""
    places = np.flatnonzero(class_flags(model.labels))
    means = model.means
    if means is not None:
        is_ngram = roles_of(model.features)[0]
        is_ngram[model.features.get(TEXT_CONSTANT)] = False
        table = means.table.with_values(means.table.values * is_ngram[means.table.features])
        to_classes = Mixture(len(places), places, np.arange(len(places)), np.ones(len(places)))
        means = ClassMeans(table, means.counts).moved(to_classes)

    ngrams = tuple(each for each in model.schema.extractors if each.KIND == "ngrams")
    return replace(
        model,
        schema=replace(model.schema, structure=MULTICLASS, extractors=ngrams),
        labels=tuple(class_name(model.labels[k]) for k in places.tolist()),
        weights=Weights.zeros(len(model.features), len(places), False),
        means=means,
    )


def as_documents(classifier: LinearModel, data: Dataset) -> Dataset:
    """Return each text's n-grams alone, with its class if the data has one."""
    blank = Dataset.without_features(classifier.schema, data.bounds)
    blank = replace(blank, features=classifier.features, words=data.words)
    for ngrams in classifier.schema.extractors:
        blank = ngrams.added_to(blank, False)

    texts = text_rows(blank)
    if data.targets is None or data.targets.ndim == 1:
        return texts
    classes, names = JOINT.classes(data.targets, data.labels, data.bounds)
    return replace(texts, labels=tuple(names), targets=classes)


class JointRejecter(Rejecter):
    def __init__(self, model: LinearModel, share: float) -> None:
        self._classifier = as_classifier(model)
        super().__init__(self._classifier, share)

    def rejects(self, data: Dataset) -> Flags:
        return super().rejects(as_documents(self._classifier, data))
