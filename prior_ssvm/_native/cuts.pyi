from collections.abc import Sequence

from ..data.dataset import Reals
from .corpus import Corpus
from .stop import Stop
from .table import Table

class Cut: ...

class ChainPlanes:
    def __init__(
        self, w0: Table, corpus: Corpus, shares: Reals, threads: int, streams: bool
    ) -> None: ...
    def most_violated(
        self, cuts: Sequence[Cut], amounts: Reals, stop: Stop
    ) -> tuple[Cut, float]: ...
    def products(self, cut: Cut, cuts: Sequence[Cut], stop: Stop) -> Reals: ...
    def weights(self, cuts: Sequence[Cut], amounts: Reals, stop: Stop) -> Table: ...
