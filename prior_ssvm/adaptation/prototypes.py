"""Seeds from an encoder: each type starts from the mean row of its tokens.

A margin rests on the few hardest tokens, where a mean hears all of them, and B- and I- share it.
With S the covariance within types, type k scores x·v − ½ μ_k·v, where v = (S + λI)⁻¹ μ_k. This is
Fisher's discriminant, brought to a small part of our margin.
"""

import numpy as np

from ..data.dataset import Dataset
from ..data.schema import BIAS
from ..data.tags.schemes import Tagset
from ..models.weights import Weights

_MARGIN = 0.2  # by which its own type leads, at the median token
_MOST_TOKENS = 20_000


def with_prototypes(w0: Weights, data: Dataset, scheme: str | None, loss: float) -> Weights:
    """Return w0 plus the discriminant of the encoder's rows, if the data has those."""
    constant = data.features.get(BIAS)
    encoder = next((each for each in data.schema.extractors if each.KIND == "encoder"), None)
    if encoder is None or constant < 0 or data.unknown is not None:
        return w0

    first_id = data.features.get(encoder.projections[0].names()[0])
    block = next(each for each in data.dense if each.ids[0, 0] == first_id)
    n_labels = len(data.labels)
    types = Tagset(data.labels).type_of + 1 if scheme else np.arange(n_labels)
    step = 1 + data.n_tokens // _MOST_TOKENS
    by_type = _discriminant(block.rows[::step], types[data.gold[::step]], types.max() + 1)

    by_label = by_type[:, types]
    seeds = Weights.from_entries(
        shape=(w0.n_features, n_labels),
        features=np.repeat(np.append(block.ids[0], [constant]), n_labels),
        labels=np.tile(np.arange(n_labels), len(by_label)),
        values=loss * by_label.ravel().round(5),
    )
    return w0.plus(seeds)


def _discriminant(rows: np.ndarray, types: np.ndarray, n_types: int) -> np.ndarray:
    """Return the weights by [dimension, type], with the constants as a last row."""
    is_member = np.equal.outer(types, np.arange(n_types))
    counts = is_member.sum(axis=0)
    means = (is_member.T.astype(np.float32) @ rows) / (counts[:, None] + 1).astype(np.float32)

    deviations = rows - means[types]
    covariance = (deviations.T @ deviations).astype(float) / len(rows)
    covariance[np.diag_indices_from(covariance)] += covariance.diagonal().mean() + 1e-12
    slopes = np.linalg.solve(covariance, means.T)
    constants = -(means.T * slopes).sum(axis=0) / 2

    scores = rows @ slopes.astype(np.float32) + constants
    best_rivals = np.where(is_member | (counts == 0), -np.inf, scores).max(axis=1)
    leads = (scores[is_member] - best_rivals)[types != counts.argmax()]  # O would drown the rest.
    lead = float(np.median(leads)) if len(leads) else 0.0
    return np.vstack([slopes, constants]) * (_MARGIN / lead if lead > 1 else 0)
