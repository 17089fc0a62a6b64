"""The terms of the objective that are the same for every candidate and every fold."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..data.dataset import Dataset, Flags
from ..models.constraints import Constraints
from ..models.weights import Weights
from ..problems.coordinates import Coordinates
from ..problems.formulation import Formulation
from ..problems.task import Task
from .class_weights import ClassWeight, label_weights
from .unknown_labels import open_labels

if TYPE_CHECKING:
    from .case_copies import CaseCopies


@dataclass(frozen=True, kw_only=True)
class Objective:
    formulation: Formulation
    loss_scale: float
    has_transitions: bool
    scheme: str | None = None
    constraints: Constraints | None = None  # before the data adds its own exceptions
    legal_rivals: bool = False
    standardise: bool = False
    class_weight: ClassWeight | None = None
    complete_types: tuple[str, ...] = ()
    case_copies: "CaseCopies | None" = None

    @property
    def margin(self) -> float:
        return self.formulation.margin(self.loss_scale)

    def zeros(self, data: Dataset) -> Weights:
        """Return zero weights for the data's features and labels."""
        return Weights.zeros(len(data.features), len(data.labels), self.has_transitions)

    def open_labels(self, data: Dataset) -> Flags | None:
        """Flag the labels that cost nothing where the data is silent."""
        return open_labels(data, self.complete_types)

    def task(self, data: Dataset, w0: Weights, coordinates: Coordinates | None = None) -> Task:
        """Return the task of fitting the data while staying near w0."""
        constraints = None
        if self.constraints and self.scheme:
            constraints = self.constraints.allowing(data, self.scheme)

        losses = None
        if self.class_weight:
            weights = label_weights(data, self.class_weight)
            costs, losses = data.schema.structure.weighted(weights, data.gold)
            if costs is not None:
                data = replace(data, costs=costs if data.costs is None else costs * data.costs)

        n_examples = len(data)
        if self.case_copies:
            data = self.case_copies.added_to(data)

        return Task(
            data=data,
            n_copies=len(data) - n_examples,
            w0=self.formulation.lifted(w0, data),
            loss_scale=self.loss_scale,
            scheme=self.scheme,
            allowed=self.open_labels(data),
            losses=self.formulation.losses(data.labels, losses),
            constraints=constraints,
            coordinates=coordinates,
            formulation=self.formulation,
            legal_rivals=self.legal_rivals and self.has_transitions and constraints is not None,
        )
