import numpy as np
from numpy.typing import NDArray

from .names import Names

class NgramCounter:
    def __init__(
        self, words: Names, found: Names, longest_phrase: int, shortest: int, longest: int
    ) -> None: ...
    def count(
        self, tokens: NDArray[np.int32], firsts: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]: ...

def groups_of(found: Names) -> NDArray[np.uint8]: ...
def weigh(
    groups: NDArray[np.uint8],
    starts: NDArray[np.int64],
    ids: NDArray[np.int32],
    values: NDArray[np.float64],
    idf: NDArray[np.float64],
    squares: NDArray[np.float64],
) -> None: ...
