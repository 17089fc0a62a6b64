from ..data.dataset import Ids, Reals
from .corpus import Corpus
from .parts import Search
from .table import Table

LONGEST_SPAN: int

class NestedSearch(Search):
    def __init__(self, table: Table, corpus: Corpus, columns: Ids) -> None: ...
    def set_gold(self, spans: Ids, false_costs: Reals, miss_costs: Reals) -> None: ...
    def best_spans(self, first: int, end: int, with_margins: bool) -> tuple[Ids, Reals]: ...
