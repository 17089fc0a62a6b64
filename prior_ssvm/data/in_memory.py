"""Datasets from Python objects: tokens, dicts of features, or a matrix."""

import math
import numbers
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from .._native.names import Names
from ..system.errors import DataError
from . import limits
from .dataset import Dataset, Offsets, offsets_of
from .label_sets import SetNumbering
from .schema import Schema
from .structures import CHAIN, MULTICLASS, MULTILABEL, Structure
from .tokens import Tokens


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


def _from_matrix(matrix: Any, bounds: Offsets, structure: Structure, first_index: int) -> Dataset:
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


def _name(text: object) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)


def _attributes(token: Mapping[str, Any], joiner: str) -> Iterator[tuple[str, float]]:
    for key, value in token.items():
        if isinstance(value, str | bytes):
            yield f"{_name(key)}{joiner}{_name(value)}", 1.0
        elif isinstance(value, list | tuple | set | frozenset):
            items = value if isinstance(value, Sequence) else sorted(map(_name, value))
            yield from ((f"{_name(key)}{joiner}{_name(item)}", 1.0) for item in items)
        elif isinstance(value, Mapping):
            yield from ((f"{_name(key)}{joiner}{x}", n) for x, n in _attributes(value, joiner))
        elif not isinstance(value, numbers.Real | np.bool_) or not math.fabs(value) <= 1e38:
            raise DataError(
                f"the feature {key!r} needs text or a number within ±1e38, not {value!r}"
            )
        elif value:
            yield _name(key), float(value)


def _from_dicts(
    tokens: Sequence[Any], bounds: Offsets, structure: Structure, joiner: str
) -> Dataset:
    features, starts, ids, values = Names(), [0], [], []
    for token in tokens:
        if isinstance(token, Mapping):
            attributes = list(_attributes(token, joiner))
        elif isinstance(token, list) and all(isinstance(name, str | bytes) for name in token):
            attributes = [(_name(name), 1.0) for name in token]
        else:
            raise DataError(f"expected a dict of features, found {token!r:.60}")
        for name, value in attributes:
            ids.append(features.add(unicodedata.normalize("NFC", name)))
            values.append(value)
        starts.append(len(ids))
    reals = None if all(value == 1 for value in values) else np.array(values)
    return Dataset(
        Schema("attributes", structure, joiner=joiner),
        features,
        np.array(starts, np.int64),
        np.array(ids, np.int32),
        reals,
        bounds,
    )


def _from_tokens(
    tokens: Sequence[Any], bounds: Offsets, like: Schema | None
) -> tuple[Dataset, Tokens]:
    rows = [(token,) if isinstance(token, str) else token for token in tokens]
    width = like.n_columns if like else len(rows[0]) if isinstance(rows[0], Sequence) else 1
    if like and like.more_columns:
        rows = [row[:width] if isinstance(row, Sequence) else row for row in rows]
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
    schema = like.plain() if like else Schema("columns", CHAIN, width)
    return Dataset.without_features(schema, bounds), Tokens.of(rows, width)


def _from_strings(strings: Sequence[Any], kmer: int) -> tuple[Dataset, Tokens]:
    if not all(isinstance(text, str) and "\n" not in text for text in strings):
        raise DataError("expected strings without line feeds")
    schema, bounds = Schema("strings", MULTICLASS, kmer=kmer), np.arange(len(strings) + 1)
    return Dataset.without_features(schema, bounds), Tokens.of([(text,) for text in strings], 1)


def _from_documents(texts: list[str], y: Iterable[Any] | None) -> tuple[Dataset, Tokens, None]:
    from .formats.text import check_lengths

    check_lengths(texts, None, range(1, len(texts) + 1))
    data = Dataset.without_features(Schema("documents", MULTICLASS), np.arange(len(texts) + 1))
    tokens = Tokens.of([(text,) for text in texts], 1)
    return data if y is None else _with_labels(data, y, None), tokens, None


def _is_row_of_numbers(row: object) -> bool:
    return (
        isinstance(row, list | tuple | np.ndarray)
        and len(row) > 0
        and isinstance(row[0], numbers.Real | np.bool_)
    )


def _stacked(rows: list[Any]) -> np.ndarray:
    for row in rows:
        if not _is_row_of_numbers(row) or len(row) != len(rows[0]):
            raise DataError(f"expected a row of {len(rows[0])} numbers, found {row!r:.60}")
    matrix = np.array(rows)
    if not is_matrix(matrix):
        raise DataError("the rows of a matrix must hold numbers alone")
    return matrix


def is_matrix(x: object) -> bool:
    return hasattr(x, "tocsr") or (
        hasattr(x, "ndim") and x.ndim == 2 and np.asarray(x).dtype.kind in "biuf"
    )


def flattened(rows: Iterable[Any], lengths: Sequence[int], item: str) -> list[Any]:
    """The items of a list for each sequence, which must have those lengths."""
    rows = list(rows)
    found = [-1 if isinstance(r, str) or not hasattr(r, "__len__") else len(r) for r in rows]
    if found != list(lengths):
        raise DataError(f"each sequence needs a list with a {item} for every token")
    return [each for row in rows for each in row]


