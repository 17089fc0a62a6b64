"""The shapes that an example's answer may have."""

from .base import Structure
from .chain import CHAIN
from .joint import JOINT
from .multiclass import MULTICLASS
from .multilabel import MULTILABEL
from .nested import NESTED
from .spans import SpanStructure

__all__ = [
    "CHAIN",
    "JOINT",
    "MULTICLASS",
    "MULTILABEL",
    "NESTED",
    "SPAN_STRUCTURES",
    "STRUCTURES",
    "SpanStructure",
    "Structure",
]

STRUCTURES: dict[str, Structure] = {
    each.name: each for each in (CHAIN, MULTICLASS, MULTILABEL, JOINT, NESTED)
}
# By the width of their targets, which tells them apart.
SPAN_STRUCTURES: dict[int, SpanStructure] = {each.width: each for each in (JOINT, NESTED)}
