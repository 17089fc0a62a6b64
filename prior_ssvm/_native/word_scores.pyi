from collections.abc import Sequence

from ..data.dataset import Ids, Offsets, Reals
from .feature_sums import FeatureSums
from .template import CompiledTemplate

class WordScorer:
    @property
    def n_cached(self) -> int: ...
    def __init__(
        self, template: CompiledTemplate, weights: FeatureSums, most_bytes: int
    ) -> None: ...
    def scores(self, text: bytes, columns: Sequence[Ids], bounds: Offsets) -> Reals: ...
