"""The linear models of SVM-light and SVM-perf."""

from ..linear import LinearModel
from .building import two_class_model
from .model_text import ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    version = text.next_line().rpartition("V")[2]
    program = "SVM-perf" if version == "6.20" else "SVM-light"
    text.linear_kernel()
    text.skip(2)
    n_vectors, threshold = text.count(1, 1 << 40) - 1, text.number()
    closed = not version.startswith("5")  # version 6 brought comments, and a # on every vector
    return two_class_model(
        program, ["1", "-1"], *text.summed_vectors(n_vectors, closed), -threshold
    )
