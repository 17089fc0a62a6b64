"""The methods that the paper compares its own with. Each has the signature of prior.adapt."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..models.linear import LinearModel
from ..models.stacked import StackedModel, with_predictions
from ..models.weights import Weights
from ..problems.task import Solve
from .initial_weights import InitialWeights, inherited_weights
from .merging import merge
from .setting import Setting
from .target_only import target_only
from .variant import Variant


def union(target: Dataset, setting: Setting, variant: Variant, solve: Solve) -> LinearModel:
    """all: Train on the examples of both domains."""
    return target_only(setting.real_examples(target), setting, variant, solve)


def prediction(target: Dataset, setting: Setting, variant: Variant, solve: Solve) -> LinearModel:
    """pred: Train on the target, with the source model's answer as one more feature."""
    assert setting.prior is not None
    (source_model,) = setting.prior.weights.priors
    data = with_predictions(target, source_model, setting.threads)
    return StackedModel.of(source_model, target_only(data, setting, variant, solve))


def interpolation(target: Dataset, setting: Setting, variant: Variant, solve: Solve) -> LinearModel:
    """lin-int: Return λ × the source model + (1 − λ) × a model of the target."""
    assert variant.source_share is not None
    zeros = setting.objective.zeros(target)
    fit = solve(setting.objective.task(target, zeros))

    source = inherited_weights(target, setting, Variant(prior_scale=variant.source_share))
    blend = source.weights.plus(fit.weights, 1 - variant.source_share)
    w0 = InitialWeights(target.features, source, zeros, scores=None, is_short=False)
    return merge(w0, fit._replace(weights=blend))


def augmentation(target: Dataset, setting: Setting, variant: Variant, solve: Solve) -> LinearModel:
    """augment (Daumé 2007): Give each feature a shared copy, and a copy for its domain.

    Feature f of F has its shared copy at f, the target's at F + f and the source's at 2F + f.
    Transitions are only shared.
    """
    both = setting.real_examples(target)
    n_features = len(both.features)
    ids = np.repeat(both.ids, 2)
    copies = ids[1::2]
    copies += n_features
    copies[len(target.ids) :] += n_features
    values = None if both.values is None else np.repeat(both.values, 2)
    augmented = replace(both, starts=2 * both.starts, ids=ids, values=values)

    w0 = Weights.zeros(3 * n_features, len(both.labels), setting.objective.has_transitions)
    fit = solve(setting.objective.task(augmented, w0))

    shared = fit.weights.rows(np.arange(n_features))
    own = fit.weights.rows(np.arange(n_features, 2 * n_features))
    own = replace(own, transitions=None)
    if own.history:
        own = replace(own, history=replace(own.history, runs=()))
    return fit.task.model(shared.plus(own))
