"""Joins a fit, which has only the target's features, to the rest of its priors."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Flags, Ids, Reals
from ..features.standardisation import Standardisation
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights, column_names
from ..models.seeded import SeededWeights
from ..models.statistics import column, statistics_of
from .learnt_seeds import ScoreFeatures
from .stiffness import recorded_counts

_LEAST_SAVING = 50_000  # weights, for which the short form is worth its two sections


def needs_short_form(w0: PriorWeights) -> bool:
    """A sample of the target's rows tells how much longer the seeds would make the table."""
    sample = w0.table.rows(np.flatnonzero(np.diff(w0.table.starts))[:5000])
    growth = len(sample.times(w0.mixture).values) / max(1, len(sample.values)) - 1
    return growth * w0.n_stored > _LEAST_SAVING


def as_in_priors(columns: Standardisation, w0: PriorWeights) -> Standardisation:
    """Overwrite the columns that a prior standardised. The first prior has the last word."""
    for prior, at in reversed(list(zip(w0.priors, w0.rows, strict=True))):
        if prior.statistics and prior.statistics.labels.any():
            noted = prior.statistics.rows(at)
            scales = column(noted, "scale")
            columns.centres[scales > 0] = column(noted, "centre")[scales > 0]
            columns.scales[scales > 0] = scales[scales > 0]
    return columns


def _inverse(places: Ids, size: int) -> Ids:
    inverse = np.full(size, -1, np.int32)
    inverse[places] = np.arange(len(places))
    return inverse


def merged(
    fitted: LinearModel,
    w0: PriorWeights,
    is_change: bool,
    scores: ScoreFeatures | None,
    counts: Reals | None,
    columns: Standardisation | None,
    is_common: Flags,
) -> LinearModel:
    """If is_change, fitted holds w − w0, with any learnt seeds as the weights of scores.

    The target's counts add to the priors', if all have some, and its class means pool with those
    of the priors that are used. Columns keep their standardisation.
    """
    features = w0.priors[0].features.copy()
    places = [np.arange(len(features), dtype=np.int32)]
    places += [features.ids_of(prior.features, True) for prior in w0.priors[1:]]
    own = _inverse(features.ids_of(fitted.features, True), len(features))
    w0, seeded = w0.on_rows([_inverse(at, len(features)) for at in places]), None
    if is_change:
        mixture = replace(w0.mixture, transitions=None)
        if scores:
            mixture = mixture.plus(scores.as_mixture(fitted.weights))
            own[np.isin(own, scores.ids)] = -1
        seeded = SeededWeights(column_names(w0.priors), w0.table, mixture, fitted.weights.rows(own))
        if not scores and any(prior.short_form() for prior in w0.priors):
            seeded = seeded.shortened()
        weights = seeded.weights
    else:
        chosen = np.where(own < 0, np.arange(len(own)), len(own) + own)
        weights = w0.weights.followed_by(fitted.weights).rows(chosen)
    total, recorded = None, [x for x in map(recorded_counts, w0.priors) if x is not None]
    if counts is not None and len(recorded) == len(w0.priors):
        pairs = zip([*recorded, counts], [*w0.rows, own], strict=True)
        total = sum((np.append(each, 0)[at] for each, at in pairs), np.zeros(len(own)))
    every_column = as_in_priors(Standardisation.none(len(own)), w0)
    for whole, part in zip(every_column, columns or (), strict=False):
        whole[own >= 0] = part[own[own >= 0]]
    statistics = statistics_of(weights, total, every_column)
    if means := fitted.means and fitted.means.rows(own):
        for prior, rows in zip(w0.priors, w0.rows, strict=True):
            if w0.scale and (old := prior.means_for(fitted.schema)):
                means = means.plus(old.on(rows, prior.labels, w0.labels))
        means = means.largest(np.append(is_common, False)[own])
    return replace(
        fitted,
        features=features,
        weights=weights,
        seeded=seeded,
        statistics=statistics,
        means=means,
    )
