from typing import Any

from ..data.dataset import Ids, Offsets, Reals
from .names import Names

def own_lines(names: Names, labels: Ids, scores: Reals, closes: Any, separator: int) -> bytes: ...
def into_lines(
    text: bytes,
    lines: Offsets,
    names: Names,
    labels: Ids,
    scores: Reals,
    separator: int,
    field: int,
) -> bytes: ...
