from ..data.dataset import Ids, Reals
from .corpus import Corpus
from .stop import Stop
from .table import Table

def best_labels(table: Table, corpus: Corpus, threads: int = 1) -> Ids: ...
def emission_scores(table: Table, corpus: Corpus, threads: int = 1) -> Reals: ...
def most_violated(
    table: Table, corpus: Corpus, threads: int = 1, stop: Stop | None = None
) -> tuple[Ids, Reals]: ...
