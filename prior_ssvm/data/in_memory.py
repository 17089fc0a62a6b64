"""Datasets from Python objects that need no parser: tokens, texts, dicts of features, a matrix."""

import math
import numbers
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._native.names import Names
from ..system.errors import DataError
from . import limits
from .dataset import Dataset, Offsets, offsets_of
from .label_sets import SetNumbering
from .schema import Schema
from .structures import CHAIN, MULTICLASS, MULTILABEL, Structure
from .tokens import Tokens


class InMemory(NamedTuple):
    data: Dataset  # less any empty sequence
    tokens: Tokens | None  # that its features are yet to be made from
    nesting: Sequence[int] | None  # the lengths of x's items, if they are sequences


def is_matrix(x: Any) -> bool:
    if hasattr(x, "tocsr"):
        return True
    return getattr(x, "ndim", 0) == 2 and np.asarray(x).dtype.kind in "biuf"


def label_text(label: Any) -> str:
    """Return a label as text. A whole number gets the spelling that it has in SVM-light files."""
    if isinstance(label, str):
        if not label.strip():
            raise DataError("a label is empty")
        return unicodedata.normalize("NFC", str(label))
    if isinstance(label, bool | np.bool_):
        return str(label)

    is_whole = isinstance(label, numbers.Real) and float(label).is_integer()
    if isinstance(label, numbers.Integral) or is_whole:
        return str(int(label))
    raise DataError(f"a label must be text or a whole number, not {label!r}")


def flattened(rows: Iterable[Any], lengths: Sequence[int], item: str) -> list[Any]:
    """Return the items of a list for each sequence, which must have those lengths."""
    rows = list(rows)
    if not all(map(is_sequence, rows)) or list(map(len, rows)) != list(lengths):
        raise DataError(f"each sequence needs a list with a {item} for every token")
    return [each for row in rows for each in row]


def from_objects(
    x: Any,
    y: Iterable[Any] | None,
    lengths: Sequence[int] | None,
    like: Schema | None,
    first_index: int = 1,
    kmer: int = 0,
    as_documents: bool = False,
) -> InMemory:
    """Make a Dataset of x and y, as a model of that schema reads them."""
    if like:
        kmer = like.kmer
    nesting = None
    if not is_matrix(x):
        x = list(x)
        if lengths is None and not kmer:
            if _are_documents(x, like, y is not None, as_documents):
                return _from_documents(x, y)
            x, nesting = _without_nesting(x)
            lengths = nesting
        if x and _is_row_of_numbers(x[0]):
            x = _stacked(x)

    bounds = _bounds(x.shape[0] if is_matrix(x) else len(x), lengths)
    structure = MULTICLASS if lengths is None else CHAIN
    tokens = None
    if is_matrix(x):
        data = _from_matrix(x, bounds, structure, first_index)
    elif kmer:
        data, tokens = _from_strings(x, kmer)
    elif _are_features(x[0], like):
        data = _from_dicts(x, bounds, structure, like.joiner if like else "=")
    else:
        data, tokens = _from_tokens(x, bounds, like if like and like.input == "columns" else None)

    if y is not None:
        data = _with_labels(data, y if nesting is None else flattened(y, nesting, "label"))
    return InMemory(data, tokens, nesting)


def is_sequence(item: object) -> bool:
    return isinstance(item, Sized) and not isinstance(item, str) and getattr(item, "ndim", 1) > 0


def _is_row_of_numbers(row: Any) -> bool:
    if not isinstance(row, list | tuple | np.ndarray) or not is_sequence(row):
        return False
    return len(row) > 0 and isinstance(row[0], numbers.Real | np.bool_)


def _are_documents(x: list[Any], like: Schema | None, has_labels: bool, insists: bool) -> bool:
    if not x or not all(isinstance(item, str) for item in x):
        return False
    if like:
        return like.input == "documents"
    return insists or (has_labels and 2 * sum(" " in text for text in x) > len(x))


def _are_features(token: object, like: Schema | None) -> bool:
    if isinstance(token, list):  # of the features' names, as python-crfsuite takes them
        return like is not None and like.input == "attributes"
    return isinstance(token, Mapping)


