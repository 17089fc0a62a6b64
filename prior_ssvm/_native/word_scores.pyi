from collections.abc import Sequence

from ..data.dataset import Ids, Offsets, Reals
from .names import Names
from .table import Table
from .template import CompiledTemplate

class WordScorer:
    n_cached: int
    def __init__(
        self, template: CompiledTemplate, features: Names, table: Table, most_bytes: int
    ) -> None: ...
    def scores(self, text: bytes, columns: Sequence[Ids], bounds: Offsets) -> Reals: ...
