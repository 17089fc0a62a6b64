"""Several priors as one: on common features and labels, w0 = Σ ρ_k w_k."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Ids, Reals
from ..models.prior_weights import PriorWeights

_MOST_TOKENS = 20_000  # to fit the shares on
_RIDGE = 4.0  # on the shares of scores of unit size; it evens out priors that say the same


def with_shares(w0: PriorWeights, data: Dataset, given: tuple[float, ...]) -> PriorWeights:
    """Return w0 with the shares that are given, or else with those that suit the data."""
    if given:
        return replace(w0, shares=given)
    if len(w0.priors) == 1:
        return replace(w0, shares=(1.0,))
    return replace(w0, shares=_shares_for(w0, data))


def _shares_for(w0: PriorWeights, data: Dataset) -> tuple[float, ...]:
    n_priors = len(w0.priors)
    gold = data.labelled_by(w0.known).gold
    each_alone = (
        replace(w0, shares=tuple(shares)).source_model(data) for shares in np.eye(n_priors).tolist()
    )
    if gold.ndim == 2:  # Each label of a set is a choice between two classes.
        scores = [np.outer(model.scores(data), [0, 1]) for model in each_alone]
        return _fitted_shares(scores, gold.ravel().astype(np.int32))

    is_usable = (gold >= 0) & data.is_known
    if not is_usable.any():
        return (round(1 / n_priors, 2),) * n_priors
    return _fitted_shares([model.scores(data)[is_usable] for model in each_alone], gold[is_usable])


def _fitted_shares(scores: Sequence[Reals], gold: Ids) -> tuple[float, ...]:
    """Return ρ, from each prior's [token, label] scores on examples that none of them has seen.

    A prior that adds nothing to the others gets none. The shares add up to 1.
    """
    step = 1 + len(gold) // _MOST_TOKENS
    stack = np.stack([each[::step] for each in scores])
    stack -= stack.mean(axis=2, keepdims=True)
    sizes = np.sqrt(np.square(stack).mean(axis=(1, 2))) + 1e-300
    stack /= sizes[:, None, None]

    shares = _least_log_loss(stack, gold[::step]) / sizes
    return tuple(np.round(shares / (shares.sum() or 1), 2).tolist())


def _least_log_loss(scores: Reals, gold: Ids) -> Reals:
    """Minimise the log loss of softmax(Σ ρ_k scores[k]) over ρ ≥ 0, by Newton steps on each ρ_k."""
    gold_scores = scores[:, np.arange(len(gold)), gold].sum(axis=1)
    shares = np.zeros(len(scores))
    blend = np.zeros(scores.shape[1:])
    for _ in range(30):
        before = shares.copy()
        for k, own in enumerate(scores):
            probabilities = np.exp(blend - blend.max(axis=1, keepdims=True))
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            means = (probabilities * own).sum(axis=1)
            slope = means.sum() - gold_scores[k] + _RIDGE * shares[k]
            curvature = (probabilities * np.square(own)).sum() - np.square(means).sum() + _RIDGE

            change = max(-shares[k], float(np.clip(-slope / curvature, -0.5, 0.5)))
            shares[k] += change
            blend += change * own
        if np.abs(shares - before).max() < 1e-3:
            break
    return shares
