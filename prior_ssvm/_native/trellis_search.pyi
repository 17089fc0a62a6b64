from ..data.dataset import Flags, Ids, Reals
from .corpus import Corpus
from .high_order_table import HighOrderTable
from .stop import Stop
from .table import Table

class TrellisSearch:
    def __init__(
        self,
        table: Table | HighOrderTable,
        corpus: Corpus,
        sets: Ids | None,
        masks: Flags,
        starts: Flags,
        follows: Flags | None,
        ends: Flags,
        stop: Stop | None = None,
        beam: int = 0,
    ) -> None: ...
    def run(
        self, n_best: int, with_margins: bool, first: int = 0, end: int | None = None
    ) -> tuple[Ids, Reals, Reals | None]: ...
