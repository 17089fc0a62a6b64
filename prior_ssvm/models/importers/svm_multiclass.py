"""Reads SVM-multiclass's linear models, whose vector has a block of weights for each class."""

import numpy as np

from ...data.structures import MULTICLASS
from ..linear import LinearModel
from .building import Entries, linear_model, numbered_labels
from .model_text import LARGEST_COUNT, ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    text.skip(1)  # the version
    n_labels = text.count(1, MULTICLASS.most_labels)
    n_features = text.count(1, LARGEST_COUNT)
    has_squared_loss = text.count(0, 1)
    text.skip_linear_kernel()
    text.skip(2)  # the highest feature index, and the number of training examples
    n_vectors = text.count_of_vectors()
    text.skip(1)  # the threshold
    indices, values = text.summed_vectors(n_vectors, end_with_hash=True)

    columns, features = np.divmod(indices - 1, n_features)
    is_weight = (columns >= 0) & (columns < n_labels)  # -p 2 stores slacks after the weights
    entries = Entries(features + 1, columns, values).where(is_weight)

    labels = numbered_labels(n_labels)
    loss_scale = 1.0 if has_squared_loss else None  # -l 1 has no single margin; its smallest is 1
    return linear_model("SVM-multiclass", MULTICLASS, labels, entries, loss_scale=loss_scale)
