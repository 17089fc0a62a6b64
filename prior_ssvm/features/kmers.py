"""The substrings of k characters in each string, counted."""

import numpy as np

from .._native.kmers import number_kmers
from .._native.names import Names
from ..data.dataset import offsets_of
from ..data.examples import Sparse


def count_kmers(sequences: list[str], k: int, features: Names, grow: bool) -> Sparse:
    found = Names()
    rows, ids = number_kmers("\n".join(sequences).encode(), k, found)
    keys, counts = np.unique(rows << 32 | ids, return_counts=True)
    rows, ids = np.divmod(keys, 1 << 32)

    starts = offsets_of(np.bincount(rows, minlength=len(sequences)))
    return Sparse(starts, features.ids_of(found, grow)[ids], counts.astype(float))
