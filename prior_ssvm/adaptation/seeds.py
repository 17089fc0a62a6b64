"""Starts each new label as the mix of the priors' labels that its tokens receive."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..data.structures import nested
from ..models.nested import INSIDE_SHARE
from ..models.prior_weights import PriorWeights
from ..models.weights import Mixture

_OLD_TYPES = 0.3  # their share in the seed of a nested type


def seeded(w0: PriorWeights, data: Dataset) -> PriorWeights:
    """Return the weights with a seed for each label of the data that the priors lack."""
    predicted = w0.source_model(data).predict(data)
    is_new = ~np.isin(data.gold, w0.seeds.new) & data.is_known
    return _with(w0, Mixture.of_pairs(len(w0.labels), predicted[is_new], data.gold[is_new]))


def _with(w0: PriorWeights, seeds: Mixture) -> PriorWeights:
    by_name = w0.seeds
    both = Mixture(
        by_name.n_labels,
        np.append(by_name.old, seeds.old),
        np.append(by_name.new, seeds.new),
        np.append(by_name.shares, seeds.shares),
    )
    return replace(w0, seeds=both)


def with_nested_seeds(w0: PriorWeights) -> PriorWeights:
    """Give a new type's spans a share of the mean score that the old types give them.

    An outer span gives up its tokens' scores for O, so the rest of the seed pays those back. With
    zero weights, a new type would win wherever O scores below 0.
    """
    old_types = nested.types_of(w0.known)
    of_outside = {"first": 1, "inside": 1 / INSIDE_SHARE, "last": 1, "only": -1}
    of_outside |= {f"inner-{role}": -share for role, share in of_outside.items()}

    origins: dict[str, dict[str, float]] = {}
    for label in w0.labels:
        role = label.partition(":")[0]
        origins[label] = {}
        if label not in w0.known:
            origins[label] = {f"{role}:{x}": _OLD_TYPES / len(old_types) for x in old_types}
            origins[label][nested.OUTSIDE] = (1 - _OLD_TYPES) * of_outside[role]
    return _with(w0, Mixture.by_name(w0.known, w0.labels, origins))
