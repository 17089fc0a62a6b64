"""LIBLINEAR's classifiers."""

import numpy as np

from ...data.structures import MULTICLASS
from ..linear import LinearModel
from .building import MARGIN, linear_model, two_class_model, with_precedence
from .model_text import ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    header = text.keyed_header("w")
    solver = text.field(header, "solver_type")
    if "SVR" in solver or "ONECLASS" in solver:
        raise text.refuse(f"{solver} is not a classifier of two or more classes")
    labels = text.listed_labels(header)
    n_features = text.count(0, 1 << 40, text.field(header, "nr_feature"))
    bias = text.number(text.field(header, "bias"))
    width = 1 if len(labels) == 2 and solver != "MCSVM_CS" else len(labels)
    lines = text.body()
    text.check_count(len(lines), n_features + (bias >= 0), "rows")
    rows = []
    for line in lines:
        text.line += 1
        rows.append([text.number(word) for word in line.decode(errors="replace").split()])
        if len(rows[-1]) != width:
            raise text.refuse(f"expected {width} weights, found {len(rows[-1])}")
    matrix, indices = np.array(rows).reshape(-1, width), np.arange(1, len(rows) + 1)
    if bias >= 0:
        matrix[-1] *= bias
        indices[-1] = -1
    if width == 1:
        return two_class_model("LIBLINEAR", labels, indices, matrix[:, 0], 0)
    # One-against-rest scores aim at +1 and −1, a difference of 2; Crammer-Singer's at 1.
    matrix *= MARGIN if solver == "MCSVM_CS" else MARGIN / 2
    features, columns = np.nonzero(matrix)
    entries = indices[features], columns, matrix[features, columns]
    model = linear_model("LIBLINEAR", MULTICLASS, labels, entries)
    # With two classes LIBLINEAR goes by the sign of the first column, and the second mirrors it.
    return with_precedence(model, labels[::-1] if len(labels) == 2 else labels)
