"""Datasets from Python objects: tokens, dicts of features, or a matrix."""

import math
import numbers
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._kernels.names import Names
from ..errors import DataError, OptionError
from . import limits
from .dataset import BIAS, INPUT_KINDS, Dataset, Offsets, Schema, offsets_of
from .template import Featuriser, Template


def label_text(label: object) -> str:
    """Labels are text. Whole numbers get the spelling that they have in SVM-light files."""
    if isinstance(label, str):
        if not label.strip():
            raise DataError("a label is empty")
        return unicodedata.normalize("NFC", str(label))
    if isinstance(label, bool | np.bool_):
        return str(label)
    if isinstance(label, numbers.Integral) or (
        isinstance(label, numbers.Real) and float(label).is_integer()
    ):
        return str(int(label))  # type: ignore[call-overload]
    raise DataError(f"a label must be text or a whole number, not {label!r}")


def _from_matrix(matrix: Any, bounds: Offsets, structure: str, first_index: int) -> Dataset:
    from scipy import sparse

    if matrix.ndim != 2:
        raise DataError("the matrix must have a row for each token or example")
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if not (np.abs(rows.data) <= 1e38).all():
        raise DataError("the matrix holds a value that is not a number within ±1e38")
    columns, firsts, places = np.unique(rows.indices, return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # features are numbered as they arrive, as in a file
    features = Names(str(column + first_index) for column in columns[order].tolist())
    values = None if (rows.data == 1).all() else rows.data
    ids = np.argsort(order).astype(np.int32)[places]
    return Dataset(
        Schema("indices", structure), features, rows.indptr.astype(np.int64), ids, values, bounds
    )


def _attributes(token: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for key, value in token.items():
        if isinstance(value, str | list | tuple):
            yield from (
                (f"{key}={item}", 1.0) for item in ([value] if isinstance(value, str) else value)
            )
        elif not isinstance(value, numbers.Real | np.bool_) or not math.fabs(value) <= 1e38:
            raise DataError(
                f"the feature {key!r} needs text or a number within ±1e38, not {value!r}"
            )
        elif value:
            yield str(key), float(value)


def _from_dicts(tokens: Sequence[Any], bounds: Offsets, structure: str) -> Dataset:
    features, starts, ids, values = Names(), [0], [], []
    for token in tokens:
        if not isinstance(token, Mapping):
            raise DataError(f"expected a dict of features, found {token!r:.60}")
        for name, value in _attributes(token):
            ids.append(features.add(unicodedata.normalize("NFC", name)))
            values.append(value)
        starts.append(len(ids))
    reals = None if all(value == 1 for value in values) else np.array(values)
    return Dataset(
        Schema("attributes", structure),
        features,
        np.array(starts, np.int64),
        np.array(ids, np.int32),
        reals,
        bounds,
    )


def _from_tokens(
    tokens: Sequence[Any], bounds: Offsets, like: Schema | None, template: Template | None
) -> Dataset:
    rows = [(token,) if isinstance(token, str) else token for token in tokens]
    width = like.n_columns if like else len(rows[0]) if isinstance(rows[0], Sequence) else 1
    for row in rows:
        if (
            not isinstance(row, Sequence)
            or len(row) != width
            or not row
            or not all(isinstance(cell, str) and "\n" not in cell for cell in row)
        ):
            raise DataError(
                f"expected a token of {width} string(s) without line feeds, found {row!r:.60}"
            )
    cells = [unicodedata.normalize("NFC", cell).encode() for row in rows for cell in row]
    ends = offsets_of(np.fromiter(map(len, cells), np.int64, len(cells)))
    if ends[-1] >= 1 << 31:
        raise DataError("over 2 GiB of text; read it from a file instead")
    spans = np.column_stack([ends[:-1], ends[1:]]).astype(np.int32).reshape(len(rows), width, 2)
    schema = like or Schema(
        "columns", "chain", width, (template or Template.read()).for_columns(width)
    )
    assert schema.template is not None
    if template and template.for_columns(width) != schema.template:
        raise OptionError("the template differs from the model's own, which must be reused")
    features = Names()
    starts, ids = Featuriser(schema.template, features, True).expand(
        b"".join(cells), [spans[:, c] for c in range(width)], bounds
    )
    return Dataset(schema, features, starts, ids, None, bounds)


def _from_strings(strings: Sequence[Any], kmer: int) -> Dataset:
    from .strings import count_kmers

    if not all(isinstance(text, str) and "\n" not in text for text in strings):
        raise DataError("expected strings without line feeds")
    features, composed = Names(), [unicodedata.normalize("NFC", text) for text in strings]
    counts = count_kmers(composed, kmer, features, True)
    return Dataset(
        Schema("strings", "multiclass", kmer=kmer), features, *counts, np.arange(len(strings) + 1)
    )


def is_matrix(x: object) -> bool:
    return hasattr(x, "tocsr") or (
        hasattr(x, "ndim") and x.ndim == 2 and np.asarray(x).dtype.kind in "biuf"
    )


def with_bias(data: Dataset) -> Dataset:
    features = data.features.copy()
    return replace(data, features=features, schema=replace(data.schema, bias=True)).with_feature(
        features.add(BIAS)
    )


def check_suits(data: Dataset, like: Schema) -> Dataset:
    """Data made without a model in mind must have been made as the model's was."""
    own = data.schema
    if (own.input, own.structure) != (like.input, like.structure):
        raise DataError(
            f"this is {own.structure} data of {INPUT_KINDS[own.input]}, but the model reads "
            f"{like.structure} data of {INPUT_KINDS[like.input]}",
            data.path,
        )
    if (own.n_columns, own.template, own.kmer) != (like.n_columns, like.template, like.kmer):
        raise DataError(
            "its features were not made as the model's are; read it with like=model", data.path
        )
    return with_bias(data) if like.bias and not own.bias else data


def _with_labels(data: Dataset, y: Iterable[Any], nested: Sequence[int] | None) -> Dataset:
    if nested is not None:
        y = list(y)
        if any(isinstance(row, str) or not hasattr(row, "__len__") for row in y) or [
            len(row) for row in y
        ] != list(nested):
            raise DataError("each sequence needs a list with a label for every token")
        y = (label for row in y for label in row)
    names = Names()
    targets = np.array([names.add(label_text(label)) for label in y], np.int32)
    if len(targets) != data.n_tokens:
        raise DataError(f"{len(targets)} labels for {data.n_tokens} tokens or examples")
    if (
        len(names) > limits.LABELS[data.schema.structure]
        or len(names) * np.diff(data.bounds).max() > limits.LATTICE_CELLS
    ):
        raise DataError(f"{len(names):,} labels are over the limit for this data")
    return replace(data, labels=tuple(names), targets=targets).without_unused_labels()


def from_objects(
    x: Any,
    y: Iterable[Any] | None,
    lengths: Sequence[int] | None,
    like: Schema | None,
    template: Template | None = None,
    first_index: int = 1,
    kmer: int = 0,
) -> tuple[Dataset, Sequence[int] | None]:
    """The data, less any empty sequence, and the lengths of x's items if they are sequences."""
    nested, kmer = None, like.kmer if like else kmer
    if not is_matrix(x):
        x = list(x)
        if lengths is None and not kmer and x and not isinstance(x[0], Mapping):
            if any(isinstance(row, str) or not hasattr(row, "__len__") for row in x):
                raise DataError(
                    "expected sentences as lists of tokens, dicts of features, or a matrix"
                )
            lengths = nested = [len(row) for row in x]
            x = [token for row in x for token in row]
    n = x.shape[0] if is_matrix(x) else len(x)
    sizes = np.ones(n, np.int64) if lengths is None else np.asarray(lengths)
    if n == 0:
        raise DataError("there are no examples")
    if (
        sizes.ndim != 1
        or sizes.dtype.kind not in "iu"
        or sizes.sum() != n
        or not 0 <= sizes.min() <= sizes.max() <= limits.SEQUENCE_TOKENS
    ):
        raise DataError(
            f"lengths must be whole numbers up to {limits.SEQUENCE_TOKENS:,} "
            f"that add up to the {n} tokens"
        )
    bounds, structure = offsets_of(sizes[sizes > 0]), "multiclass" if lengths is None else "chain"
    if is_matrix(x):
        data = _from_matrix(
            x if hasattr(x, "tocsr") else np.asarray(x), bounds, structure, first_index
        )
    elif kmer:
        data = _from_strings(x, kmer)
    elif isinstance(x[0], Mapping):
        data = _from_dicts(x, bounds, structure)
    else:
        data = _from_tokens(x, bounds, like if like and like.input == "columns" else None, template)
    data = data if y is None else _with_labels(data, y, nested)
    return check_suits(data, like) if like else data, nested
