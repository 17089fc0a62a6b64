"""SVM-multiclass's linear models."""

import numpy as np

from ...data.structures import MULTICLASS
from ..linear import LinearModel
from .building import linear_model, numbered_labels
from .model_text import ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    text.skip(1)
    k, n_features = text.count(1, MULTICLASS.most_labels), text.count(1, 1 << 40)
    squared_loss = text.count(0, 1)  # -l 1 has no single margin; its smallest is 1
    text.linear_kernel()
    text.skip(2)
    n_vectors = text.count(1, 1 << 40) - 1
    text.skip(1)
    indices, values = text.summed_vectors(n_vectors, closed=True)
    labels, features = np.divmod(indices - 1, n_features)
    kept = (labels >= 0) & (labels < k)  # -p 2 stores slacks after the weights
    entries = features[kept] + 1, labels[kept], values[kept]
    return linear_model(
        "SVM-multiclass",
        MULTICLASS,
        numbered_labels(k),
        entries,
        loss_scale=1.0 if squared_loss else None,
    )
