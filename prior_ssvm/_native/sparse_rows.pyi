import numpy as np
from numpy.typing import NDArray

_Rows = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]

def multiply_add(a: _Rows, b: _Rows, c: _Rows, n_columns: int) -> _Rows: ...
