import numpy as np
from numpy.typing import NDArray

_Rows = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]
_RowsOfOnes = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64] | None]

def count_columns(columns: NDArray[np.int32], n_columns: int) -> NDArray[np.int64]: ...
def multiply_add(a: _Rows, b: _Rows | _RowsOfOnes, c: _Rows, n_columns: int) -> _Rows: ...
