"""The shapes that an example's answer may have."""

from .base import Structure
from .chain import CHAIN
from .joint import JOINT
from .multiclass import MULTICLASS
from .multilabel import MULTILABEL
from .nested import NESTED

__all__ = ["CHAIN", "JOINT", "MULTICLASS", "MULTILABEL", "NESTED", "STRUCTURES", "Structure"]

STRUCTURES: dict[str, Structure] = {each.name: each for each in (CHAIN, MULTICLASS, MULTILABEL)}
