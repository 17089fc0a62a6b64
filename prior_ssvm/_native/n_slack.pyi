from ..data.dataset import Reals
from .corpus import Corpus
from .stop import Stop
from .table import Table

class WorkingSets:
    table: Table
    gain: float
    work: int
    def __init__(
        self,
        w0: Table,
        corpus: Corpus,
        budgets: Reals,
        loss: float,
        norm: float,
        seed: int,
        threads: int,
        stop: Stop,
        streams: bool,
    ) -> None: ...
    def sweep(self, negligible: float) -> float: ...
    def polish(self) -> float: ...
    def restart_average(self) -> None: ...
    def weights(self, averaged: bool) -> Table: ...
    def weighted_loss(self) -> float: ...
    def n_support_vectors(self) -> int: ...
    def rescale(self, factor: float) -> None: ...
