from ..data.dataset import Flags, Ids, Reals
from .corpus import Corpus
from .stop import Stop
from .table import Table

def best_labels(
    table: Table,
    corpus: Corpus,
    threads: int = 1,
    limits: tuple[Flags, Flags | None, Flags] | None = None,
) -> Ids: ...
def emission_scores(table: Table, corpus: Corpus, threads: int = 1) -> Reals: ...
def most_violated(
    table: Table, corpus: Corpus, threads: int = 1, stop: Stop | None = None
) -> tuple[Ids, Reals]: ...
