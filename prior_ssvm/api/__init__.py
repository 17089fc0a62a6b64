"""The public functions and classes. They run the commands' code, on the commands' models."""

from .objects import Data, Model, Path, load, read
from .training import SolverName, adapt, train, train_kernel

__all__ = ["Data", "Model", "Path", "SolverName", "adapt", "load", "read", "train", "train_kernel"]
