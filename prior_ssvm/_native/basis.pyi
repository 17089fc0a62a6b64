from typing import Any

from ..data.dataset import Ids, Offsets, Reals
from .corpus import Corpus
from .stop import Stop

KINDS: tuple[str, ...]

def square_norms(corpus: Corpus) -> Reals: ...

class Basis:
    size: int
    def __init__(self, corpus: Corpus, examples: Offsets, norms: Reals, kernel: Any) -> None: ...
    def diagonal(self) -> Reals: ...

class Expansion:
    def __init__(
        self,
        basis: Basis,
        starts: Offsets,
        columns: Ids,
        values: Reals,
        corpus: Corpus,
        examples: Offsets,
        norms: Reals,
        out: Reals,
        threads: int,
        stop: Stop | None = None,
    ) -> None: ...
    def add(self) -> None: ...
