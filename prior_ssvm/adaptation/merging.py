"""Joins a fit, which has only the target's features, to the rest of its priors."""

from dataclasses import replace

import numpy as np

from .._native.names import Names
from ..data.dataset import Ids
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights, column_names
from ..models.seeded import SeededWeights
from ..problems.task import Fit
from .initial_weights import InitialWeights


def merge(w0: InitialWeights, fit: Fit) -> LinearModel:
    """Return the fit's model, with the priors' weights for the features that it lacks."""
    features, inherited, fitted_rows = _on_all_features(w0)
    model = replace(fit.model, features=features)
    if w0.is_short:
        seeded = _short_form(w0, inherited, fit, fitted_rows)
        return replace(model, weights=seeded.weights, seeded=seeded)

    n = len(features)
    rows = np.where(fitted_rows < 0, np.arange(n), n + fitted_rows)
    return replace(model, weights=inherited.weights.followed_by(fit.weights).rows(rows))


def _on_all_features(w0: InitialWeights) -> tuple[Names, PriorWeights, Ids]:
    """Return the features of the priors and the target together, the priors' weights on them,
    and each one's row in the fit, or −1."""
    first, *others = w0.inherited.priors
    if all(prior.features is w0.features for prior in w0.inherited.priors):
        return w0.features, w0.inherited, np.arange(len(w0.features), dtype=np.int32)

    features = first.features.copy()
    places = [np.arange(len(features), dtype=np.int32)]
    places += [features.ids_of(prior.features, True) for prior in others]
    target_places = features.ids_of(w0.features, True)
    prior_rows = [_inverse(each, len(features)) for each in places]
    return features, w0.inherited.on_rows(prior_rows), _inverse(target_places, len(features))


def _inverse(places: Ids, size: int) -> Ids:
    inverse = np.full(size, -1, np.int32)
    inverse[places] = np.arange(len(places))
    return inverse


def _short_form(
    w0: InitialWeights, inherited: PriorWeights, fit: Fit, fitted_rows: Ids
) -> SeededWeights:
    """Keep the weights as the priors' table × a mixture + a change."""
    assert fit.change is not None
    mixture = replace(inherited.mixture, transitions=None)
    if w0.scores:
        mixture = mixture.plus(w0.scores.as_mixture(fit.change))

    change = fit.change.rows(fitted_rows).plus(w0.added.rows(fitted_rows))
    change = replace(change, transitions=fit.weights.transitions)
    seeded = SeededWeights(column_names(inherited.priors), inherited.table, mixture, change)
    if not w0.scores and any(prior.short_form() for prior in inherited.priors):
        return seeded.shortened()
    return seeded
