"""Reads the linear models of SVM-light and SVM-perf."""

from ..linear import LinearModel
from .building import two_class_model
from .model_text import ModelText


def read(data: bytes, path: str) -> LinearModel:
    text = ModelText(data, path)
    version = text.next_line().rpartition("V")[2]
    text.skip_linear_kernel()
    text.skip(2)  # the highest feature index, and the number of training examples
    n_vectors = text.count_of_vectors()
    threshold = text.number()

    has_comments = not version.startswith("5")  # Version 6 brought them, and a # on every vector.
    indices, values = text.summed_vectors(n_vectors, end_with_hash=has_comments)
    program = "SVM-perf" if version == "6.20" else "SVM-light"
    return two_class_model(program, ["1", "-1"], indices, values, bias=-threshold)
