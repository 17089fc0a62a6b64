from collections.abc import Sequence

from ..data.dataset import Reals
from .high_order_table import HighOrderTable
from .objective import Objective
from .stop import Stop
from .table import Table

class Piece:
    risk: float
    def __init__(
        self,
        objective: Objective,
        table: Table | HighOrderTable,
        shares: Reals,
        first: int,
        end: int,
        stop: Stop,
    ) -> None: ...

class Bundle:
    def __init__(
        self, table: Table | HighOrderTable, pieces: Sequence[Piece], stop: Stop
    ) -> None: ...
    def add_to_table(self, amounts: Reals) -> None: ...
    def products(self) -> Reals: ...

def ready(table: Table | HighOrderTable) -> Table | HighOrderTable: ...
