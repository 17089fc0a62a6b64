"""Records how like their nearest class a classifier's own examples are, for --reject."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._native.decoding import emission_scores
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Offsets, Reals
from ..inference.rejection import Centroids, nearest_cosines
from ..models.base import BaseModel
from ..models.linear import LinearModel

_LEAST_EXAMPLES = 10
_MOST_EXAMPLES = 2000
_MOST_CELLS = 2_000_000  # examples × classes
_SHARES = np.arange(101) / 100


def with_likeness(model: LinearModel, data: Dataset, priors: Sequence[BaseModel]) -> LinearModel:
    """Return the model with its percentiles of likeness. A prior's stand for its examples."""
    if not (model.means and model.means.counts.all()):
        return model

    known = np.flatnonzero(data.is_known)
    size = min(_MOST_EXAMPLES, max(200, _MOST_CELLS // len(model.labels)))
    sample = data.take(_some_of(known, size))
    own = _left_out_likeness(model, sample.labelled_by(model.labels))

    parts = []  # of (percentiles, the number of examples that they stand for)
    if len(own):
        n_judged = len(own) * len(known) / len(sample)
        parts.append((_percentiles(own), n_judged))
    shown = {data.labels[k] for k in np.flatnonzero(data.label_counts())}
    for prior in priors:
        means = prior.means_for(model.schema) if isinstance(prior, LinearModel) else None
        if means and isinstance(prior, LinearModel) and prior.likeness:
            parts.append((np.array(prior.likeness), means.counts.sum()))
        elif not shown.issuperset(prior.labels):  # nothing says what the other classes are like
            return model

    if sum(n_examples for _, n_examples in parts) < _LEAST_EXAMPLES:
        return model
    return replace(model, likeness=tuple(_pooled(parts).clip(-1, 1).round(4).tolist()))


def _some_of(examples: Offsets, size: int) -> Offsets:
    if len(examples) <= size:  # which spares a small job the import of np.random
        return examples
    shuffled = np.random.PCG64(0).random_raw(len(examples)).argsort()
    return examples[shuffled[:size]]


def _percentiles(values: Reals) -> Reals:
    """Return Weibull's percentiles. np.quantile would import np.ma, which is slow to load."""
    shares_below = np.arange(1, len(values) + 1) / (len(values) + 1)
    return np.interp(_SHARES, shares_below, np.sort(values))


def _pooled(parts: Sequence[tuple[Reals, float]]) -> Reals:
    """Return the percentiles of a mixture, by adding up its parts' distribution functions."""
    if len(parts) == 1:
        return parts[0][0]
    values = np.unique(np.concatenate([percentiles for percentiles, _ in parts]))
    below = np.zeros(len(values))
    for percentiles, n_examples in parts:
        below += n_examples * np.interp(values, percentiles, np.linspace(0, 1, len(percentiles)))
    return np.interp(_SHARES, below / below[-1], values)


def _left_out_likeness(model: LinearModel, data: Dataset) -> Reals:
    """Return each example's likeness, with the example left out of its own class's mean.

    Without x, its class's sum is nμ − x̂, where x̂ is the part of x that μ has entries for.
    """
    centroids = Centroids(model)
    members = data.gold
    if members.ndim == 1:
        members = np.equal.outer(members, np.arange(len(model.labels)))
    data, norms, products = centroids.compare(data)
    assert data.values is not None

    dense = tuple(replace(block, rows=np.square(block.rows)) for block in data.dense)
    squares = replace(data, values=np.square(data.values), dense=dense)
    entries = centroids.table.with_values(np.ones(len(centroids.table.values))).table()
    own = members * emission_scores(entries, unlabelled_corpus(squares, entries))  # ‖x̂‖²

    n = centroids.counts
    sum_norms = n**2 * centroids.square_norms - 2 * n * members * products + own
    sum_products = np.where(members & (n < 2), 0, n * products - own)
    is_judged = ~members.any(axis=1) | (members & (n > 1)).any(axis=1)
    return nearest_cosines(sum_products, norms, sum_norms)[is_judged]
