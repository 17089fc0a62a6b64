"""Reads LIBLINEAR's classifiers."""

import numpy as np

from ...data.dataset import Reals
from ...data.structures import MULTICLASS
from ..linear import LinearModel
from .building import BIAS_INDEX, MARGIN, Entries, linear_model, two_class_model, with_precedence
from .model_text import LARGEST_COUNT, ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    header = text.keyed_header("w")
    solver = text.field(header, "solver_type")
    if "SVR" in solver or "ONECLASS" in solver:
        raise text.refusal(f"{solver} is not a classifier of two or more classes")
    labels = text.listed_labels(header)
    n_features = text.count(0, LARGEST_COUNT, text.field(header, "nr_feature"))
    bias = text.number(text.field(header, "bias"))  # the value of a last feature, unless negative

    is_crammer_singer = solver == "MCSVM_CS"
    n_columns = 1 if len(labels) == 2 and not is_crammer_singer else len(labels)
    n_rows = n_features + 1 if bias >= 0 else n_features
    matrix = _read_matrix(text, n_rows, n_columns)
    indices = np.arange(1, n_rows + 1)
    if bias >= 0:
        matrix[-1] *= bias
        indices[-1] = BIAS_INDEX
    if n_columns == 1:
        return two_class_model("LIBLINEAR", labels, indices, matrix[:, 0], bias=0)

    # One-against-rest scores aim at +1 and −1, a difference of 2; Crammer-Singer's at 1.
    matrix *= MARGIN if is_crammer_singer else MARGIN / 2
    rows, columns = np.nonzero(matrix)
    entries = Entries(indices[rows], columns, matrix[rows, columns])
    model = linear_model("LIBLINEAR", MULTICLASS, labels, entries)

    # With two classes LIBLINEAR goes by the sign of the first column, and the second mirrors it.
    return with_precedence(model, labels[::-1] if len(labels) == 2 else labels)


def _read_matrix(text: ModelText, n_rows: int, n_columns: int) -> Reals:
    lines = text.body()
    text.check_count(len(lines), n_rows, "rows")

    rows = []
    for line in lines:
        text.line += 1
        row = [text.number(word) for word in line.decode(errors="replace").split()]
        if len(row) != n_columns:
            raise text.refusal(f"expected {n_columns} weights, found {len(row)}")
        rows.append(row)
    return np.array(rows).reshape(-1, n_columns)
