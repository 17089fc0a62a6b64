"""Brings real-valued columns to one scale: x' = (x − centre) / scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Reals, offsets_of
from ..data.schema import BIAS
from ..data.sections import Sections, matrix_section
from ..system.errors import DataError

_DENSE = 0.5  # the share of rows with a value, from which a column is centred
_OUT_OF_LINE = 8  # times the typical size, past which a sparse column is scaled
_BADLY_SCALED = 100
_NUMBERS = ("centre", "scale")
_SAMPLE = 1 << 18  # values, for a quick look


class Standardisation(NamedTuple):
    """By feature. Words' counts and other sparse columns of one size are left as they are."""

    centres: Reals
    scales: Reals

    @classmethod
    def none(cls, n_features: int) -> "Standardisation":
        return cls(np.zeros(n_features), np.ones(n_features))

    @classmethod
    def of(cls, data: Dataset) -> "Standardisation":
        result, n = cls.none(len(data.features)), data.n_tokens
        if data.values is None or data.schema.input not in ("indices", "attributes"):
            return result
        ids, values, (centres, scales) = data.ids, data.values, result
        counts, sizes = _sizes(ids, values, len(scales))
        if data.schema.bias and (constant := data.features.get(BIAS)) >= 0:
            counts[constant] = 0
        means = np.bincount(ids, values, len(scales)) / n
        spreads = np.bincount(ids, np.square(values - means[ids]), len(scales))
        spreads = np.sqrt(np.maximum(0, spreads + (n - counts) * np.square(means)) / n)
        is_real = np.bincount(ids, values != 1, len(scales)) > 0
        dense = is_real & (counts > _DENSE * n) & (spreads > 1e-9 * sizes)
        # The few common words of a bag of words are no measurements.
        typical = _typical(sizes[~dense], counts[~dense])
        if counts[dense].sum() < counts.sum() / 4:
            dense &= (sizes > _OUT_OF_LINE * typical) | (sizes < typical / _OUT_OF_LINE)
        odd = (sizes > _OUT_OF_LINE * typical) | (sizes < typical / _OUT_OF_LINE)
        odd &= counts > 0
        if dense.any() and not 1 / 4 < typical < 4:
            scales[counts > 0], typical = typical, 1
        scales[odd] = sizes[odd] / typical
        centres[dense], scales[dense] = (
            means[dense],
            spreads[dense] / (1 if dense.all() else typical),
        )
        for f in np.flatnonzero(scales != 1):  # short numbers, for the model file
            scales[f] = float(f"{max(scales[f], 1e-100):.3g}")
            centres[f] = round(float(centres[f]), 2 - int(np.floor(np.log10(scales[f]))))
        return result

    def applied(self, data: Dataset) -> Dataset:
        """Features that are unknown here, whose ids lie past the last, stay as they are."""
        centres, scales = np.append(self.centres, 0), np.append(self.scales, 1)
        ids = np.minimum(data.ids, len(self.scales))
        values = (1 if data.values is None else data.values) / scales[ids]
        centred = np.flatnonzero(centres)
        if not len(centred):
            return replace(data, values=values)
        n, width, chosen = data.n_tokens, len(centred), centres[ids] != 0
        owners = np.repeat(np.arange(n), np.diff(data.starts))
        cells = owners[chosen] * width + np.searchsorted(centred, ids[chosen])
        block = np.bincount(cells, values[chosen], n * width).reshape(n, width)
        block = block - centres[centred] / scales[centred]
        rest = offsets_of(np.bincount(owners[~chosen], minlength=n))
        sparse = replace(data, starts=rest, ids=data.ids[~chosen], values=values[~chosen])
        return with_columns(sparse, centred, block)


def with_columns(data: Dataset, ids: np.ndarray, block: Reals) -> Dataset:
    """Give each token these features, with its row of the block as their values."""
    places = np.repeat(data.starts[1:], len(ids))
    values = np.ones(len(data.ids)) if data.values is None else data.values
    return replace(
        data,
        starts=data.starts + len(ids) * np.arange(len(data.starts)),
        ids=np.insert(data.ids, places, np.tile(ids, data.n_tokens)),
        values=np.insert(values, places, block.ravel()),
    )


@dataclass(frozen=True)
class StandardColumns:
    """The extractor of a kernel model. A linear one folds the same numbers into its weights."""

    KIND: ClassVar[str] = "standardisation"

    columns: tuple[tuple[str, float, float], ...]  # name, centre, scale

    @classmethod
    def of(cls, data: Dataset) -> "StandardColumns":
        centres, scales = Standardisation.of(data)
        changed = np.flatnonzero((centres != 0) | (scales != 1)).tolist()
        return cls(tuple((data.features[f], float(centres[f]), float(scales[f])) for f in changed))

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        ids = data.features.ids_of(Names(name for name, _, _ in self.columns), grow)
        numbers = np.array([row[1:] for row in self.columns]).reshape(-1, 2)[ids >= 0]
        columns = Standardisation.none(len(data.features))
        columns.centres[ids[ids >= 0]], columns.scales[ids[ids >= 0]] = numbers.T
        return columns.applied(data)

    def sections(self, name: str) -> Iterator[bytes]:
        names, n = Names(row[0] for row in self.columns), len(self.columns)
        places, values = np.arange(2 * n, dtype=np.int32) % 2, [row[1:] for row in self.columns]
        return matrix_section(
            name, names, Names(_NUMBERS), 2 * np.arange(n + 1), places, np.ravel(values)
        )


def read(sections: Sections, name: str) -> StandardColumns:
    names = Names()
    entries = sections.matrix(name, names, True, Names(_NUMBERS))
    numbers = np.tile([0.0, 1.0], (len(names), 1))
    numbers[entries.rows, entries.columns] = entries.values
    if not ((numbers[:, 1] >= 1e-100) & (np.abs(numbers[:, 0]) <= 1e39)).all():
        raise DataError(f"[{name}] has a centre or a scale out of range", sections.path)
    return StandardColumns(tuple(zip(names, *numbers.T.tolist(), strict=True)))


def _sizes(ids: np.ndarray, values: Reals, n_features: int) -> tuple[np.ndarray, Reals]:
    """For each feature, how many values it has and their root mean square."""
    counts = np.bincount(ids, minlength=n_features)
    squares = np.bincount(ids, np.square(values), n_features)
    return counts, np.sqrt(squares / np.maximum(1, counts))


def _typical(sizes: Reals, counts: np.ndarray) -> float:
    """The median size of a value."""
    if not counts.any():
        return 1.0
    order = np.argsort(sizes)
    return float(sizes[order][np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2)]) or 1.0


def bad_scaling(data: Dataset) -> str | None:
    """What is wrong, if some common feature is so large that it will drown the others."""
    if data.values is None:
        return None
    n = max(1, int(np.searchsorted(data.starts, _SAMPLE, "right")) - 1)
    ids, values = data.ids[: data.starts[n]], data.values[: data.starts[n]]
    counts, sizes = _sizes(ids, values, len(data.features))
    sizes = np.where(counts > n / 20, sizes, 0)
    typical, largest = (
        _typical(sizes, counts * (sizes > 0)),
        int(sizes.argmax()) if len(sizes) else 0,
    )
    if not len(sizes) or sizes[largest] <= _BADLY_SCALED * min(typical, 5):
        return None
    name = data.features[largest]
    return f"the features are badly scaled: {name!r} has values of about {sizes[largest]:.3g}"
