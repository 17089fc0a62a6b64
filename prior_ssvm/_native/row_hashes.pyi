import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Ids, Offsets, Reals
from .names import NameList

def hash_examples(
    names: NameList, ids: Ids, values: Reals | None, starts: Offsets, bounds: Offsets, skipped: int
) -> NDArray[np.uint64]: ...
