"""The data and models of a run, however they were read."""

from dataclasses import dataclass

from ..data.dataset import Dataset
from ..models.base import BaseModel


@dataclass(frozen=True, eq=False)
class Inputs:
    target: Dataset
    priors: tuple[BaseModel, ...] = ()
    source: Dataset | None = None  # for the methods that train on both domains
    dev: Dataset | None = None
