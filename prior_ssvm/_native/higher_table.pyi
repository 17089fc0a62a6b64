from collections.abc import Sequence

from ..data.dataset import Reals
from .table import Table

class HigherTable:
    first: Table
    pairs: Table | None
    every_feature: bool
    order: int
    n_features: int
    n_labels: int
    def __init__(
        self,
        first: Table,
        runs: Sequence[Reals] = (),
        pairs: Table | None = None,
        every_feature: bool = False,
    ) -> None: ...
    def transitions(self) -> tuple[Reals, ...]: ...
    def copy(self, room: int = 0) -> HigherTable: ...
    def compare(self, origin: HigherTable) -> tuple[float, float, float]: ...
    def round_changed(self, origin: HigherTable, digits: int) -> None: ...
