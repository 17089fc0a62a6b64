"""SVM-hmm's models.

Its vector has a block for the runs of labels of each order, from 0, whose first is unused. After a
gap of F + 1 come F weights for each label, and with --e 1 for each pair of labels.
"""

import numpy as np

from ...data.structures import CHAIN
from ..linear import LinearModel
from ..weights import check_size
from .building import linear_model, numbered_labels
from .model_text import ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    text.skip(1)
    text.linear_kernel()
    size = text.count(1, 1 << 60)
    n_features, k = text.count(1, 1 << 40), text.count(1, CHAIN.most_labels)
    order, has_pairs = text.count(0, 3), text.count(0, 1)
    if order > 1 or has_pairs:
        check_size(k, order, path)
    starts = np.cumsum([1, *(k ** (o + 1) for o in range(order + 1))]).tolist()
    n_columns = k + has_pairs * k * k
    if size < starts[-1] + n_columns * n_features:
        raise text.refuse("the model is damaged: its counts need more weights than it has")
    text.skip(1)
    n_vectors = text.count(1, 1 << 40) - 1
    text.skip(1)
    indices, values = text.summed_vectors(n_vectors, closed=True)
    runs = []
    for o in range(1, order + 1):
        inside = (indices >= starts[o]) & (indices < starts[o + 1])
        runs.append(np.zeros((k,) * (o + 1)))
        runs[-1].flat[indices[inside] - starts[o]] = values[inside]
    columns, features = np.divmod(indices - starts[-1] - n_features - 1, n_features)
    kept = (columns >= 0) & (columns < n_columns)  # -p 2 stores slacks after the weights
    entries = features[kept] + 1, columns[kept], values[kept]
    return linear_model("SVM-hmm", CHAIN, numbered_labels(k), entries, runs, bool(has_pairs))
