"""What a model remembers of its training data and its priors', for when it becomes a prior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..adaptation.coordinates import as_in_priors, standardisation
from ..adaptation.setting import Setting
from ..adaptation.variant import Variant
from ..data.dataset import Dataset, Ids, Offsets, Reals
from ..features.standardisation import Standardisation
from ..models.class_means import common_features
from ..models.linear import LinearModel
from ..models.statistics import statistics_of
from .config import Config
from .structures import rules_for


def with_memory(
    model: LinearModel, target: Dataset, setting: Setting, variant: Variant, config: Config
) -> LinearModel:
    """Return the model with its features' counts and scales, and its classes' means."""
    if model.KIND != LinearModel.KIND:  # it can never be a prior
        return model
    data = setting.real_examples(target)
    priors = setting.priors
    data_rows = _rows_in(data, model)
    prior_rows = [prior.features.ids_of(model.features) for prior in priors]

    columns = None
    if config.standardise or priors:
        columns = as_in_priors(Standardisation.none(len(model.features)), priors, prior_rows)
        if config.standardise:
            _take_own_columns(columns, data, data_rows, setting)

    own_counts = data.feature_counts()
    counts = _counts(own_counts, data_rows, priors, prior_rows) if config.counts else None
    if counts is not None or columns is not None:
        model = replace(model, statistics=statistics_of(model.weights, counts, columns))
    if not config.counts:
        return model

    means = rules_for(data).means(data)
    if data.features is not model.features:
        means = means.rows(data_rows)
    for prior, rows in zip(priors, prior_rows, strict=True):
        old = prior.means_for(model.schema)
        if old and variant.prior_scale:
            means = means.plus(old.on(rows, prior.labels, model.labels))
    is_common = np.append(common_features(data, own_counts), False)[data_rows]
    return replace(model, means=means.largest(is_common))


def _take_own_columns(
    columns: Standardisation, data: Dataset, data_rows: Ids, setting: Setting
) -> None:
    """Overwrite the centres and scales of the features that the data has."""
    own = standardisation(data, setting.prior.weights if setting.prior else None)
    is_own = data_rows >= 0
    columns.centres[is_own] = own.centres[data_rows[is_own]]
    columns.scales[is_own] = own.scales[data_rows[is_own]]


def _rows_in(data: Dataset, model: LinearModel) -> Ids:
    """Return the data's id of each of the model's features, or −1."""
    if data.features is model.features:
        return np.arange(len(data.features), dtype=np.int32)
    return data.features.ids_of(model.features)


def _counts(
    own: Offsets, data_rows: Ids, priors: Sequence[LinearModel], prior_rows: Sequence[Ids]
) -> Reals | None:
    """Add the data's count of each feature to the priors', if all of them keep counts."""
    total = np.append(own, 0.0)[data_rows]
    for prior, rows in zip(priors, prior_rows, strict=True):
        from ..adaptation.stiffness import recorded_counts

        recorded = recorded_counts(prior)
        if recorded is None:
            return None
        total += np.append(recorded, 0)[rows]
    return total
