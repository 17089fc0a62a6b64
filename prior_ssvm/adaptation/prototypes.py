"""Seeds from an encoder: each type starts from the mean row of its tokens.

A margin rests on the few hardest tokens, where a mean hears all of them, and B- and I- share it.
With S the covariance within types, type k scores x·v − ½ μ_k·v, where v = (S + λI)⁻¹ μ_k. This is
Fisher's discriminant, brought to a small part of our margin.
"""

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset
from ..data.schema import BIAS
from ..data.tags.schemes import Tagset
from ..models.weights import Weights

_MARGIN = 0.2  # by which its own type leads, at the median token
_MOST_TOKENS = 20_000


def _discriminant(rows: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """[dimension, group], with the constants as a last row."""
    members = np.equal.outer(groups, np.arange(n_groups))
    counts = members.sum(axis=0)
    means = (members.T.astype(np.float32) @ rows) / (counts[:, None] + 1).astype(np.float32)
    spread = rows - means[groups]
    within = (spread.T @ spread).astype(float) / len(rows)
    within[np.diag_indices_from(within)] += within.diagonal().mean() + 1e-12
    slopes = np.linalg.solve(within, means.T)
    constants = -(means.T * slopes).sum(axis=0) / 2
    scores = rows @ slopes.astype(np.float32) + constants
    leads = scores[members] - np.where(members | (counts == 0), -np.inf, scores).max(axis=1)
    leads = leads[groups != counts.argmax()]  # O would drown the rest
    lead = float(np.median(leads)) if len(leads) else 0.0
    return np.vstack([slopes, constants]) * (_MARGIN / lead if lead > 1 else 0)


def with_prototypes(w0: Weights, data: Dataset, scheme: str | None, loss: float) -> Weights:
    """Without an encoder, there is nothing to add."""
    constant = data.features.get(BIAS)
    encoder = next((each for each in data.schema.extractors if each.KIND == "encoder"), None)
    if encoder is None or constant < 0 or data.unknown is not None:
        return w0
    first = data.features.ids_of(Names(encoder.projections[0].names()[:1]))[0]
    block, k = next(each for each in data.dense if each.ids[0, 0] == first), len(data.labels)
    types = Tagset(data.labels).type_of + 1 if scheme else np.arange(k)
    step = 1 + data.n_tokens // _MOST_TOKENS
    table = _discriminant(block.rows[::step], types[data.gold[::step]], types.max() + 1)[:, types]
    seeds = Weights.from_entries(
        (w0.n_features, k),
        np.repeat(np.append(block.ids[0], constant), k),
        np.tile(np.arange(k), len(table)),
        loss * table.ravel().round(5),
    )
    return w0.plus(seeds)
