"""Fast structural SVMs that adapt a trained model to a new domain.

The names in __all__ are public, as are prior_ssvm.sklearn and, provisionally,
prior_ssvm.structured. Every other module is private and may change.
"""

from typing import TYPE_CHECKING, Any

from .system.errors import DataError, DataWarning

if TYPE_CHECKING:
    from .api import Data, Model, adapt, distill, load, read, train, train_kernel

__version__ = "2.0.0"
__all__ = [
    "Data",
    "DataError",
    "DataWarning",
    "Model",
    "adapt",
    "distill",
    "load",
    "read",
    "train",
    "train_kernel",
]


def __getattr__(name: str) -> Any:
    """Load the API on first use, so that a command can set up NumPy's threads before that."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
