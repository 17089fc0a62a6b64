"""Starts each new label as the mix of the priors' labels that its tokens receive."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..models.prior_weights import PriorWeights
from ..models.weights import Mixture


def seeded(w0: PriorWeights, data: Dataset) -> PriorWeights:
    plain, predicted = w0.seeds, w0.source_model(data).predict(data)
    tokens = ~np.isin(data.gold, plain.new) & data.is_known
    seeds = Mixture.of_pairs(plain.n_labels, predicted[tokens], data.gold[tokens])
    old, new = np.append(plain.old, seeds.old), np.append(plain.new, seeds.new)
    return replace(
        w0, seeds=Mixture(plain.n_labels, old, new, np.append(plain.shares, seeds.shares))
    )
