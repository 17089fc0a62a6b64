"""Turns a matrix with a row for each token into named dense features of a fitting size."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..data.dense import DenseBlock
from ..data.sections import Sections, number_within, settings_section
from ..system.errors import DataError

Matrix = NDArray[np.float32]
Views = tuple[tuple[int, float], ...]  # (offset, scale)

OWN_ROW: Views = ((0, 1.0),)
WITH_NEIGHBOURS: Views = ((0, 1.0), (-1, 0.5), (1, 0.5))
_SHRINKAGE = 20  # rows, that a column's variance borrows from the mean of all columns
_FINITE = number_within(float, -1e30, 1e30)
_POSITIVE = number_within(float, 1e-30, 1e30)


def sparse_square_norm(data: Dataset) -> float:
    """Return a token's mean squared norm, which a dense block must match to have a say."""
    total = len(data.ids) if data.values is None else float(np.square(data.values).sum())
    return total / max(1, data.n_tokens) or 1.0


def _to_four_digits(numbers: np.ndarray) -> tuple[float, ...]:
    return tuple(float(f"{number:.4g}") for number in numbers.tolist())


@dataclass(frozen=True)
class Projection:
    """Feature PREFIX[o]:d of token t is scale(o) × (rows[t + o, d] − centres[d]) / spreads[d]."""

    prefix: str
    views: Views
    centres: tuple[float, ...] = field(repr=False)
    spreads: tuple[float, ...] = field(repr=False)

    @classmethod
    def fitted(cls, rows: Matrix, square_norm: float, views: Views, origin: str) -> "Projection":
        """Return the projection that gives all columns one variance, and rows that squared norm.

        The prefix is made from `origin` and the numbers, so that two models share a feature's
        name only if it has one meaning in both.
        """
        n, width = rows.shape
        means = rows.sum(axis=0, dtype=float) / (n + 1)
        squares = np.einsum("td,td->d", rows, rows, dtype=float) / (n + 1)
        variances = np.maximum(0, squares - np.square(means))
        variances = (n * variances + _SHRINKAGE * (variances.mean() or 1)) / (n + _SHRINKAGE)

        centres = _to_four_digits(means)
        spreads = _to_four_digits(np.sqrt(variances * width / square_norm))
        tag = hashlib.sha256(repr((origin, views, centres, spreads)).encode()).hexdigest()
        return cls(f"D{tag[:6]}", views, centres, spreads)

    @property
    def width(self) -> int:
        return len(self.centres)

    def names(self) -> list[str]:
        return [f"{self.prefix}[{o}]:{d}" for o, _ in self.views for d in range(self.width)]

    def standardise(self, rows: Matrix) -> Matrix:
        """Standardise the rows in place, and return them."""
        rows -= np.array(self.centres, np.float32)
        rows /= np.array(self.spreads, np.float32)
        return rows

    def attach(self, data: Dataset, rows: Matrix, grow: bool) -> Dataset:
        """Return the data with these rows, which are standardised already, as a dense block."""
        offsets, scales = zip(*self.views, strict=True)
        block = DenseBlock.named(rows, self.names(), data.features, grow, offsets, scales)
        return data.with_dense(block)

    def sections(self, name: str) -> Iterator[bytes]:
        yield settings_section(
            name,
            {
                "prefix": self.prefix,
                "views": " ".join(f"{offset}:{scale!r}" for offset, scale in self.views),
                "centres": " ".join(map(repr, self.centres)),
                "spreads": " ".join(map(repr, self.spreads)),
            },
        )

    @classmethod
    def read(cls, sections: Sections, name: str) -> "Projection":
        settings = sections.settings(name)
        projection = cls(
            prefix=settings.required("prefix", str),
            views=settings.required("views", _views),
            centres=settings.required("centres", lambda text: tuple(map(_FINITE, text.split()))),
            spreads=settings.required("spreads", lambda text: tuple(map(_POSITIVE, text.split()))),
        )
        settings.finish()
        if len(projection.centres) != len(projection.spreads):
            raise DataError(f"[{name}] needs a spread for each centre", sections.path)
        return projection


def _views(text: str) -> Views:
    pairs = [word.split(":") for word in text.split()]
    views = tuple((number_within(int, -8, 8)(offset), _FINITE(scale)) for offset, scale in pairs)
    offsets = {offset for offset, _ in views}
    if not views or len(offsets) < len(views):
        raise ValueError(text)
    return views
