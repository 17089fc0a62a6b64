from collections.abc import Sequence

from ..data.dataset import Reals
from .higher_table import HigherTable
from .separation import Objective
from .stop import Stop
from .table import Table

class Piece:
    risk: float
    loss: float
    def __init__(
        self,
        objective: Objective,
        table: Table | HigherTable,
        shares: Reals,
        first: int,
        end: int,
        stop: Stop,
    ) -> None: ...

class Bundle:
    def __init__(self, table: Table | HigherTable, pieces: Sequence[Piece], stop: Stop) -> None: ...
    def add_to_table(self, amounts: Reals) -> None: ...
    def products(self) -> Reals: ...

def ready(table: Table | HigherTable) -> Table | HigherTable: ...
