"""SVM-hmm's models."""

import numpy as np

from ...data import limits
from ...data.blocks import Block
from ..linear import LinearModel
from .building import linear_model, numbered_labels
from .model_text import ModelText


def read(blocks: list[Block], path: str) -> LinearModel:
    text = ModelText(blocks, path)
    text.skip(1)
    text.linear_kernel()
    text.skip(1)
    n_features, k = text.count(1, 1 << 40), text.count(1, limits.LABELS["chain"])
    order = text.count(0, 3)
    if order > 1:
        raise text.refuse(f"transitions of order {order} (--t {order}) cannot be represented")
    if text.count(0, 1):
        raise text.refuse(
            "emissions that depend on the previous label (--e 1) cannot be represented"
        )
    text.skip(1)
    n_vectors = text.count(1, 1 << 40) - 1
    text.skip(1)
    indices, values = text.summed_vectors(n_vectors, closed=True)
    # Counting from 1, p → y is at p·K + y, and (y, f) is at base + y·F + f.
    base = k + order * k * k + 1
    transitions = None
    if order:
        edge = (indices > k) & (indices < base)
        transitions = (
            np.bincount(indices[edge] - k - 1, values[edge], k * k).reshape(k, k).astype(float)
        )
    labels, features = np.divmod(indices - base - n_features - 1, n_features)
    kept = (labels >= 0) & (labels < k)
    return linear_model(
        "SVM-hmm",
        "chain",
        numbered_labels(k),
        (features[kept] + 1, labels[kept], values[kept]),
        transitions,
    )