def _without_nesting(x: list[Any]) -> tuple[list[Any], list[int] | None]:
    """Return the tokens of some sentences, and their lengths. Single examples stay as they are."""
    if not x or isinstance(x[0], Mapping) or _is_row_of_numbers(x[0]):
        return x, None
    for item in x:
        if not is_sequence(item):
            cause = "expected sentences as lists of tokens, dicts of features, or a matrix"
            raise DataError(f"{cause}, but found {item!r:.60} in the list")
    return [token for sentence in x for token in sentence], list(map(len, x))


def _bounds(n_tokens: int, lengths: Sequence[int] | None) -> Offsets:
    if n_tokens == 0:
        raise DataError("there are no examples")
    if lengths is None:
        return np.arange(n_tokens + 1)

    sizes = np.asarray(lengths)
    do_add_up = sizes.ndim == 1 and sizes.dtype.kind in "iu" and sizes.sum() == n_tokens
    if not do_add_up or sizes.min() < 0 or sizes.max() > limits.SEQUENCE_TOKENS:
        raise DataError(
            f"lengths must be whole numbers up to {limits.SEQUENCE_TOKENS:,} "
            f"that add up to the {n_tokens} tokens"
        )
    return offsets_of(sizes[sizes > 0])


def _stacked(rows: list[Any]) -> np.ndarray:
    for row in rows:
        if not _is_row_of_numbers(row) or len(row) != len(rows[0]):
            raise DataError(f"expected a row of {len(rows[0])} numbers, found {row!r:.60}")
    matrix = np.array(rows)
    if not is_matrix(matrix):
        raise DataError("the rows of a matrix must hold numbers alone")
    return matrix


def _from_matrix(matrix: Any, bounds: Offsets, structure: Structure, first_index: int) -> Dataset:
    from scipy import sparse

    if matrix.ndim != 2:
        raise DataError("the matrix must have a row for each token or example")
    if not hasattr(matrix, "tocsr"):
        matrix = np.asarray(matrix)
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if not (np.abs(rows.data) <= 1e38).all():
        raise DataError("the matrix holds a value that is not a number within ±1e38")

    # Features are numbered as they arrive, as in a file.
    columns, firsts, places = np.unique(rows.indices, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    features = Names(str(column + first_index) for column in columns[order].tolist())
    ids = np.argsort(order).astype(np.int32)[places]

    values = None if (rows.data == 1).all() else rows.data
    starts = rows.indptr.astype(np.int64)
    return Dataset(Schema("indices", structure), features, starts, ids, values, bounds)


def _name(text: object) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)


def _attributes(token: Mapping[str, Any], joiner: str) -> Iterator[tuple[str, float]]:
    """Yield the name and value of each feature in a dict, as python-crfsuite reads one."""
    for key, value in token.items():
        prefix = f"{_name(key)}{joiner}"
        if isinstance(value, str | bytes):
            yield prefix + _name(value), 1.0
        elif isinstance(value, list | tuple):
            yield from ((prefix + _name(item), 1.0) for item in value)
        elif isinstance(value, set | frozenset):
            yield from ((prefix + name, 1.0) for name in sorted(map(_name, value)))
        elif isinstance(value, Mapping):
            yield from ((prefix + name, inner) for name, inner in _attributes(value, joiner))
        elif not isinstance(value, numbers.Real | np.bool_) or not math.fabs(value) <= 1e38:
            cause = f"the feature {key!r} needs text or a number within ±1e38, not {value!r}"
            raise DataError(cause)
        elif value:
            yield _name(key), float(value)


def _from_dicts(
    tokens: Sequence[Any], bounds: Offsets, structure: Structure, joiner: str
) -> Dataset:
    features = Names()
    starts = [0]
    ids = []
    values = []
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

    return Dataset(
        Schema("attributes", structure, joiner=joiner),
        features,
        np.array(starts, np.int64),
        np.array(ids, np.int32),
        None if all(value == 1 for value in values) else np.array(values),
        bounds,
    )


def _is_one_line(cell: object) -> bool:
    return isinstance(cell, str) and "\n" not in cell


