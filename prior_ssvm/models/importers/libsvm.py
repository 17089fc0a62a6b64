"""Reads LIBSVM's linear models of two classes."""

from ..linear import LinearModel
from .building import two_class_model
from .model_text import LARGEST_COUNT, NOT_LINEAR, ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    header = text.keyed_header("SV")
    svm_type = text.field(header, "svm_type")
    if svm_type not in ("c_svc", "nu_svc"):
        raise text.refusal(f"{svm_type} is not a classifier of two classes")
    if text.field(header, "kernel_type") != "linear":
        raise text.refusal(NOT_LINEAR)
    labels = text.listed_labels(header)
    if len(labels) > 2:
        cause = "one-against-one voting over more than two classes is not a linear model"
        raise text.refusal(cause)

    n_vectors = text.count(0, LARGEST_COUNT, text.field(header, "total_sv"))
    rho = text.number(text.field(header, "rho"))
    indices, values = text.summed_vectors(n_vectors, end_with_hash=False)
    return two_class_model("LIBSVM", labels, indices, values, bias=-rho)
