import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Offsets, Reals
from .corpus import Corpus
from .stop import Stop
from .table import Table

def square_norms(corpus: Corpus) -> Reals: ...
def add_examples(table: Table, corpus: Corpus, amounts: Reals) -> None: ...
def sweep(
    table: Table,
    corpus: Corpus,
    signs: NDArray[np.int8],
    loss: float,
    budgets: Reals,
    norms: Reals,
    order: Offsets,
    alpha: Reals,
    stop: Stop,
) -> tuple[float, float]: ...
