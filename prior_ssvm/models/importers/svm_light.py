"""The linear models of SVM-light and SVM-perf."""

from ...data.blocks import Block
from ..linear import LinearModel
from .building import two_class_model
from .model_text import ModelText


def read(blocks: list[Block], path: str) -> LinearModel:
    text = ModelText(blocks, path)
    program = "SVM-perf" if text.next_line().endswith("V6.20") else "SVM-light"
    text.linear_kernel()
    text.skip(2)
    n_vectors, threshold = text.count(1, 1 << 40) - 1, text.number()
    return two_class_model(
        program, ["1", "-1"], *text.summed_vectors(n_vectors, closed=True), -threshold
    )
