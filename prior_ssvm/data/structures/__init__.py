"""The shapes that an example's answer may have."""

from .base import Structure
from .chain import CHAIN
from .multiclass import MULTICLASS
from .multilabel import MULTILABEL

__all__ = ["CHAIN", "MULTICLASS", "MULTILABEL", "STRUCTURES", "Structure"]

STRUCTURES: dict[str, Structure] = {each.name: each for each in (CHAIN, MULTICLASS, MULTILABEL)}