def _with_labels(data: Dataset, y: Iterable[Any], nested: Sequence[int] | None) -> Dataset:
    y = y if nested is None else flattened(y, nested, "label")
    names = Names()
    targets = np.array([names.add(label_text(label)) for label in y], np.int32)
    if len(targets) != data.n_tokens:
        raise DataError(f"{len(targets)} labels for {data.n_tokens} tokens or examples")
    if (
        len(names) > data.schema.structure.most_labels
        or len(names) * np.diff(data.bounds).max() > limits.LATTICE_CELLS
    ):
        raise DataError(f"{len(names):,} labels are over the limit for this data")
    return replace(data, labels=tuple(names), targets=targets).without_unused_labels()


def _is_set(item: object) -> bool:
    is_list = isinstance(item, list | tuple | set | frozenset) or getattr(item, "ndim", 0) == 1
    return is_list and all(isinstance(each, str | numbers.Real) for each in item)  # type: ignore[attr-defined]


def label_sets(x: Any, y: Any, is_wanted: bool) -> list[list[str]] | None:
    """y as sets, if x has single examples and y has lists of labels, or rows of 0 and 1."""
    first = x[0] if isinstance(x, list) and x else ""
    if y is None or not (isinstance(first, str | Mapping) or _is_row_of_numbers(first)):
        return None
    names, is_table = getattr(y, "columns", None), is_matrix(y)
    if not isinstance(y, list):
        y = (y.toarray() if hasattr(y, "toarray") else np.asarray(y)).tolist()
    widths = {len(each) if _is_set(each) else -1 for each in y}
    if len(widths) == 1 and max(widths) > 1 and all(set(each) <= {0, 1} for each in y):
        names = range(max(widths)) if names is None else names
        return [[label_text(name) for name in compress(names, each)] for each in y]
    if not is_wanted and (max(widths, default=0) < 1 or (widths == {1} and names is not None)):
        return None
    if not is_wanted and isinstance(x, list):
        pairs = ((a, b) for a, b in zip(x, y, strict=False) if isinstance(a, str) and _is_set(b))
        if 2 * sum(len(text.split()) == len(own) > 1 for text, own in pairs) > len(x):
            remedy = 'give each sentence as a list of words, or read() with structure="multilabel"'
            raise DataError("y has a label for each word of a text", remedy=remedy)
    if is_table:
        raise DataError("a matrix of labels must hold only 0 and 1, with a column for each label")
    return [list(map(label_text, each if _is_set(each) else [each])) for each in y]


def with_sets(data: Dataset, sets: list[list[str]] | None) -> Dataset:
    if data.schema.structure.is_sequence:
        raise DataError("sets of labels are for single examples, not sequences")
    data = replace(data, schema=replace(data.schema, structure=MULTILABEL))
    if sets is None:
        return data
    if len(sets) != len(data):
        raise DataError(f"{len(sets)} sets of labels for {len(data)} examples")
    numbering = SetNumbering()
    flags = numbering.flags(sets, np.arange(len(sets)))
    if not numbering.labels:
        raise DataError("no example has a label")
    return replace(data, labels=tuple(numbering.labels), targets=flags).without_unused_labels()


def from_objects(
    x: Any,
    y: Iterable[Any] | None,
    lengths: Sequence[int] | None,
    like: Schema | None,
    first_index: int = 1,
    kmer: int = 0,
    as_documents: bool = False,
) -> tuple[Dataset, Tokens | None, Sequence[int] | None]:
    """The data less any empty sequence, the tokens that its features are yet to be made from,
    and the lengths of x's items if they are sequences."""
    nested, tokens, kmer = None, None, like.kmer if like else kmer
    if not is_matrix(x):
        x = list(x)
        if lengths is None and not kmer and x and all(isinstance(row, str) for row in x):
            is_prose = y is not None and 2 * sum(" " in row for row in x) > len(x)
            if like.input == "documents" if like else as_documents or is_prose:
                return _from_documents(x, y)
        is_flat = not x or isinstance(x[0], Mapping) or _is_row_of_numbers(x[0])
        if lengths is None and not kmer and not is_flat:
            if any(isinstance(row, str) or not hasattr(row, "__len__") for row in x):
                raise DataError(
                    "expected sentences as lists of tokens, dicts of features, or a matrix"
                )
            lengths = nested = [len(row) for row in x]
            x = [token for row in x for token in row]
        if x and _is_row_of_numbers(x[0]):
            x = _stacked(x)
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
    bounds, structure = offsets_of(sizes[sizes > 0]), MULTICLASS if lengths is None else CHAIN
    if is_matrix(x):
        data = _from_matrix(
            x if hasattr(x, "tocsr") else np.asarray(x), bounds, structure, first_index
        )
    elif kmer:
        data, tokens = _from_strings(x, kmer)
    elif isinstance(x[0], Mapping) or (
        like and like.input == "attributes" and isinstance(x[0], list)
    ):
        data = _from_dicts(x, bounds, structure, like.joiner if like else "=")
    else:
        data, tokens = _from_tokens(x, bounds, like if like and like.input == "columns" else None)
    return data if y is None else _with_labels(data, y, nested), tokens, nested
