"""The public functions and classes. They run the commands' code, on the commands' models."""

from .data import Data, Path, read
from .model import Model, load
from .training import SolverName, adapt, train, train_kernel

__all__ = ["Data", "Model", "Path", "SolverName", "adapt", "load", "read", "train", "train_kernel"]
