"""What one fit is about: data, the weights to stay near, and the cost of an error."""

from dataclasses import dataclass

from ..data.dataset import Dataset, Flags
from ..models.linear import LinearModel
from ..models.weights import Weights
from .chain import ChainProblem
from .problem import Problem


@dataclass(frozen=True, eq=False)
class Task:
    """The data and the weights share one numbering of features and labels."""

    data: Dataset
    start: Weights  # w0
    loss_scale: float
    scheme: str | None = None
    allowed: Flags | None = None  # the labels that unknown tokens may have

    def problem(self, threads: int) -> Problem:
        return ChainProblem(self.data, self.start, self.loss_scale, threads, self.allowed)

    def model(self, weights: Weights) -> LinearModel:
        data = self.data
        return LinearModel(
            schema=data.schema,
            labels=data.labels,
            features=data.features,
            scheme=self.scheme,
            weights=weights,
            loss_scale=self.loss_scale,
        )

    def scaled_c(self) -> float:
        """C/n in proportion to loss/‖x‖², so that rescaling features or loss changes nothing."""
        factor = 5 if self.data.schema.structure == "chain" else 1
        c = factor * len(self.data) * self.loss_scale / (self.data.mean_square_norm() or 1)
        return two_digits(min(max(c, 1e-30), 1e30))


def two_digits(value: float) -> float:
    return float(f"{value:.2g}")
