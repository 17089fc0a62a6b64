from collections.abc import Sequence
from typing import Any

from ..data.dataset import Ids, Offsets, Reals
from ..data.dense import DenseBlock

class Corpus:
    n_examples: int
    n_features: int
    n_labels: int
    longest: int
    n_sparse_values: int
    def __init__(
        self,
        starts: Offsets,
        ids: Ids,
        values: Reals | None,
        bounds: Offsets,
        n_features: int,
        n_labels: int,
        gold: Ids | None = None,
        loss: float = 1,
        unknown: Any = None,
        unknown_loss: Reals | None = None,
        dense: Sequence[DenseBlock] = (),
        losses: Reals | None = None,
        given: Reals | None = None,
    ) -> None: ...
