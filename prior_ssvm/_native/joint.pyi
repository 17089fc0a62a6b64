from collections.abc import Sequence
from typing import Any

from ..data.dataset import Flags, Ids, Offsets, Reals
from .corpus import Corpus
from .parts import Search
from .table import Table

class JointSearch(Search):
    def __init__(
        self,
        table: Table,
        link_table: Table,
        corpora: Sequence[Corpus],
        classes: Ids,
        starts: Offsets,
        tags: Ids,
        links: Ids,
    ) -> None: ...
    def limit(self, starts: Flags, follows: Flags, ends: Flags) -> None: ...
    def best_answers(
        self, first: int, end: int, with_margins: bool
    ) -> tuple[Ids, Ids, Reals, Reals]: ...
    def best_within(self, i: int, allowed: Any) -> tuple[float, int, Ids]: ...
