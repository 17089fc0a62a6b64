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
    """A centre and a scale for each feature.

    Words' counts and other sparse columns of one size are left as they are.
    """

    centres: Reals
    scales: Reals

    @classmethod
    def none(cls, n_features: int) -> "Standardisation":
        return cls(np.zeros(n_features), np.ones(n_features))

    @classmethod
    def of(cls, data: Dataset) -> "Standardisation":
        """Centre and scale the dense columns, and scale the sparse ones that are out of line."""
        n_features = len(data.features)
        centres, scales = cls.none(n_features)
        if data.values is None or data.schema.input not in ("indices", "attributes"):
            return cls(centres, scales)

        counts, sizes = _counts_and_sizes(data.ids, data.values, n_features)
        if data.schema.bias and (constant := data.features.get(BIAS)) >= 0:
            counts[constant] = 0
        means, spreads = _means_and_spreads(data.ids, data.values, counts, data.n_tokens)
        is_real = np.bincount(data.ids, data.values != 1, n_features) > 0
        is_dense = is_real & (counts > _DENSE * data.n_tokens) & (spreads > 1e-9 * sizes)

        typical = _typical_size(sizes[~is_dense], counts[~is_dense])
        is_out_of_line = (sizes > _OUT_OF_LINE * typical) | (sizes < typical / _OUT_OF_LINE)
        is_out_of_line &= counts > 0
        if counts[is_dense].sum() < counts.sum() / 4:
            # The few common words of a bag of words are no measurements.
            is_dense &= is_out_of_line

        # Every column gets the typical size, which beside dense columns should be near 1.
        if is_dense.any() and not 1 / 4 < typical < 4:
            scales[counts > 0] = typical
            typical = 1
        scales[is_out_of_line] = sizes[is_out_of_line] / typical
        centres[is_dense] = means[is_dense]
        scales[is_dense] = spreads[is_dense] / (1 if is_dense.all() else typical)

        _shorten(centres, scales)
        return cls(centres, scales)

    def applied(self, data: Dataset) -> Dataset:
        """Return the data standardised. Features whose ids lie past our last stay as they are."""
        centres = np.append(self.centres, 0)
        scales = np.append(self.scales, 1)
        ids = np.minimum(data.ids, len(self.scales))
        values = (1 if data.values is None else data.values) / scales[ids]
        centred = np.flatnonzero(centres)
        if not len(centred):
            return replace(data, values=values)

        # Centring gives a column a value in every row, so those columns become one dense block.
        n_tokens = data.n_tokens
        owners = np.repeat(np.arange(n_tokens), np.diff(data.starts))
        in_block = centres[ids] != 0
        cells = owners[in_block] * len(centred) + np.searchsorted(centred, ids[in_block])
        block = np.bincount(cells, values[in_block], n_tokens * len(centred))
        block = block.reshape(n_tokens, len(centred)) - centres[centred] / scales[centred]

        rest = replace(
            data,
            starts=offsets_of(np.bincount(owners[~in_block], minlength=n_tokens)),
            ids=data.ids[~in_block],
            values=values[~in_block],
        )
        return with_columns(rest, centred, block)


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

    @property
    def names(self) -> Names:
        return Names(name for name, _, _ in self.columns)

    def _numbers(self) -> Reals:
        """Return a row of centre and scale for each column."""
        return np.array([(centre, scale) for _, centre, scale in self.columns]).reshape(-1, 2)

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        ids = data.features.ids_of(self.names, grow)
        is_known = ids >= 0
        centres, scales = self._numbers()[is_known].T

        standardisation = Standardisation.none(len(data.features))
        standardisation.centres[ids[is_known]] = centres
        standardisation.scales[ids[is_known]] = scales
        return standardisation.applied(data)

    def sections(self, name: str) -> Iterator[bytes]:
        n_rows = len(self.columns)
        starts = 2 * np.arange(n_rows + 1)
        places = np.tile(np.arange(2, dtype=np.int32), n_rows)
        values = self._numbers().ravel()
        return matrix_section(name, self.names, Names(_NUMBERS), starts, places, values)


def read(sections: Sections, name: str) -> StandardColumns:
    names = Names()
    entries = sections.matrix(name, names, True, Names(_NUMBERS))
    numbers = np.tile([0.0, 1.0], (len(names), 1))
    numbers[entries.rows, entries.columns] = entries.values

    centres, scales = numbers.T
    if not ((scales >= 1e-100) & (np.abs(centres) <= 1e39)).all():
        raise DataError(f"[{name}] has a centre or a scale out of range", sections.path)
    return StandardColumns(tuple(zip(names, centres.tolist(), scales.tolist(), strict=True)))


def _counts_and_sizes(ids: np.ndarray, values: Reals, n_features: int) -> tuple[np.ndarray, Reals]:
    """Return how many values each feature has, and their root mean square."""
    counts = np.bincount(ids, minlength=n_features)
    squares = np.bincount(ids, np.square(values), n_features)
    return counts, np.sqrt(squares / np.maximum(1, counts))


def _means_and_spreads(
    ids: np.ndarray, values: Reals, counts: np.ndarray, n_rows: int
) -> tuple[Reals, Reals]:
    """Return each feature's mean and standard deviation, with 0 in the rows that lack it."""
    means = np.bincount(ids, values, len(counts)) / n_rows
    of_values = np.bincount(ids, np.square(values - means[ids]), len(counts))
    of_zeros = (n_rows - counts) * np.square(means)
    return means, np.sqrt(np.maximum(0, of_values + of_zeros) / n_rows)


def _typical_size(sizes: Reals, counts: np.ndarray) -> float:
    """Return the median size of a value, or else 1."""
    if not counts.any():
        return 1.0
    order = np.argsort(sizes)
    middle = np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2)
    return float(sizes[order][middle]) or 1.0


def _shorten(centres: Reals, scales: Reals) -> None:
    """Round each scale to three digits and its centre to as many decimals, for the model file."""
    for feature in np.flatnonzero(scales != 1):
        scales[feature] = float(f"{max(scales[feature], 1e-100):.3g}")
        decimals = 2 - int(np.floor(np.log10(scales[feature])))
        centres[feature] = round(float(centres[feature]), decimals)


def bad_scaling(data: Dataset) -> str | None:
    """Say what is wrong, if some common feature is so large that it will drown the others."""
    if data.values is None:
        return None

    n_rows = max(1, int(np.searchsorted(data.starts, _SAMPLE, "right")) - 1)
    end = data.starts[n_rows]
    counts, sizes = _counts_and_sizes(data.ids[:end], data.values[:end], len(data.features))
    sizes = np.where(counts > n_rows / 20, sizes, 0)
    if not len(sizes):
        return None

    typical = _typical_size(sizes, np.where(sizes > 0, counts, 0))
    largest = int(sizes.argmax())
    if sizes[largest] <= _BADLY_SCALED * min(typical, 5):
        return None
    name = data.features[largest]
    return f"the features are badly scaled: {name!r} has values of about {sizes[largest]:.3g}"
