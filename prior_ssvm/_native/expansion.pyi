from collections.abc import Sequence
from typing import Any

from ..data.dataset import Ids, Offsets
from .names import Names

class Expander:
    cells: Names
    def __init__(
        self, rules: Sequence[tuple[Sequence[str], Sequence[Any]]], features: Names, grow: bool
    ) -> None: ...
    def expand(self, cells: Ids, bounds: Offsets) -> Ids: ...
