"""Kernel functions, and data made ready for them."""

from dataclasses import dataclass

import numpy as np

from .._native.basis import KINDS, Basis, Expansion, square_norms
from .._native.corpus import Corpus
from .._native.stop import Stop
from ..data.dataset import Dataset, Ids, Offsets, Reals
from ..system.errors import OptionError

PARAMETERS = {
    "linear": (),
    "polynomial": ("degree", "scale", "offset"),  # (scale a·b + offset)^degree
    "rbf": ("gamma",),  # exp(−gamma ‖a − b‖²)
    "tanh": ("scale", "offset"),  # tanh(scale a·b + offset)
    "spectrum": (),  # a·b / (‖a‖ ‖b‖) over counts of k-mers
}


@dataclass(frozen=True)
class Kernel:
    """A kernel function and its parameters, whose defaults are svm_learn's."""

    kind: str = "linear"
    degree: int = 3
    gamma: float = 1.0
    scale: float = 1.0
    offset: float = 1.0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise OptionError(f"the kernel must be one of {', '.join(KINDS)}")
        if not (
            1 <= self.degree <= 100
            and 0 < self.gamma <= 1e30
            and abs(self.scale) + abs(self.offset) <= 1e31
        ):
            raise OptionError(
                "the degree must be from 1 to 100, gamma positive, and the rest finite"
            )

    def parameters(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in PARAMETERS[self.kind]}


class Points:
    """A Dataset's examples and their square norms, as the native kernel code takes them."""

    def __init__(self, data: Dataset) -> None:
        n_features = len(data.features) + 1  # The last stands for unknown ones.
        self.corpus = Corpus(data.starts, data.ids, data.values, data.bounds, n_features, 1)
        self.norms = square_norms(self.corpus)

    def basis(self, examples: Offsets, kernel: Kernel) -> Basis:
        return Basis(self.corpus, examples, self.norms, kernel)

    def add_expansion(
        self,
        out: Reals,
        examples: Offsets,
        basis: Basis,
        coefficients: tuple[Offsets, Ids, Reals],
        threads: int,
        stop: Stop | None = None,
    ) -> None:
        """Add Σ_j K(examples[i], basis[j]) coefficients[j, k] to out[i, k]."""
        Expansion(basis, *coefficients, self.corpus, examples, self.norms, out, threads, stop).add()

    def times(
        self,
        examples: Offsets,
        others: Offsets,
        beta: Reals,
        kernel: Kernel,
        threads: int,
        stop: Stop,
    ) -> Reals:
        """Return K[examples, others] @ beta."""
        out = np.zeros((len(examples), 1))
        column = np.arange(len(others) + 1), np.zeros(len(others), np.int32), beta
        self.add_expansion(out, examples, self.basis(others, kernel), column, threads, stop)
        return out[:, 0]
