"""LIBSVM's linear models of two classes."""

from ..linear import LinearModel
from .building import two_class_model
from .model_text import ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    header = text.keyed_header("SV")
    if text.field(header, "svm_type") not in ("c_svc", "nu_svc"):
        raise text.refuse(f"{header['svm_type'][0]} is not a classifier of two classes")
    if text.field(header, "kernel_type") != "linear":
        raise text.refuse("only linear models can be imported; retrain with ssvm-kernel")
    labels = text.listed_labels(header)
    if len(labels) > 2:
        raise text.refuse("one-against-one voting over more than two classes is not a linear model")
    n_vectors = text.count(0, 1 << 40, text.field(header, "total_sv"))
    rho = text.number(text.field(header, "rho"))
    return two_class_model("LIBSVM", labels, *text.summed_vectors(n_vectors, closed=False), -rho)
