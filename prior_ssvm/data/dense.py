"""Features that every token has, such as an encoder's output, as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._native.names import Names


@dataclass(frozen=True, eq=False)
class DenseBlock:
    """Token t has feature ids[v, d] with the value scales[v] × rows[t + offsets[v], d].

    Each v is a view of the same rows. It is zero where t + offsets[v] lies outside t's example.
    """

    rows: NDArray[np.float32]  # [token, width]
    ids: NDArray[np.int32]  # [view, width]
    offsets: tuple[int, ...] = (0,)
    scales: tuple[float, ...] = (1.0,)

    @classmethod
    def named(
        cls,
        rows: NDArray[np.floating],
        names: Sequence[str],
        features: Names,
        grow: bool,
        offsets: Sequence[int] = (0,),
        scales: Sequence[float] = (1.0,),
    ) -> "DenseBlock":
        """Make a block whose features have these names, view by view.

        New names join features if grow is set, and otherwise get its length for an id.
        """
        narrow = np.ascontiguousarray(rows, np.float32)
        if narrow.ndim != 2 or not np.isfinite(narrow).all():
            raise ValueError("dense rows must be a matrix of finite numbers")

        shape = (len(offsets), narrow.shape[1])
        if len(scales) != shape[0] or not len(set(names)) == len(names) == shape[0] * shape[1]:
            raise ValueError("each view needs a scale, and a name of its own for each column")

        ids = features.ids_of(Names(names), grow).reshape(shape)
        ids[ids < 0] = len(features)
        return cls(narrow, ids, tuple(offsets), tuple(scales))

    def take(self, tokens: NDArray[np.integer]) -> "DenseBlock":
        return replace(self, rows=self.rows[tokens])

    def renumbered(self, new_ids: NDArray[np.int32]) -> "DenseBlock":
        return replace(self, ids=new_ids[self.ids])

    def square_norm(self, bounds: NDArray[np.int64]) -> float:
        """Return Σ value² over all tokens and views."""
        norms = np.einsum("td,td->t", self.rows, self.rows, dtype=float)
        lengths = np.diff(bounds)
        places = np.arange(len(norms)) - np.repeat(bounds[:-1], lengths)
        n_left = np.repeat(lengths, lengths) - places

        # A row is seen through a view if the token that would see it lies in the same example.
        total = 0.0
        for offset, scale in zip(self.offsets, self.scales, strict=True):
            is_seen = (offset <= places) & (-offset < n_left)
            total += scale**2 * float(norms[is_seen].sum())
        return total
