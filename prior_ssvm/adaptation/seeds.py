"""Starts each new label as the mix of the priors' labels that its tokens receive."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..models.prior_weights import PriorWeights
from ..models.weights import Mixture


def seeded(w0: PriorWeights, data: Dataset) -> PriorWeights:
    """Return the weights with a seed for each label of the data that the priors lack."""
    by_name = w0.seeds
    predicted = w0.source_model(data).predict(data)
    is_new = ~np.isin(data.gold, by_name.new) & data.is_known
    seeds = Mixture.of_pairs(by_name.n_labels, predicted[is_new], data.gold[is_new])

    both = Mixture(
        by_name.n_labels,
        np.append(by_name.old, seeds.old),
        np.append(by_name.new, seeds.new),
        np.append(by_name.shares, seeds.shares),
    )
    return replace(w0, seeds=both)
