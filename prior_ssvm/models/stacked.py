"""The paper's `pred`: a target model that has the source model's prediction as a feature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._native.corpus import Corpus
from .._native.names import Names
from .._native.table import Table
from ..data.dataset import Dataset, Flags, Ids
from ..data.sections import Sections, Settings
from . import linear_file
from .linear import LinearModel


def prediction_features(source: LinearModel) -> list[str]:
    return [f"<source>={label}" for label in source.labels]


def with_predictions(data: Dataset, source: LinearModel, threads: int) -> Dataset:
    """Return training data with the source's prediction added to each token's features."""
    features = data.features.copy()
    ids = np.array([features.add(name) for name in prediction_features(source)], np.int32)
    return replace(data, features=features).with_feature(ids[source.predict(data, threads)])


@dataclass(frozen=True, eq=False, kw_only=True)
class StackedModel(LinearModel):
    """The source model shares this model's numbering of features."""

    KIND = "stacked"

    source: LinearModel

    @classmethod
    def of(cls, source: LinearModel, target: LinearModel) -> "StackedModel":
        features = target.features.copy()
        for name in prediction_features(source):
            features.add(name)
        features.ids_of(source.features, True)
        return cls(
            **target.numbered_by(features).__getstate__(), source=source.numbered_by(features)
        )

    @cached_property
    def scores_by_word(self) -> bool:
        has_same_template = self.source.schema.template == self.schema.template
        return has_same_template and self.source.scores_by_word and super().scores_by_word

    def used_features(self) -> Flags:
        used = super().used_features() | self.source.used_features()
        used[self._prediction_ids()] = True
        return used

    def renumbered(self, features: Names, rows: Ids) -> "StackedModel":
        source = self.source.renumbered(features, rows)
        return replace(super().renumbered(features, rows), source=source)

    def _prediction_ids(self) -> Ids:
        return self.features.ids_of(Names(prediction_features(self.source)))

    def decoder_input(self, data: Dataset) -> tuple[Table, Corpus]:
        data = data.numbered_by(self.features)
        predicted = self._prediction_ids()[self.source.predict(replace(data, steering=None))]
        return super().decoder_input(data.with_feature(predicted))


def write(model: StackedModel, threads: int) -> Iterator[bytes]:
    yield from linear_file.write(model, threads)
    yield from linear_file.write_source(model.source, threads)


def read(sections: Sections, settings: Settings) -> StackedModel:
    target = linear_file.read(sections, settings)
    return StackedModel.of(linear_file.read_source(sections, target.schema), target)
