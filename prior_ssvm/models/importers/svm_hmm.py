"""Reads SVM-hmm's models.

Its vector has a block for the runs of labels of each order, from 0, whose first is unused. After a
gap of F + 1 come F weights for each label, and with --e 1 for each pair of labels.
"""

import numpy as np

from ...data.dataset import Offsets, Reals
from ...data.structures import CHAIN
from ..linear import LinearModel
from ..weights import check_size
from .building import Entries, linear_model, numbered_labels
from .model_text import LARGEST_COUNT, ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    text.skip(1)  # the version
    text.skip_linear_kernel()
    size = text.count(1, 1 << 60)
    n_features = text.count(1, LARGEST_COUNT)
    n_labels = text.count(1, CHAIN.most_labels)
    order = text.count(0, 3)
    has_pairs = bool(text.count(0, 1))
    if order > 1 or has_pairs:
        check_size(n_labels, order, path)

    run_shapes = [(n_labels,) * length for length in range(2, order + 2)]
    run_starts = [1 + n_labels]
    for shape in run_shapes:
        run_starts.append(run_starts[-1] + n_labels ** len(shape))
    runs_end = run_starts.pop()
    n_columns = n_labels + n_labels**2 if has_pairs else n_labels
    if size < runs_end + n_columns * n_features:
        raise text.refusal("the model is damaged: its counts need more weights than it has")

    text.skip(1)  # the loss function
    n_vectors = text.count_of_vectors()
    text.skip(1)  # the threshold
    indices, values = text.summed_vectors(n_vectors, end_with_hash=True)

    runs = [
        _dense_block(indices, values, start, shape)
        for start, shape in zip(run_starts, run_shapes, strict=True)
    ]
    columns, features = np.divmod(indices - runs_end - n_features - 1, n_features)
    is_weight = (columns >= 0) & (columns < n_columns)  # -p 2 stores slacks after the weights
    entries = Entries(features + 1, columns, values).where(is_weight)
    return linear_model("SVM-hmm", CHAIN, numbered_labels(n_labels), entries, runs, has_pairs)


def _dense_block(indices: Offsets, values: Reals, start: int, shape: tuple[int, ...]) -> Reals:
    block = np.zeros(shape)
    inside = (indices >= start) & (indices < start + block.size)
    block.flat[indices[inside] - start] = values[inside]
    return block
