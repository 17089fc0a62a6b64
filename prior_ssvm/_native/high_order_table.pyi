from collections.abc import Sequence

from ..data.dataset import Reals
from .table import Table

class HighOrderTable:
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
    def copy(self, room: int = 0) -> HighOrderTable: ...
    def compare(self, origin: HighOrderTable, threads: int = 1) -> tuple[float, float, float]: ...
    def round_changed(self, origin: HighOrderTable, digits: int, threads: int = 1) -> None: ...
