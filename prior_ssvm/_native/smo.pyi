from ..data.dataset import Offsets, Reals
from .basis import Basis
from .corpus import Corpus
from .stop import Stop

class Smo:
    steps: int
    top: float
    bottom: float
    def __init__(
        self,
        basis: Basis,
        corpus: Corpus,
        examples: Offsets,
        norms: Reals,
        beta: Reals,
        gradient: Reals,
        low: Reals,
        high: Reals,
        paired: bool,
        tolerance: float,
        cache_bytes: float,
        threads: int,
        stop: Stop,
    ) -> None: ...
    def run(self, max_steps: int) -> bool: ...
