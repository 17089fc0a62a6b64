"""The public functions and classes. They run the commands' code, on the commands' models."""

from .data import Data, Path, read
from .distilling import distill
from .model import Model, load
from .training import SolverName, adapt, train, train_kernel

__all__ = [
    "Data",
    "Model",
    "Path",
    "SolverName",
    "adapt",
    "distill",
    "load",
    "read",
    "train",
    "train_kernel",
]
