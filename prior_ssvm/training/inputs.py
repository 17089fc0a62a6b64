"""The data and models of a run, however they were read."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..data.dataset import Dataset
from ..models.base import BaseModel

if TYPE_CHECKING:
    from ..features.checkpoint import Checkpoint

Priors = tuple["BaseModel | Checkpoint", ...]


@dataclass(frozen=True, eq=False)
class Inputs:
    target: Dataset
    priors: Priors = ()
    source: Dataset | None = None  # for the methods that train on both domains
    dev: Dataset | None = None

    @property
    def models(self) -> tuple[BaseModel, ...]:
        """All of the priors, once with_added_features has made a model of each transformer."""
        return tuple(prior for prior in self.priors if isinstance(prior, BaseModel))


def has_kernel(priors: Priors) -> bool:
    return any(isinstance(prior, BaseModel) and prior.KIND == "kernel" for prior in priors)
