"""What one fit is about: data, the weights to stay near, and the cost of an error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Flags, Reals
from ..data.structures import MULTILABEL
from ..features.standardisation import Standardisation, with_columns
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
    saves_change: bool = False  # whether w − w0 is what a model will hold, and so what is rounded
    n_copies: int = 0  # the last examples, which only repeat others in another letter case

    @property
    def n_examples(self) -> int:
        return len(self.data) - self.n_copies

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
        """Return weights as the solver sees them: scaled, and barred from forbidden transitions."""
        if self.coordinates:
            weights = self.coordinates.forward(weights)
        limits = self.limits if self.legal_rivals else None
        if limits is None or weights.transitions is None:
            return weights
        barriers = _BARRIER * self.loss_scale * ~limits[1]
        return replace(weights, transitions=weights.transitions - barriers)

    def backward(self, change: Weights) -> Weights:
        """Return a change of the solver's weights in the data's own coordinates."""
        return self.coordinates.backward(change) if self.coordinates else change

    def transformed(self) -> "Task":
        data = self.coordinates.of_data(self.data) if self.coordinates else self.data
        w0 = self.forward(self.w0)
        return replace(self, data=data, w0=w0, coordinates=None, legal_rivals=False)

    def with_features(self, names: Sequence[str], values: Reals) -> "Task":
        """Give each token further features, which are numbered last and start at zero."""
        n_features = len(self.data.features)
        features = self.data.features.copy()
        ids = features.ids_of(Names(names), True)
        data = with_columns(replace(self.data, features=features), ids, values)
        w0 = self.w0.rows(np.append(np.arange(n_features), np.full(len(names), -1)))

        coordinates = self.coordinates
        if coordinates:
            centres = np.append(coordinates.columns.centres, np.zeros(len(names)))
            scales = np.append(coordinates.columns.scales, np.ones(len(names)))
            coordinates = replace(coordinates, columns=Standardisation(centres, scales))
        return replace(self, data=data, w0=w0, coordinates=coordinates)

    def problem(self, threads: int) -> Problem:
        """Return the solver's view of the task, which must have been transformed already."""
        assert not self.is_transformed
        common = self.data, self.w0, self.loss_scale, threads
        structure = self.data.schema.structure
        if structure.has_own_search:
            module = import_module(f".{structure.name}", __package__)
            return module.PROBLEM(*common, self.allowed, self.limits)

        if structure is MULTILABEL:
            from .multilabel import MultilabelProblem

            # An open label is still learnt from the examples that have it.
            is_open = None if self.allowed is None else self.allowed & ~self.data.gold
            return MultilabelProblem(*common, is_open)

        if self.formulation.is_plain:
            return ChainProblem(*common, self.allowed, self.losses)
        from .general_chain import GeneralChainProblem  # its native modules would slow every start

        return GeneralChainProblem(self.formulation, *common, self.allowed, self.losses)

    def model(self, weights: Weights) -> LinearModel:
        data = self.data
        return LinearModel(
            schema=data.schema,
            labels=data.labels,
            features=data.features,
            scheme=self.scheme,
            weights=weights,
            loss_scale=self.loss_scale,
            margin=None if self.margin == self.loss_scale else self.margin,
            constraints=self.constraints,
        )


class Fit(NamedTuple):
    task: Task
    weights: Weights
    change: Weights | None = None  # w − w0, which is there if the task saves it

    @property
    def model(self) -> LinearModel:
        return self.task.model(self.weights)


Solve = Callable[[Task], Fit]


def two_digits(value: float) -> float:
    return float(f"{value:.2g}")
