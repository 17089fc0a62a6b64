from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_Rows = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]
_RowsOfOnes = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64] | None]
_AnyRows = TypeVar("_AnyRows", _Rows, _RowsOfOnes)

def count_columns(columns: NDArray[np.int32], n_columns: int) -> NDArray[np.int64]: ...
def take_rows(matrix: _AnyRows, rows: NDArray[np.int64]) -> _AnyRows: ...
def multiply_add(a: _Rows, b: _Rows | _RowsOfOnes, c: _Rows, n_columns: int) -> _Rows: ...
