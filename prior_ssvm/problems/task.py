"""What one fit is about: data, the weights to stay near, and the cost of an error."""

from dataclasses import dataclass, field, replace

from ..data.dataset import Dataset, Flags, Reals
from ..data.structures import MULTILABEL
from ..models.constraints import Constraints, Limits
from ..models.linear import LinearModel
from ..models.weights import Weights
from .chain import ChainProblem
from .coordinates import Coordinates
from .formulation import Formulation
from .problem import Problem

_BARRIER = 100  # errors; no rival that is worth one is ever the most violated


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """The data and the weights share one numbering of features and labels."""

    data: Dataset
    w0: Weights
    loss_scale: float
    scheme: str | None = None
    allowed: Flags | None = None  # the labels that unknown tokens may have
    losses: Reals | None = None  # [gold, other], times the loss scale; None if all errors cost 1
    constraints: Constraints | None = None  # on predictions
    coordinates: Coordinates | None = None  # in which the penalty is ½‖w − w0‖²
    formulation: Formulation = field(default_factory=Formulation)
    legal_rivals: bool = False  # whether gold need beat only what the constraints let through

    @property
    def is_transformed(self) -> bool:
        return self.coordinates is not None or self.legal_rivals

    @property
    def limits(self) -> Limits | None:
        if self.constraints is None or self.scheme is None:
            return None
        return self.constraints.limits(self.data.labels, self.scheme)

    @property
    def margin(self) -> float:
        return self.formulation.margin(self.loss_scale)

    def forward(self, weights: Weights) -> Weights:
        """As the solver sees them: scaled, and with a barrier on each forbidden transition."""
        weights = self.coordinates.forward(weights) if self.coordinates else weights
        limits = self.limits if self.legal_rivals else None
        if limits is None or weights.transitions is None:
            return weights
        barriers = _BARRIER * self.loss_scale * ~limits[1]
        return replace(weights, transitions=weights.transitions - barriers)

    def transformed(self) -> "Task":
        data = self.coordinates.of_data(self.data) if self.coordinates else self.data
        w0 = self.forward(self.w0)
        return replace(self, data=data, w0=w0, coordinates=None, legal_rivals=False)

    def problem(self, threads: int) -> Problem:
        assert not self.is_transformed
        parts = self.data, self.w0, self.loss_scale, threads, self.allowed, self.losses
        if self.data.schema.structure is MULTILABEL:
            from .multilabel import MultilabelProblem

            return MultilabelProblem(*parts[:5])
        if self.formulation.is_plain:
            return ChainProblem(*parts)
        from .general_chain import GeneralChainProblem  # its native modules would slow every start

        return GeneralChainProblem(self.formulation, *parts)

    def model(self, weights: Weights) -> LinearModel:
        data, margin = self.data, self.margin
        return LinearModel(
            schema=data.schema,
            labels=data.labels,
            features=data.features,
            scheme=self.scheme,
            weights=weights,
            loss_scale=self.loss_scale,
            margin=None if margin == self.loss_scale else margin,
            constraints=self.constraints,
        )

    def scaled_c(self) -> float:
        """C/n in proportion to loss/‖x‖², so that rescaling features or loss changes nothing."""
        data = self.coordinates.of_data(self.data) if self.coordinates else self.data
        factor = self.data.schema.structure.c_factor
        c = factor * len(self.data) * self.loss_scale / (data.mean_square_norm() or 1)
        c *= self.formulation.c_factor(self.loss_scale)
        return two_digits(min(max(c, 1e-30), 1e30))


def two_digits(value: float) -> float:
    return float(f"{value:.2g}")