def _from_tokens(
    tokens: Sequence[Any], bounds: Offsets, like: Schema | None
) -> tuple[Dataset, Tokens]:
    rows = [token if isinstance(token, list | tuple) else (token,) for token in tokens]
    width = like.n_columns if like else len(rows[0])
    if like and like.more_columns:
        rows = [row[:width] for row in rows]

    for row, token in zip(rows, tokens, strict=True):
        if not row or len(row) != width or not all(map(_is_one_line, row)):
            cause = f"expected a token of {width} string(s) without line feeds, found {token!r:.60}"
            raise DataError(cause)

    schema = like.plain() if like else Schema("columns", CHAIN, width)
    return Dataset.without_features(schema, bounds), Tokens.of(rows, width)


def _one_token_each(schema: Schema, texts: Sequence[str]) -> tuple[Dataset, Tokens]:
    data = Dataset.without_features(schema, np.arange(len(texts) + 1))
    return data, Tokens.of([(text,) for text in texts], 1)


def _from_strings(strings: Sequence[Any], kmer: int) -> tuple[Dataset, Tokens]:
    if not all(map(_is_one_line, strings)):
        raise DataError("expected strings without line feeds")
    return _one_token_each(Schema("strings", MULTICLASS, kmer=kmer), strings)


def _from_documents(texts: list[str], y: Iterable[Any] | None) -> InMemory:
    from .formats.text import check_lengths

    check_lengths(texts, None, range(1, len(texts) + 1))
    data, tokens = _one_token_each(Schema("documents", MULTICLASS), texts)
    return InMemory(data if y is None else _with_labels(data, y), tokens, None)


def _with_labels(data: Dataset, labels: Iterable[Any]) -> Dataset:
    names = Names()
    targets = np.array([names.add(label_text(label)) for label in labels], np.int32)
    if len(targets) != data.n_tokens:
        raise DataError(f"{len(targets)} labels for {data.n_tokens} tokens or examples")

    n_cells = len(names) * np.diff(data.bounds).max()
    if len(names) > data.schema.structure.most_labels or n_cells > limits.LATTICE_CELLS:
        raise DataError(f"{len(names):,} labels are over the limit for this data")
    return replace(data, labels=tuple(names), targets=targets).without_unused_labels()


def _is_set(item: Any) -> bool:
    if not isinstance(item, list | tuple | set | frozenset) and getattr(item, "ndim", 0) != 1:
        return False
    return all(isinstance(label, str | numbers.Real) for label in item)


def label_sets(x: Any, y: Any, is_wanted: bool) -> list[list[str]] | None:
    """Return y as sets, if x has single examples and y has lists of labels or rows of 0 and 1."""
    first = x[0] if isinstance(x, list) and x else ""
    if y is None or not (isinstance(first, str | Mapping) or _is_row_of_numbers(first)):
        return None

    headings = getattr(y, "columns", None)
    rows = y
    if not isinstance(y, list):
        rows = (y.toarray() if hasattr(y, "toarray") else np.asarray(y)).tolist()
    widths = {len(row) if _is_set(row) else -1 for row in rows}
    widest = max(widths, default=0)
    if len(widths) == 1 and widest > 1 and all(set(row) <= {0, 1} for row in rows):
        names = range(widest) if headings is None else headings
        return [[label_text(name) for name in compress(names, row)] for row in rows]

    if not is_wanted:
        is_one_column = widths == {1} and headings is not None
        if widest < 1 or is_one_column:
            return None
        if isinstance(x, list):
            _refuse_tags_for_words(x, rows)
    if is_matrix(y):
        raise DataError("a matrix of labels must hold only 0 and 1, with a column for each label")
    return [list(map(label_text, row if _is_set(row) else [row])) for row in rows]


def _refuse_tags_for_words(x: list[Any], y: list[Any]) -> None:
    pairs = ((a, b) for a, b in zip(x, y, strict=False) if isinstance(a, str) and _is_set(b))
    if 2 * sum(len(text.split()) == len(labels) > 1 for text, labels in pairs) > len(x):
        remedy = 'give each sentence as a list of words, or read() with structure="multilabel"'
        raise DataError("y has a label for each word of a text", remedy=remedy)


def with_sets(data: Dataset, sets: list[list[str]] | None) -> Dataset:
    """Return the data as multi-label data, with those sets if there are any."""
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
