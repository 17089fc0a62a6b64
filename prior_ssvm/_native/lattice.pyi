from ..data.dataset import Flags, Ids, Reals
from .corpus import Corpus
from .stop import Stop
from .table import Table

class Search:
    def __init__(
        self,
        table: Table,
        corpus: Corpus,
        sets: Ids,
        masks: Flags,
        starts: Flags,
        follows: Flags | None,
        ends: Flags,
        stop: Stop | None = None,
    ) -> None: ...
    def run(self, n_best: int, with_margins: bool) -> tuple[Ids, Reals, Reals | None]: ...
