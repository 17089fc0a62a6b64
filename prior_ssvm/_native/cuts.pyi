from collections.abc import Sequence

from ..data.dataset import Ids, Reals
from .corpus import Corpus
from .stop import Stop
from .table import Table

class Cut:
    loss: float
    def __init__(self, corpus: Corpus, labels: Ids, shares: Reals) -> None: ...

class Bundle:
    def __init__(
        self, table: Table, corpus: Corpus, cuts: Sequence[Cut], shares: Reals, stop: Stop
    ) -> None: ...
    def combined(self, amounts: Reals, threads: int) -> Table: ...
    def products(self, threads: int) -> Reals: ...
