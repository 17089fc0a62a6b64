from ..data.dataset import Flags, Ids, Reals
from .corpus import Corpus
from .higher_table import HigherTable
from .stop import Stop
from .table import Table

class HigherSearch:
    def __init__(
        self,
        table: Table | HigherTable,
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
